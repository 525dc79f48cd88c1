// Prints any value safely and within bounds, laid out as the Clojure probe does.

'use strict';

const { cljs, items, runtime, settings } = require('./runtime.cjs');

/** @typedef {{text: string, open?: string, close?: string, separator?: string, children?: Node[]}} Node */

const MARGIN = 72;
const MOST_ITEMS = 100_000;
const DEEPEST = 40;

/**
 * @param {string} open
 * @param {string} close
 * @param {Node[]} children
 * @returns {Node}
 */
function group(open, close, children, separator = '') {
  return { open, close, separator, children, text: open + children.map(one => one.text).join(`${separator} `) + close };
}

/**
 * @param {unknown} collection
 * @param {(item: unknown) => unknown} keyOf
 */
function inOrder(collection, keyOf) {
  try {
    return [...items(collection)].sort((a, b) => cljs('compare', keyOf(a), keyOf(b)));
  } catch {
    return items(collection);
  }
}

/**
 * @param {unknown} value
 * @param {{room: number, sorts: boolean}} state
 * @returns {Node}
 */
function tree(value, state, depth = 0) {
  if (!cljs('coll?', value) || cljs('record?', value)) {
    const text = runtime.print(value);
    state.room -= text.length;
    return { text };
  }
  if (depth > DEEPEST) return { text: '#' };
  const child = (/** @type {unknown} */ item) => tree(item, state, depth + 1);
  const each = (/** @type {Iterable<unknown>} */ members, make = child) => {
    const children = [];
    for (const member of members) {
      if ((state.room -= 2) < 0) return [...children, { text: '...' }];
      children.push(make(member));
    }
    return children;
  };
  const ordered = (/** @type {string} */ keyOf) =>
    state.sorts && !cljs('sorted?', value) ? inOrder(value, item => cljs(keyOf, item)) : items(value);
  const entry = (/** @type {unknown} */ pair) => group('', '', Array.from(items(pair), child));
  if (cljs('map?', value)) return group('{', '}', each(ordered('key'), entry), ',');
  if (cljs('set?', value)) return group('#{', '}', each(ordered('identity')));
  return cljs('vector?', value) ? group('[', ']', each(items(value))) : group('(', ')', each(items(value)));
}

/**
 * On one line if it fits there with what must follow it, and otherwise a child on each line.
 * @param {Node} node
 * @returns {string}
 */
function layOut({ text, open = '', close = '', separator = '', children }, column = 0, following = 0) {
  if (!children || column + text.length + following < MARGIN) return text;
  const inner = column + open.length;
  const after = (/** @type {number} */ at) =>
    at + 1 === children.length ? following + close.length : separator.length;
  const lines = children.map((child, at) => layOut(child, inner, after(at)));
  return open + lines.join(`${separator}\n${' '.repeat(inner)}`) + close;
}

/**
 * @param {unknown} value
 * @param {boolean} sorts Whether the keys of maps and the members of sets are put in order.
 */
function pretty(value, sorts = true) {
  try {
    return layOut(tree(value, { room: settings().limits.text, sorts }));
  } catch {
    return '#unprintable';
  }
}

/** @param {unknown[]} values */
function areSmall(...values) {
  for (const value of values) {
    for (const item of cljs('coll?', value) ? items(value) : []) if (values.push(item) > MOST_ITEMS) return false;
  }
  return true;
}

/**
 * `[actual, [only in expected, only in actual]]`, for collections of one kind that differ.
 * @param {unknown} expected
 * @param {unknown} actual
 */
function diff(expected, actual) {
  try {
    const areAlike = ['map?', 'set?', 'sequential?'].some(kind => cljs(kind, expected) && cljs(kind, actual));
    if (!areAlike || !areSmall(expected, actual)) return null;
    const [missing, extra] = items(cljs('clojure.data/diff', expected, actual));
    return (missing ?? extra) && [pretty(actual, false), [pretty(missing, false), pretty(extra, false)]];
  } catch {
    return null;
  }
}

module.exports = { diff, pretty };
