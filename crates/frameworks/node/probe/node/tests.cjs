// In the process that runs a file: selects its tests, and reports them.

'use strict';

const { findSourceMap } = require('node:module');
const { channel } = require('../channel.cjs');
const { TestFile, errorsModule, printable, tap } = require('../test-file.cjs');
const { FLAGS, isFile, skip, wrap } = require('./wrap.cjs');

const SILENCED_EVENTS = { enqueue() {}, dequeue() {}, complete() {} };

const isSuite = (/** @type {any} */ test) => test.reportedType === 'suite';

/** @type {(test: any) => string} */
const nameOf = ({ parent, name }) => (parent.parent ? nameOf(parent) + (isSuite(parent) ? ' > ' : '/') + name : name);

/** @type {(test: any) => any[]} */
const testsIn = test => (isSuite(test) ? test.subtests.flatMap(testsIn) : [test]);

/** @type {(test: any) => boolean} */
const isBuilt = test => !isSuite(test) || (test.buildPhaseFinished && test.subtests.every(isBuilt));

/** The test that made this one as it ran, if any. @type {(test: any) => any} */
const parentTestOf = ({ parent }) => parent.parent && (isSuite(parent) ? parentTestOf(parent) : parent);

/** With this flag, Node has mapped the tests' places itself. A loader such as tsx turns maps on without it. */
const IS_MAPPED = FLAGS.includes('--enable-source-maps');

/** @param {any} test */
function lineOf({ loc }) {
  /** @type {any} */
  const entry = !IS_MAPPED && loc?.file && findSourceMap(loc.file)?.findEntry(loc.line - 1, loc.column - 1);
  return entry?.originalLine >= 0 ? entry.originalLine + 1 : loc?.line;
}

/** @type {Map<string, TestFile<any>>} */
const files = new Map();
/** @type {any[]} Tests that have been defined since the last offer. */
const unoffered = [];
/** @type {string | undefined} */
let onlyFile;

/** @type {(test: any) => TestFile<any>} */
function fileOf(test) {
  if (test.parent?.parent) return fileOf(test.parent);
  const ns = onlyFile ?? test.loc?.file ?? process.argv[1];
  const file = files.get(ns) ?? new TestFile(ns);
  if (!files.has(ns)) {
    files.set(ns, file);
    channel().flag('has-tests', ns).set();
    tap([process.stdout, process.stderr], text => file.print(text));
  }
  return file;
}

function offerNewTests() {
  if (unoffered.length === 0) return;
  const tests = unoffered.splice(0).filter(test => test.parent && !isSuite(test) && !isFile(test));
  for (const file of new Set(tests.map(fileOf))) {
    const own = tests.filter(test => fileOf(test) === file);
    const line = (/** @type {any} */ test) => (test.loc?.file === file.ns ? lineOf(test) : undefined);
    const isOffered = (/** @type {any} */ test) => !parentTestOf(test) || file.unpickedParents.has(parentTestOf(test));
    const offered = own.filter(isOffered);
    const parents = offered.flatMap((test, at) => (mayMakeSubtests(test) ? [at] : []));
    const describe = (/** @type {any} */ test) => ({ var: nameOf(test), line: line(test) });
    if (offered.length > 0) file.offer(offered, describe, { nests: true, parents });
    for (const test of own.filter(test => parentTestOf(test) && !file.pending.has(test))) {
      // A picked subtest may need what those beside it do, so they run too.
      if (isOffered(test)) file.unpickedParents.add(test);
      file.pending.set(test, printable(nameOf(test)));
    }
  }
}

