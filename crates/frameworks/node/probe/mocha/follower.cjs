// Selects among the tests that mocha has loaded, and follows its runner's events.

'use strict';

const { pathToFileURL } = require('node:url');
const { channel } = require('../channel.cjs');
const { TestFile, errorsModule, tap } = require('../test-file.cjs');

/** @typedef {import('../channel.cjs').Event} Event */

/** @type {WeakMap<object, string>} The stack at each test's definition. */
const stacks = new WeakMap();

/** @type {(suite: any) => any[]} */
const suitesIn = suite => [suite, ...suite.suites.flatMap(suitesIn)];

/** @type {(suite: any) => any[]} */
const testsIn = suite => suitesIn(suite).flatMap(one => one.tests);

/** @type {(node: any) => string} */
const pathOf = node => node.file ?? (node.parent ? pathOf(node.parent) : process.argv[1]);

/** mocha does not know where a test is. @param {any} suite */
function noteLines(suite) {
  suite.on('test', (/** @type {object} */ test) => stacks.set(test, String(new Error().stack)));
  suite.on('suite', noteLines);
}

/** @param {any} test */
function describe(test) {
  const stack = stacks.get(test);
  const place = stack && (stack.split(`${pathToFileURL(pathOf(test))}:`)[1] ?? stack.split(`${pathOf(test)}:`)[1]);
  return { var: test.titlePath().join(' > '), line: parseInt(place ?? '') || undefined };
}

class Follower {
  /** @type {Map<any, TestFile<any>>} That of each picked test. */
  #files = new Map();
  /** @type {TestFile<any> | undefined} */
  #file;
  /** @type {{test: any, failures: Event[], skipped?: string | boolean, ms?: number, flaky?: boolean} | undefined} */
  #current;
  /** @type {Map<any, unknown>} The blocks that mocha gives up, each with the error of its hook. */
  #abandoned = new Map();

