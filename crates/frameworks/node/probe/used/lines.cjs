// Finds the lines of a source file at which the entered functions of its script stand.

'use strict';

// Bound now, so that the probe's own reading is not seen.
const { existsSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const { basename } = require('node:path');
const { threadId } = require('node:worker_threads');
const { channel } = require('../channel.cjs');

/**
 * @typedef {import('./scripts.cjs').Script} Script
 * @typedef {(start: number, end: number) => number[]} Locator From a function's offsets to lines within it.
 *
 * @typedef {object} Layout How a script lies in its file's text.
 * @property {number} [shift] Where the text starts, in a script that holds it as it is.
 * @property {Mapping} [mapping]
 *
 * @typedef {object} Mapping
 * @property {number[]} starts Where each line of the script starts.
 * @property {number[]} offsets Those that its source map has an entry for, in order.
 * @property {number[]} lines The text's line for each, from 0, or -1.
 * @property {number} codeEnd
 */

/** The first word of each statement. */
const WORDS = /(?<=[\n;{][ \t]*)[a-z]\w+/gi;
/** The share of them that a true map puts on a line with the same word. Compilers add some of their own. */
const LEAST_FIT = 0.8;
/** Words that a compiler writes for other syntax. On a line that has that, they tell nothing of the map. */
const REWRITTEN = new Map([
  ['const', /^import\b/],
  ['var', /^import\b/],
  ['this', /\b(private|protected|public|readonly) /],
  ['return', /=>/],
]);

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/** @type {Map<string, Layout>} As each test file compiles a module anew. */
const layouts = new Map();

/**
 * Lines from 1, or nothing if the script cannot be traced to the text.
 * @param {Script} script
 * @param {string} version Tells it from other scripts that this run makes of the file.
 * @param {() => string} sourceOf Gives the script's text.
 * @param {string} text The file's.
 */
function enteredLines(script, version, sourceOf, text) {
  // A module that has run has entered its own top level.
  if (!script.isCounted || script.entered.length === 0) return undefined;
  const { shift, mapping } = remembered(`${script.file} ${version} ${text.length}`, () => {
    const source = sourceOf();
    return untransformed(source, text) ?? mapped(script, source, text);
  });
  const locate = mapping ? byMapping(mapping) : shift === undefined ? undefined : byShift(shift, text);
  if (!locate) return undefined;
  const functions = script.entered.filter(({ functionName }) => !functionName.startsWith('<'));
  return functions.flatMap(({ ranges: [{ startOffset, endOffset }] }) => locate(startOffset, endOffset));
}

/**
 * The first process of a run that needs a layout works it out for all.
 * @type {(key: string, find: () => Layout) => Layout}
 */
function remembered(key, find) {
  const known = layouts.get(key);
  if (known) return known;
  const { path } = channel().flag('layout', key);
  const isKept = existsSync(path);
  const layout = isKept ? JSON.parse(readFileSync(path, 'utf8')) : find();
  if (!isKept) {
    const draft = `${path}-${process.pid}-${threadId}`;
    writeFileSync(draft, JSON.stringify(layout));
    renameSync(draft, path);
  }
  layouts.set(key, layout);
  return layout;
}

/** @param {string} text */
const lineStarts = text => [0, ...Array.from(text.matchAll(/\n/g), found => found.index + 1)];

/** The position of the last that is not above the offset, or -1. @type {(sorted: number[], offset: number) => number} */
function lastUpTo(sorted, offset) {
  let [at, after] = [-1, sorted.length];
  while (after - at > 1) {
    const middle = (at + after) >> 1;
    if (sorted[middle] <= offset) at = middle;
    else after = middle;
  }
  return at;
}

/**
 * For a script that is the text, perhaps within a wrapper, or with Node's blanks in place of its types.
 * @param {string} source
 * @param {string} text
 * @returns {Layout | undefined}
 */
function untransformed(source, text) {
  const isStripped = () => {
    let at = 0;
    while (at < text.length && (source[at] === text[at] || /[\s;()\ufeff]/.test(source[at]))) at++;
    return at === text.length;
  };
  const found = source.indexOf(text);
  return found >= 0 || isStripped() ? { shift: Math.max(found, 0) } : undefined;
}

/** @type {(shift: number, text: string) => Locator} */
function byShift(shift, text) {
  const starts = lineStarts(text);
  return (start, end) => {
    const isTopLevel = start <= shift && end >= shift + text.length;
    const isInText = start >= shift && end <= shift + text.length;
    // A text that is one function and no more has that for its top level too.
    if (isTopLevel) return text.trimEnd() === text ? [starts.length] : [];
    return isInText ? [lastUpTo(starts, end - shift - 1) + 1] : [];
  };
}

/**
 * @param {Script} script
 * @param {string} source
 * @param {string} text
 * @returns {Layout}
 */
function mapped({ file, sourceMapURL = '', startColumn }, source, text) {
  const [, encoded] = /^data:[^,]*;base64,(.*)/.exec(sourceMapURL) ?? [];
  const payload = encoded && JSON.parse(Buffer.from(encoded, 'base64').toString());
  // The map of a built file leads past it, to its own sources.
  if (payload?.sources?.length !== 1 || basename(payload.sources[0] ?? '') !== basename(file)) return {};
  const codeEnd = source.lastIndexOf(sourceMapURL);
  const starts = lineStarts(source.slice(0, codeEnd));
  const { offsets, lines } = decode(payload.mappings, [-startColumn, ...starts.slice(1)]);

  // A plugin that changes the code and gives no map leaves one that is wrong.
  const [texts, known] = [text.split('\n'), new Set(text.match(/\w+/g))];
  const fits = [...source.slice(0, codeEnd).matchAll(WORDS)].flatMap(({ 0: word, index }) => {
    const at = known.has(word) ? lastUpTo(offsets, index) : -1;
    if (offsets[at] !== index) return [];
    const line = texts[lines[at]] ?? '';
    return line.includes(word) ? [true] : REWRITTEN.get(word)?.test(line) ? [] : [false];
  });
  const isTrue = fits.length > 0 && fits.filter(Boolean).length >= fits.length * LEAST_FIT;
  return isTrue ? { mapping: { starts, offsets, lines, codeEnd } } : {};
}

/** @type {(mapping: Mapping) => Locator} */
function byMapping({ starts, offsets, lines, codeEnd }) {
  return (start, end) => {
    if (end > codeEnd) return [];
    // A function that has no entry is the compiler's own.
    const [first, last] = [lastUpTo(offsets, start), lastUpTo(offsets, end - 1)];
    const entries = [offsets[first] === start ? first : -1, offsets[last] >= starts[lastUpTo(starts, start)] ? last : -1];
    return entries.flatMap(at => (lines[at] >= 0 ? [lines[at] + 1] : []));
  };
}

/**
 * Reads a source map's entries, which Node's own class does not list.
 * @param {string} mappings
 * @param {number[]} starts
 */
function decode(mappings, starts) {
  /** @type {[number, number][]} */
  const entries = [];
  let line = 0;
  mappings.split(';').forEach((row, at) => {
    let offset = starts[at] ?? Infinity;
    for (const segment of row ? row.split(',') : []) {
      const [column, , lineStep] = numbersIn(segment);
      [offset, line] = [offset + column, line + (lineStep ?? 0)];
      if (Number.isFinite(offset)) entries.push([offset, lineStep === undefined ? -1 : line]);
    }
  });
  entries.sort((a, b) => a[0] - b[0]);
  return { offsets: entries.map(entry => entry[0]), lines: entries.map(entry => entry[1]) };
}

/** @param {string} segment */
function numbersIn(segment) {
  const numbers = [];
  for (let at = 0, value = 0, shift = 0; at < segment.length; at++) {
    const digit = BASE64.indexOf(segment[at]);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit & 32) continue;
    numbers.push(value & 1 ? -(value >>> 1) : value >>> 1);
    value = shift = 0;
  }
  return numbers;
}

module.exports = { enteredLines };
