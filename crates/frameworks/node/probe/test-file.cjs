// The tests of one file, from their offer to their results. A test is any object of the framework's.

'use strict';

const { channel } = require('./channel.cjs');

/**
 * @typedef {import('./channel.cjs').Event} Event
 * @typedef {{var: string, file?: string, line?: number, tags?: string[]}} Found
 * @typedef {{failures?: Event[], skipped?: string | boolean, ms?: number, flaky?: boolean}} Result
 */

/** Loaded only once something fails or prints. */
const errorsModule = () => require('./errors.cjs');

const MAX_OUTPUT = 64 * 1024;

/** @type {Set<TestFile<any>>} */
const open = new Set();

process.prependListener('exit', code =>
  open.forEach(file => file.close(`the test process exited with status ${code}`)),
);

/** @template {object} Test */
class TestFile {
  /** @type {Map<Test, string>} The names of the picked tests that have no result yet. */
  pending = new Map();
  /** @type {Set<Test>} Pending tests that were not picked, and run because a subtest of theirs may be. */
  unpickedParents = new Set();
  /** @type {Set<Test>} */
  running = new Set();
  /** @type {Test | undefined} The first test of a block that is being set up. A hang or an exit is its fault. */
  #upcoming;
  /**
   * The last result, which a teardown may yet fail.
   * @type {{name: string, result: Result, output?: string} | undefined}
   */
  #held;
  /** The output of the test that is running. */
  #printed = '';
  /** @type {Set<Test>} */
  #retried = new Set();
  #ms = 0;

  /**
   * @param {string} ns
   * @param {string} [project] Tells apart the runs of a file that is in several projects.
   */
  constructor(ns, project = '') {
    this.channel = channel();
    this.ns = ns;
    const isRepeated = project !== '' && this.channel.flag('repeated', ns).isSet();
    this.prefix = isRepeated ? `[${project}] ` : '';
    this.inFlight = this.channel.inFlight(ns + project);
    this.stop = this.channel.flag('stop');
    /** A framework may give a file to another worker after a crash. The runner will go on with it. */
    this.hasCrashed = !this.inFlight.set();
    open.add(this);
    this.channel.send({ event: 'ns-start', ns });
  }

  /**
   * Asks which tests to run. Those are then `pending`.
   * @param {Test[]} tests
   * @param {(test: Test) => Found} describe
   * @param {Event} [more] Further keys of the offer.
   */
  offer(tests, describe, more = {}) {
    if (this.hasCrashed) return;
    const spanOf = this.channel.settings.details ? require('./lines.cjs').spansIn(this.ns) : undefined;
    const found = tests.map(test => {
      const one = describe(test);
      const offered = { ns: this.ns, var: printable(this.prefix + one.var), file: this.ns, line: one.line };
      return spanOf || one.tags ? { ...one, ...offered, ...(one.line && spanOf?.(one.line)) } : offered;
    });
    const picks = this.channel.askForText({ event: 'offer', tests: found, ...more });
    tests.forEach((test, at) => {
      if (picks[at] !== '0') this.pending.set(test, found[at].var);
      if (picks[at] === '2') this.unpickedParents.add(test);
    });
  }

  /** Returns whether `--fail-fast` or the project's `bail` has stopped the run, and if so drops the waiting tests. */
  dropIfStopped() {
    const isStopped = this.stop.isSet();
    if (isStopped) for (const test of this.pending.keys()) if (!this.running.has(test)) this.pending.delete(test);
    return isStopped;
  }

  /** A block is about to be set up for these tests. @param {Test[]} tests */
  enter(tests) {
    const first = tests.find(test => this.pending.has(test));
    if (first && this.running.size === 0) this.#announce(first);
    else this.release();
  }

  /** @param {Test} test */
  start(test) {
    if (!this.pending.has(test)) return;
    this.#announce(test);
    this.#upcoming = undefined;
    this.#printed = '';
    this.running.add(test);
  }