  /**
   * @param {any} runner
   * @param {Set<string>} paths
   * @param {boolean} isDryRun
   */
  constructor(runner, paths, isDryRun) {
    this.runner = runner;
    this.paths = paths;
    this.isDryRun = isDryRun;
    const { emit, suite } = runner;
    const { filterOnly } = suite;
    this.root = suite;
    suite.filterOnly = () => {
      this.beforeOnly = testsIn(suite);
      return filterOnly.call(suite);
    };
    // What is printed during an event is the reporter's, which also turns an error's values into text.
    let depth = 0;
    this.untap = tap([process.stdout, process.stderr], text => depth === 0 && this.#file?.print(text));
    runner.emit = (/** @type {[string, any, unknown]} */ ...args) => {
      depth++;
      try {
        this.#follow(args[0], args[1], args[2]);
        return emit.apply(runner, args);
      } finally {
        depth--;
      }
    };
  }

  /**
   * @param {string} event
   * @param {any} subject
   * @param {unknown} error
   */
  #follow(event, subject, error) {
    switch (event) {
      case 'start':
        return this.#select();
      case 'suite':
        return subject._beforeAll.length > 0 && this.#enter(subject);
      case 'test':
        return this.#start(subject);
      case 'pending':
        return Object.assign(this.#start(subject) ?? {}, { skipped: true });
      case 'test end':
        return Object.assign(this.#current ?? {}, { ms: subject.duration, flaky: subject.currentRetry() > 0 });
      case 'retry':
        return this.#file?.retry(this.#current?.test, { failures: [errorsModule().toAssertion(error)] });
      case 'fail':
        return this.#fail(subject, error);
      case 'suite end':
        return this.#abandoned.has(subject) && this.#abandon(subject);
      case 'end':
        return this.#finish();
    }
  }

  #select() {
    const { _grep: grep, _invert: isInverted } = this.runner;
    const isFiltered = grep.source !== '.*' || isInverted;
    const left = new Set(testsIn(this.root));
    /** @type {Map<string, any[]>} */
    const byPath = new Map(Array.from(this.paths, path => [path, []]));
    for (const test of this.beforeOnly ?? left) {
      if (isFiltered && grep.test(test.fullTitle()) === Boolean(isInverted)) continue;
      if (!byPath.get(pathOf(test))?.push(test)) byPath.set(pathOf(test), [test]);
    }
    for (const [path, tests] of byPath) {
      const file = new TestFile(path);
      file.offer(tests, describe);
      for (const test of tests) if (!left.has(test)) file.end(test, { skipped: 'another test has `.only`' });
      for (const test of file.dropIfStopped() ? [] : file.pending.keys()) this.#files.set(test, file);
      file.leave();
    }
    // mocha runs no hook of a block without tests.
    for (const suite of suitesIn(this.root)) suite.tests = suite.tests.filter(this.#isPending);
  }

  #isPending = (/** @type {any} */ test) => this.#files.get(test)?.pending.has(test);

  /** The files' tests are mixed, as those outside any block run first. @param {any} test */
  #turnTo(test) {
    this.#settle();
    const file = /** @type {TestFile<any>} */ (this.#files.get(test));
    if (file !== this.#file) this.#file?.leave();
    return (this.#file = file);
  }

  /** @param {any} suite */
  #enter(suite) {
    const first = testsIn(suite).find(this.#isPending);
    if (first && suite.root) channel().send({ event: 'loading', ns: pathOf(first), timed: true });
    else if (first) this.#turnTo(first).enter([first]);
  }

  /** @param {any} attempt The test, or the copy of it that a retry runs. */
  #start(attempt) {
    const test = attempt.retriedTest() ?? attempt;
    if (test === this.#current?.test) return this.#current;
    if (!this.#files.has(test)) this.#adopt(test);
    if (!this.#isPending(test)) return void this.#settle();
    this.#turnTo(test).start(test);
    return (this.#current = { test, failures: [], skipped: this.isDryRun && 'dry run' });
  }

  /** A hook has added this test. @param {any} test */
  #adopt(test) {
    const file = this.#file ?? this.#files.values().next().value;
    file?.offer([test], describe);
    if (file) this.#files.set(test, file);
  }

  /** A test's result waits for its `afterEach` hooks, and for the `after` hooks that follow it. */
  #settle() {
    if (this.#current) this.#file?.end(this.#current.test, this.#current);
    this.#current = undefined;
  }

  /**
   * @param {any} subject A test, a hook or a stand-in for neither.
   * @param {unknown} error
   */
  #fail(subject, error) {
    const fixture = subject.type === 'hook';
    const isSetUp = fixture && subject.parent._beforeAll?.includes(subject);
    if (fixture) this.#abandoned.set(subject.parent, error);
    const isOwn = subject.type === 'test' && this.#isPending(subject.retriedTest() ?? subject);
    const current = isOwn ? this.#start(subject) : fixture && !isSetUp && !this.#current?.skipped && this.#current;
    if (current) current.failures.push(errorsModule().toAssertion(error, { fixture }));
    else if (!isSetUp || this.#current || !testsIn(subject.parent).some(this.#isPending))
      channel().send({ ...errorsModule().suiteError(undefined, error, 'other'), file: subject.file });
  }

  /** @param {any} suite */
  #abandon(suite) {
    const failures = [errorsModule().toAssertion(this.#abandoned.get(suite), { fixture: true })];
    const current = this.#current?.test;
    for (const test of testsIn(suite)) {
      if (test === current || !this.#isPending(test)) continue;
      this.#turnTo(test).end(test, test.isPending() ? { skipped: true } : { failures });
    }
  }

  /** Tests that are left after a stray error get a new process. Those that `bail` has left do not. */
  #finish() {
    this.#settle();
    this.#file?.leave();
    this.untap();
    const left = [...this.#files.keys()].filter(this.#isPending);
    if (this.runner.failures > 0 && left.some(test => test.parent.bail())) channel().flag('stop').set();
  }
}

module.exports = { Follower, noteLines };
