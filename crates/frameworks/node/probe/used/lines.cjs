// Finds the lines of a source file at which the entered functions of its script stand.

'use strict';

const { SourceMap } = require('node:module');
const { basename } = require('node:path');
const { channel } = require('../channel.cjs');

/**
 * @typedef {import('./scripts.cjs').Script} Script
 * @typedef {(start: number, end: number) => number[]} Locator From a function's offsets to lines within it.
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

/** @type {Map<string, {hash: string, text: string, locate?: Locator}>} By file, as each test file compiles it anew. */
const locators = new Map();

/**
 * Lines from 1, or nothing if the script cannot be traced to the text.
 * @param {Script} script
 * @param {() => string} sourceOf Gives the script's text.
 * @param {string} text The file's.
 */
function enteredLines(script, sourceOf, text) {
  // A module that has run has entered its own top level.
  if (!script.isCounted || script.entered.length === 0) return undefined;
  const known = locators.get(script.file);
  if (known?.hash !== script.hash || known.text !== text) {
    const source = sourceOf();
    const locate = untransformed(source, text) ?? mapped(script, source, text);
    locators.set(script.file, { hash: script.hash, text, locate });
  }
  const locate = locators.get(script.file)?.locate;
  if (!locate) return undefined;
  const functions = script.entered.filter(({ functionName }) => !functionName.startsWith('<'));
  return functions.flatMap(({ ranges: [{ startOffset, endOffset }] }) => locate(startOffset, endOffset));
}

/** A function from an offset to its line and column, both from 0. @param {string} text */
function placesIn(text) {
  const starts = [0, ...Array.from(text.matchAll(/\n/g), found => found.index + 1)];
  return (/** @type {number} */ offset) => {
    let [line, after] = [0, starts.length];
    while (after - line > 1) {
      const middle = (line + after) >> 1;
      [line, after] = starts[middle] <= offset ? [middle, after] : [line, middle];
    }
    return [line, offset - starts[line]];
  };
}

/**
 * For a script that is the text, perhaps within a wrapper, or with Node's blanks in place of its types.
 * @param {string} source
 * @param {string} text
 * @returns {Locator | undefined}
 */
function untransformed(source, text) {
  const isStripped = () => {
    let at = 0;
    while (at < text.length && (source[at] === text[at] || /[\s;()\ufeff]/.test(source[at]))) at++;
    return at === text.length;
  };
  const found = source.indexOf(text);
  if (found < 0 && !isStripped()) return undefined;
  const [shift, placeOf] = [Math.max(found, 0), placesIn(text)];
  return (start, end) => {
    const isTopLevel = start <= shift && end >= shift + text.length;
    const isInText = start >= shift && end <= shift + text.length;
    // A text that is one function and no more has that for its top level too.
    if (isTopLevel) return text.trimEnd() === text ? [placeOf(text.length)[0] + 1] : [];
    return isInText ? [placeOf(end - shift - 1)[0] + 1] : [];
  };
}

/**
 * @param {Script} script
 * @param {string} source
 * @param {string} text
 * @returns {Locator | undefined}
 */
function mapped({ file, hash, sourceMapURL = '', startColumn }, source, text) {
  const [, encoded] = /^data:[^,]*;base64,(.*)/.exec(sourceMapURL) ?? [];
  const payload = encoded && JSON.parse(Buffer.from(encoded, 'base64').toString());
  // The map of a built file leads past it, to its own sources.
  if (payload?.sources?.length !== 1 || basename(payload.sources[0] ?? '') !== basename(file)) return undefined;
  const [map, placeOf, codeEnd] = [new SourceMap(payload), placesIn(source), source.lastIndexOf(sourceMapURL)];
  const entryAt = (/** @type {number} */ offset) => {
    const [line, column] = placeOf(offset);
    const own = line === 0 ? column + startColumn : column;
    const entry = /** @type {any} */ (map.findEntry(line, own));
    return { ...entry, isExact: entry.generatedLine === line && entry.generatedColumn === own };
  };

  // A plugin that changes the code and gives no map leaves one that is wrong.
  const isChecked = channel().flag('fits', file + hash);
  if (!isChecked.isSet()) {
    const [lines, known] = [text.split('\n'), new Set(text.match(/\w+/g))];
    const fits = [...source.slice(0, codeEnd).matchAll(WORDS)].flatMap(({ 0: word, index }) => {
      const entry = known.has(word) && entryAt(index);
      if (!entry.isExact) return [];
      const line = lines[entry.originalLine] ?? '';
      return line.includes(word) ? [true] : REWRITTEN.get(word)?.test(line) ? [] : [false];
    });
    if (fits.length === 0 || fits.filter(Boolean).length < fits.length * LEAST_FIT) return undefined;
    isChecked.set();
  }

  return (start, end) => {
    if (end > codeEnd) return [];
    // A function that has no entry is the compiler's own.
    const [first, last] = [entryAt(start), entryAt(end - 1)];
    const entries = [first.isExact && first, last.generatedLine >= placeOf(start)[0] && last];
    return entries.flatMap(entry => (entry.originalLine >= 0 ? [entry.originalLine + 1] : []));
  };
}

module.exports = { enteredLines };