  /** The framework will run the test again later. @param {Test} test */
  pause(test) {
    this.running.delete(test);
    if (this.pending.has(test)) this.channel.send(this.#started(test, true));
  }

  /** The test is over, and only its subtests have results. @param {Test} test */
  drop(test) {
    this.running.delete(test);
    if (this.pending.has(test)) this.channel.send({ event: 'finished', ns: this.ns, var: this.pending.get(test) });
    this.pending.delete(test);
  }

  /** @param {string} text */
  print(text) {
    const [test] = this.running;
    if (this.running.size !== 1 || this.#printed.length > MAX_OUTPUT) return;
    this.#printed += text;
    const shown = text + (this.#printed.length > MAX_OUTPUT ? '\n[… later output omitted …]\n' : '');
    this.channel.send({ event: 'output', ns: this.ns, var: this.pending.get(test), text: shown });
  }

  /**
   * A try has failed, and the framework will make another.
   * @param {Test} test
   * @param {Result} result
   */
  retry(test, result) {
    const name = this.pending.get(test);
    if (name === undefined) return;
    this.#retried.add(test);
    this.channel.send({ ...this.#ended(name, result, this.#printed), retried: true });
    this.#printed = '';
  }

  /**
   * @param {Test} test
   * @param {Result} result
   */
  end(test, result) {
    const name = this.pending.get(test);
    if (name === undefined) return;
    this.pending.delete(test);
    this.running.delete(test);
    if (this.#upcoming === test) this.#upcoming = undefined;
    this.#queueHeld();
    this.#held = { name, result, output: this.#retried.has(test) ? this.#printed : undefined };
    if (result.failures?.length && this.channel.settings.failFast) this.stop.set();
    // Its timer would run out while the others go on.
    if (this.running.size > 0) this.release();
  }

  /** Errors the test after which a teardown has failed, or else the file. @param {unknown} error */
  blame(error) {
    const { toAssertion, suiteError } = errorsModule();
    if (!this.#held || this.#held.result.skipped) return this.channel.send(suiteError(this.ns, error, 'other'));
    const { result } = this.#held;
    this.#held.result = { ...result, failures: [...(result.failures ?? []), toAssertion(error, { fixture: true })] };
    if (this.channel.settings.failFast) this.stop.set();
  }

  /** Sends the held result, and any other unsent events. */
  release() {
    this.#queueHeld();
    if (this.channel.unsent.length > 0) this.channel.send();
  }

  /** Another file of this process takes its turn. Until this one's next, it is not to blame for an exit. */
  leave() {
    if (this.pending.size === 0) return this.close();
    open.delete(this);
    this.release();
  }

  /** @param {string} [exit] How the process is ending, if it is. */
  close(exit) {
    open.delete(this);
    if (exit && this.pending.size > 0) {
      const failures = [{ type: 'error', fault: true, message: exit }];
      const [next] = this.pending.keys();
      for (const test of this.running.size > 0 ? [...this.running] : [this.#upcoming ?? next])
        this.end(test, { failures });
    } else if (!this.hasCrashed) {
      this.#queueHeld();
      // The runner takes the end of a namespace to mean that no project has more to run in it.
      if (!this.prefix) this.channel.unsent.push({ event: 'ns-end', ns: this.ns, ms: this.#ms });
      this.inFlight.clear();
    }
    this.release();
  }

  /** @param {Test} test */
  #announce(test) {
    open.add(this);
    this.#queueHeld();
    const passedOver = this.#upcoming !== test && this.#upcoming;
    if (passedOver) this.channel.unsent.push(this.#started(passedOver, true));
    this.channel.send(this.#started(test));
    this.#upcoming = test;
  }

  /**
   * @param {Test} test
   * @param {true} [paused]
   */
  #started(test, paused) {
    return { event: 'test-start', ns: this.ns, var: this.pending.get(test), paused };
  }

  #queueHeld() {
    if (!this.#held) return;
    const { name, result, output } = this.#held;
    this.channel.unsent.push(this.#ended(name, result, output));
    this.#ms += result.ms ?? 0;
    this.#held = undefined;
  }

  /**
   * @param {string} name
   * @param {Result} result
   * @param {string} [output]
   */
  #ended(name, { failures, skipped, flaky, ms }, output) {
    const assertions = failures?.length ? failures : undefined;
    const failed = assertions?.some(failure => failure.type === 'error') ? 'errored' : 'failed';
    const outcome = assertions ? failed : skipped ? 'skipped' : 'passed';
    const reason = typeof skipped === 'string' ? skipped : undefined;
    flaky = (outcome === 'passed' && flaky) || undefined;
    return { event: 'test-end', ns: this.ns, var: name, outcome, ms, output, reason, flaky, assertions };
  }
}

/**
 * Shows `listener` the text that is written to the streams, until the returned function is called.
 * @param {any[]} streams
 * @param {(text: string) => void} listener
 */
function tap(streams, listener) {
  const undo = [...new Set(streams)].filter(Boolean).map(stream => {
    const { write } = stream;
    stream.write = function (/** @type {unknown[]} */ ...args) {
      if (typeof args[0] === 'string') listener(args[0]);
      return write.apply(this, args);
    };
    return () => void (stream.write = write);
  });
  return () => undo.forEach(restore => restore());
}

/**
 * Notes the files that are to run once for each of several projects.
 * @param {string[]} files
 */
function flagRepeated(files) {
  const seen = new Set();
  for (const file of files) if (seen.size === seen.add(file).size) channel().flag('repeated', file).set();
}

/** A name that fits on a line, so that it can be listed and typed. @param {string} name */
function printable(name) {
  return name.replace(/[^ -\uffff]/g, control => JSON.stringify(control).slice(1, -1));
}

module.exports = { TestFile, errorsModule, flagRepeated, printable, tap };