/** Whether the test's source calls a function that defines tests, or passes its context on. @param {any} test */
function mayMakeSubtests({ fn }) {
  const source = Function.prototype.toString.call(fn);
  const [head = '', context] = /^(?:async\b)?[^(=]*?\(?\s*(\w+)\s*(?:[,)]|=>)/.exec(source) ?? [];
  const isPassedOn = context && new RegExp(`[(,{]\\s*${context}\\s*[,)}]`).test(source.slice(head.length));
  return isPassedOn || /\b(test|it|describe|suite)\)?\(\s*['"`\w]|\[native code\]/.test(source);
}

/** Node wraps what was thrown in an error of its own. @param {any} error */
const thrown = error =>
  error?.code === 'ERR_TEST_FAILURE' && typeof error.cause !== 'string' ? (error.cause ?? error) : error;

/** @param {any} test */
function end(test) {
  const file = fileOf(test);
  const { error, isTodo, skipped, expectFailure, message } = test;
  const isFailure = !test.passed && !isTodo && !test.filtered;
  if (isFailure) channel().flag('has-failures', file.ns).set();
  if (isSuite(test)) {
    const isOwnFailure = isFailure && !/subtestsFailed|cancelledByParent/.test(error?.failureType);
    if (error?.failureType === 'testCodeFailure') channel().send(errorsModule().suiteError(file.ns, thrown(error)));
    else if (isOwnFailure && !reportedErrors.has(error)) file.blame(thrown(error));
    return;
  }
  if (file.unpickedParents.has(test) && (!isFailure || (parentTestOf(test) && !mayMakeSubtests(test)))) {
    if (isFailure) channel().send({ event: 'explained' });
    return file.drop(test);
  }
  // Only leaves count, and a parent that fails by itself.
  const hasSubtests = test.subtests.flatMap(testsIn).length > 0;
  if (hasSubtests && (!isFailure || error?.failureType === 'subtestsFailed')) return file.drop(test);
  const reason = (isTodo && 'todo') || (expectFailure && 'expected failure') || skipped || test.filtered;
  const failures = isFailure ? [failure(test)] : [];
  file.end(test, { failures, skipped: !isFailure && reason && (message ?? reason), ms: test.duration() });
}

/** The errors of suites that have been filed under the tests that they cancelled. */
const reportedErrors = new WeakSet();

/** @param {any} test */
function failure(test) {
  let { error, parent } = test;
  for (; error?.failureType === 'cancelledByParent' && parent; parent = parent.parent) error = parent.error ?? error;
  if (error !== test.error) reportedErrors.add(error);
  const { toAssertion, placeAt } = errorsModule();
  const found = toAssertion(thrown(error), { fixture: error?.failureType === 'hookFailed' });
  return { ...found, causes: [...found.causes, placeAt({ file: test.loc?.file, line: lineOf(test) })] };
}

/**
 * @param {any} prototype
 * @param {object} first The test or root that is being made now.
 * @param {string} [entry] The file of all tests, whichever module defines them.
 */
function follow(prototype, first, entry) {
  onlyFile = entry;
  unoffered.push(first);
  // An exit must not pass for a file without tests.
  process.prependListener('exit', offerNewTests);
  const { createSubtest, run } = prototype;
  prototype.createSubtest = function (/** @type {unknown[]} */ ...args) {
    // Node's default reporters ignore these events, which are most of what a child sends.
    if (channel().address.isPlain) Object.assign(this.reporter, SILENCED_EVENTS);
    const test = createSubtest.apply(this, args);
    unoffered.push(test);
    return test;
  };

  prototype.run = function (/** @type {unknown[]} */ ...args) {
    if (this.parent && !isFile(this)) {
      offerNewTests();
      const file = fileOf(this);
      file.dropIfStopped();
      if (!file.pending.has(this)) skip(this);
      else {
        // A hang or an exit is the subtest's.
        file.pause(parentTestOf(this));
        file.start(this);
      }
    }
    const running = run.apply(this, args);
    if (this.parent === null && !this.hookType) running.then(() => endRoot(this));
    return running;
  };

  wrap(prototype, 'runHook', (suite, hook) => {
    if (!isSuite(suite) || !/^(before|after)$/.test(hook) || suite.hooks.before.length + suite.hooks.after.length === 0)
      return false;
    offerNewTests();
    const [file, tests] = [fileOf(suite), testsIn(suite)];
    if (hook === 'before' && !entered.has(suite)) {
      entered.set(suite, !isBuilt(suite) || tests.length === 0 || tests.some(test => file.pending.has(test)));
      file.enter(tests);
    }
    return entered.get(suite) === false;
  });

  wrap(prototype, 'addReadySubtest', (_, test) => {
    if (isFile(test) || ended.has(test)) return;
    ended.add(test);
    offerNewTests();
    end(test);
    const [file, parentTest] = [fileOf(test), parentTestOf(test)];
    const isBusy = [...file.running].some(one => one === parentTest || parentTestOf(one) === parentTest);
    if (parentTest && !isBusy) file.start(parentTest);
  });

  // An error that belongs to no running test is only a comment in Node's report.
  wrap(prototype, 'diagnostic', (test, message) => {
    if (test.parent !== null || !/^(Error|Warning): .* asynchronous activity/.test(message)) return;
    const { ns } = fileOf(test);
    channel().flag('has-failures', ns).set();
    channel().send(errorsModule().suiteError(ns, lastUncaught ?? { message }, 'other'));
  });
  process.on('uncaughtExceptionMonitor', error => void (lastUncaught = error));
}

/** @type {WeakMap<object, boolean>} Whether each suite has tests to run, and so needs its hooks. */
const entered = new WeakMap();
const ended = new WeakSet();
/** @type {unknown} */
let lastUncaught;

/** @param {any} root */
function endRoot(root) {
  for (const file of files.values()) {
    if (root.error?.failureType === 'hookFailed' && !reportedErrors.has(root.error)) {
      reportedErrors.add(root.error);
      channel().flag('has-failures', file.ns).set();
      file.blame(thrown(root.error));
    }
    file.release();
    channel().send({ event: 'exiting', ns: file.ns });
  }
}

module.exports = { follow };
