// Keeps V8's call sites for each stack, so that frames can be source-mapped when a failure is reported.

'use strict';

/** @typedef {(error: Error, sites: NodeJS.CallSite[]) => unknown} Formatter */

const MOST_STACKS = 1000;

/** @type {Map<unknown, NodeJS.CallSite[]>} By text, since `ex-info` copies its stack from another error. */
const recent = new Map();
/** @type {WeakSet<Formatter>} */
const recorders = new WeakSet();

/** @type {Formatter} */
const asNodeDoes = (error, sites) => [Error.prototype.toString.call(error), ...sites].join('\n    at ');

/** @param {Formatter} format */
function recording(format) {
  if (recorders.has(format)) return format;
  /** @type {Formatter} */
  const recorder = (error, sites) => {
    const text = format(error, sites);
    recent.delete(text);
    recent.set(text, sites);
    if (recent.size > MOST_STACKS) recent.delete(recent.keys().next().value);
    return text;
  };
  recorders.add(recorder);
  return recorder;
}

/** A formatter that the project sets later, as source-map-support does, still decides the text. */
function recordCallSites() {
  let current = recording(Error.prepareStackTrace ?? asNodeDoes);
  Object.defineProperty(Error, 'prepareStackTrace', {
    configurable: true,
    get: () => current,
    set(format) {
      current = recording(format ?? asNodeDoes);
    },
  });
}

/** @param {any} error */
function callSitesOf(error) {
  return recent.get(error?.stack);
}

module.exports = { callSitesOf, recordCallSites };
