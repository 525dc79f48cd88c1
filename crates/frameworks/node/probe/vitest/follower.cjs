// Follows the tree of tasks that vitest makes of a file.

'use strict';

const { channel } = require('../channel.cjs');
const { reportUnseen } = require('../run.cjs');
const { TestFile, errorsModule } = require('../test-file.cjs');

/** @type {(task: any) => any[]} */
const testsIn = task => task.tasks?.flatMap(testsIn) ?? [task];

/** @type {(task: any) => string[]} */
const names = task => (task && !task.filepath ? [...names(task.suite), task.name] : []);

/** @type {(errors: unknown[], more?: {fixture: boolean}) => import('../channel.cjs').Event[]} */
const assertionsOf = (errors, more) => errors.map(error => errorsModule().toAssertion(error, more));

// Bound now, before a test can fake the clock.
const now = performance.now.bind(performance);

class Follower {
  /** @type {Map<any, {since: number, earlierErrors: number}>} The current try of each test. */
  #tries = new Map();
  /** @type {Set<any>} The picked tests that the project itself does not skip. */
  #runnable = new Set();

  /** @param {any} root The task of the whole file. */
  constructor(root) {
    channel().flag('reported', root.id).set();
    const tests = testsIn(root);
    /** @type {TestFile<any>} */
    this.file = new TestFile(root.filepath, root.projectName ?? '');
    this.file.offer(tests, test => ({ var: names(test).join(' > '), line: test.location?.line, tags: test.tags }));
    for (const test of tests) if (this.file.pending.has(test) && test.mode === 'run') this.#runnable.add(test);
  }

  /** Reports a file that has run where no probe could follow it. @param {any} root */
  static replay(root) {
    reportUnseen(root.filepath);
    const follower = new Follower(root);
    const leaveAll = (/** @type {any} */ suite) => {
      suite.tasks.filter((/** @type {any} */ task) => task.tasks).forEach(leaveAll);
      follower.leave(suite);
    };
    leaveAll(root);
    follower.finish();
  }

  /** @param {any} suite */
  enter(suite) {
    this.#endSkipped();
    const tests = testsIn(suite);
    this.file.dropIfStopped();
    // This keeps its hooks from running.
    if (tests.length > 0 && !tests.some(test => this.file.pending.has(test))) {
      for (const task of [suite, ...tests]) task.mode = 'skip';
    }
    this.file.enter(tests.filter(test => this.#runnable.has(test)));
  }

  /** @param {any} test */
  start(test) {
    this.#endSkipped();
    this.file.dropIfStopped();
    if (!this.file.pending.has(test)) test.mode = 'skip';
    else if (this.#runnable.has(test) && test.result?.state !== 'fail') this.file.start(test);
    else this.end(test);
  }

  /**
   * vitest adds up the errors and the times of all tries.
   * @param {any} test
   * @param {boolean} isRetry
   */
  startTry(test, isRetry) {
    const { errors = [] } = test.result ?? {};
    const { since = 0, earlierErrors = 0 } = this.#tries.get(test) ?? {};
    if (isRetry && errors.length > earlierErrors) {
      const failures = assertionsOf(errors.slice(earlierErrors));
      this.file.retry(test, { failures, ms: now() - since });
    }
    this.#tries.set(test, { since: now(), earlierErrors: isRetry ? errors.length : earlierErrors });
  }

  /** @param {any} test */
  end(test) {
    const { state, errors: all = [], duration, retryCount, note } = test.result ?? {};
    const { since = 0, earlierErrors = 0 } = this.#tries.get(test) ?? {};
    const [errors, ms] = earlierErrors > 0 ? [all.slice(earlierErrors), now() - since] : [all, duration];
    this.#tries.delete(test);
    const failures = state === 'fail' ? assertionsOf(errors.length > 0 ? errors : ['failed']) : undefined;
    const skipped = state === 'pass' ? test.fails && 'expected failure' : (note ?? (test.mode !== 'todo' || 'todo'));
    this.file.end(test, { failures, skipped: !failures && skipped, ms, flaky: retryCount > 0 });
  }

  /** @param {any} suite */
  leave(suite) {
    const errors = suite.result?.errors ?? [];
    this.#endSkipped();
    this.file.dropIfStopped();
    const tests = testsIn(suite);
    const left = tests.filter(test => this.file.pending.has(test));
    // vitest calls these skipped.
    const prevented = left.filter(test => errors.length > 0 && this.#runnable.has(test) && test.mode === 'skip');
    const failures = assertionsOf(errors, { fixture: true });
    for (const test of prevented) this.file.end(test, { failures });
    for (const test of left) this.end(test);
    for (const error of prevented.length > 0 ? [] : errors) {
      if (tests.length > 0) this.file.blame(error);
      else channel().send(errorsModule().suiteError(this.file.ns, error));
    }
  }

  /** Ends the tests of skipped suites, which are never entered. */
  finish() {
    this.file.dropIfStopped();
    for (const test of this.file.pending.keys()) this.end(test);
    this.file.close();
  }

  /** No hook tells of a test that has skipped itself. */
  #endSkipped() {
    for (const test of this.file.running) if (test.result?.state === 'skip') this.end(test);
  }
}

module.exports = { Follower };
