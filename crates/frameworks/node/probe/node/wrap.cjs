// Helpers for hooking into the test class of node:test.

'use strict';

const FLAGS = `${process.execArgv} ${process.env.NODE_OPTIONS}`;

/**
 * Calls `listener` before each call of a method, with its receiver and arguments. If that returns
 * true, the method is not called.
 * @param {any} prototype
 * @param {string} name
 * @param {(self: any, ...args: any[]) => boolean | void} listener
 */
function wrap(prototype, name, listener) {
  const method = prototype[name];
  if (!method) throw new Error(`verdikt cannot follow node:test in Node ${process.version}`);
  prototype[name] = function (/** @type {unknown[]} */ ...args) {
    return listener(this, ...args) === true ? undefined : method.apply(this, args);
  };
}

/** Whether this stands for a file that a child process runs. @param {any} test */
const isFile = test => 'addToReport' in test;

/** Lets a test run as one that is skipped. @param {any} test */
function skip(test) {
  Object.assign(test, { fn() {}, skipped: true, expectedAssertions: null, expectFailure: false });
}

module.exports = { FLAGS, isFile, skip, wrap };
