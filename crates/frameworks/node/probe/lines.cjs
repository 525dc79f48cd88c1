// Finds the lines that a test's definition spans. The tools give only one line within it, which for
// `test.each(TABLE)(NAME, BODY)` is the one after the table.

'use strict';

const { readFileSync } = require('node:fs');

/** @typedef {{first: number, last: number, calls: number[]}} Chain An expression such as `a.b(…)(…)`. */

const COMMENT = /\/\/.*|\/\*[^]*?\*\//;
/** One that does not end on its line is an apostrophe in JSX. */
const STRING = /(?<!\w)(?:"(?:\\[^]|[^"\\\n])*"|'(?:\\[^]|[^'\\\n])*')/;
const REGEXP = /\/(?<=(?:[(,=:[!&|?;{]|=>|\breturn)\s*\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n])+\//;
const TOKEN = new RegExp([COMMENT, STRING, REGEXP, /\s+|[\w$]+|[^]/].map(part => part.source).join('|'), 'y');
/** The text of a template, up to its end or its next placeholder. */
const TEMPLATE = /(?:\\[^]|[^\\])*?(?:`|\$\{|$)/y;

/** @param {string} text */
function chainsIn(text) {
  /** @type {Chain[]} */
  const chains = [];
  /** @type {{opener: string, chain?: Chain}[]} */
  const open = [];
  /** @type {Chain | undefined} */
  let chain;
  let [at, line, previous] = [0, 1, ''];
  const read = (/** @type {RegExp} */ pattern) => {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0] ?? text.slice(at);
    [at, line] = [at + found.length, line + found.split('\n').length - 1];
    return found;
  };
  const begin = () => chains[chains.push({ first: line, last: line, calls: [] }) - 1];
  const close = () => {
    chain = open.pop()?.chain;
    if (chain) chain.last = line;
  };
  while (at < text.length) {
    const token = read(TOKEN);
    if (/^(\s|\/[/*])/.test(token)) continue;
    if (token === '`' || (token === '}' && open.at(-1)?.opener === '`')) {
      if (token === '`') open.push({ opener: token, chain });
      if (read(TEMPLATE).endsWith('`')) close();
    } else if (/^[([{]$/.test(token)) {
      if (token === '(') (chain ??= begin()).calls.push(line);
      open.push({ opener: token, chain });
      chain = undefined;
    } else if (/^[)\]}]$/.test(token)) close();
    else if (/^[\w$]/.test(token)) chain = previous === '.' ? chain : begin();
    else if (token !== '.') chain = undefined;
    previous = token;
  }
  return chains.filter(one => one.calls.length > 0);
}

/**
 * Returns a function from the line that a tool gives for a test to the keys of its offer.
 * @param {string} file
 */
function spansIn(file) {
  const chains = chainsIn(readFileSync(file, 'utf8'));
  return (/** @type {number} */ line) => {
    const own = chains.filter(one => one.first === line || one.calls.includes(line));
    const first = Math.min(line, ...own.map(one => one.first));
    const last = Math.max(line, ...own.map(one => one.last));
    const around = chains.filter(one => one.first < first && one.last >= last);
    // Every line up to a block's own call, and so its table too, stands for the block.
    const heads = around.flatMap(({ first: from, calls }) => {
      const to = calls.findLast(call => call < first) ?? from;
      return Array.from({ length: to - from + 1 }, (_, offset) => from + offset);
    });
    return { line: first, 'end-line': last, blocks: [...new Set(heads)] };
  };
}

module.exports = { spansIn };
