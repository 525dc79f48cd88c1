// Wraps jest-circus in the process that runs a file, and follows its events.

'use strict';

const { channel } = require('../channel.cjs');
const { recorder } = require('../run.cjs');
const { TestFile, errorsModule, tap } = require('../test-file.cjs');
const { shareCompiled } = require('./compiled.cjs');

// jest loads this before a file's environment and its `setupFiles`.
recorder()?.countCalls();

/** @param {any} config */
const projectName = config => config.displayName?.name ?? config.id ?? config.name;

/** @type {(block: any) => any[]} */
const testsIn = block => block.children.flatMap((/** @type {any} */ one) => (one.children ? testsIn(one) : one));

/** @type {(node: any) => string[]} */
const names = node => (node.parent ? [...names(node.parent), node.name] : []);

/**
 * @param {any} globalConfig
 * @param {any} config
 * @param {any} environment
 * @param {any} runtime
 * @param {string} path
 * @param {unknown[]} rest
 */
async function runFile(globalConfig, config, environment, runtime, path, ...rest) {
  const isInBand = require('./preload.cjs').Sequencer !== undefined;
  channel().isShared = !isInBand || !channel().settings.isAlone;
  if (isInBand) channel().send({ event: 'loading', ns: path });
  const follower = new Follower(path, projectName(config), environment.global);
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
    const follow = () => follower.follow(event, state);
    const handling = theirs?.(event, state);
    return handling?.then ? handling.then(follow) : follow();
  };
  const wrapped = require(config.wrappedRunner);
  const untap = tap([follower.console._stdout, follower.console._stderr], text => follower.file?.print(text));
  // V8's coverage gives offsets, which a wrapper would shift.
  const hasOffsets = globalConfig.collectCoverage && globalConfig.coverageProvider === 'v8';
  const unshare = hasOffsets ? undefined : shareCompiled(environment.getVmContext());
  try {
    const result = await (wrapped.default ?? wrapped)(globalConfig, config, environment, runtime, path, ...rest);
    return { ...result, isReported: follower.file !== undefined };
  } finally {
    unshare?.();
    untap();
    recorder()?.ignore(config.cacheDirectory);
    recorder()?.reportFile(path, true);
    follower.file?.close();
  }
}

class Follower {
  /** @type {TestFile<any> | undefined} */
  file;
  /** @type {Set<any>} Tests that have run, and that jest may run again. */
  #mayRunAgain = new Set();
  /** @type {Set<any>} Those that a `beforeAll` has failed, which jest does not retry. */
  #failedInSetUp = new Set();
  /** @type {Set<unknown>} */
  #fromHooks = new Set();
  /** @type {Map<any, any[]>} The errors of each test, before jest turns those of node:assert into text. */
  #originals = new Map();
  /** @type {Map<any, number>} How many errors each test had at its end. jest adds those that it throws later. */
  #reported = new Map();
  #logged = 0;
  #unhandled = 0;

  /**
   * @param {string} path
   * @param {string} project
   * @param {any} global
   */
  constructor(path, project, global) {
    this.path = path;
    this.project = project;
    this.global = global;
    this.console = global.console;
  }

  /**
   * @param {any} event
   * @param {any} state
   */
  follow({ name, test, describeBlock: block, error }, state) {
    if (name === 'run_start') this.#select(state);
    const { file } = this;
    if (!file) return;
    switch (name) {
      case 'run_describe_start':
        if (file.dropIfStopped()) block.mode = 'skip';
        return block.hooks.some((/** @type {any} */ hook) => hook.type.endsWith('All')) && file.enter(testsIn(block));
      case 'test_start':
        if (file.dropIfStopped() && !file.pending.has(test)) test.mode = 'skip';
        this.#logged = this.#buffered().length;
        this.#originals.set(test, test.errors);
        if (test.errors.length > 0) this.#failedInSetUp.add(test);
        return file.start(test);
      case 'hook_failure':
        return this.#fromHooks.add(error);
      case 'test_skip':
      case 'test_todo':
        return file.end(test, { skipped: name === 'test_skip' || 'todo' });
      case 'test_done':
        for (const { message } of this.#buffered().slice(this.#logged)) file.print(`${message}\n`);
        if (!isInRetriedBlock(test, state)) {
          if (!this.#willBeRetried(test)) return this.#end(file, test);
          file.retry(test, this.#result(test));
        }
        this.#mayRunAgain.add(test);
        return file.pause(test);
      case 'run_finish':
        for (const one of this.#mayRunAgain) this.#end(file, one);
        for (const late of [...this.#reported].flatMap(([one, count]) => one.errors.slice(count))) {
          channel().send(errorsModule().suiteError(this.path, thrown(late), 'other'));
        }
      // falls through
      case 'run_describe_finish':
        for (const one of state.unhandledErrors.slice(this.#unhandled)) file.blame(thrown(one));
        this.#unhandled = state.unhandledErrors.length;
    }
  }

  /** What the console holds back. The one for `--verbose` writes at once, and is tapped. */
  #buffered() {
    return (this.console.constructor?.name !== 'CustomConsole' && this.console.getBuffer?.()) || [];
  }

  /** @param {any} state */
  #select(state) {
    const file = (this.file = new TestFile(this.path, this.project));
    const tests = testsIn(state.rootDescribeBlock);
    const line = (/** @type {any} */ test) =>
      parseInt(String(test.asyncError?.stack).split(`${this.path}:`)[1]) || undefined;
    file.offer(tests, test => ({
      var: names(test).join(' > '),
      line: file.channel.settings.details ? line(test) : undefined,
    }));
    for (const test of tests) if (!file.pending.has(test)) test.mode = 'skip';
  }

  /** @param {any} test */
  #willBeRetried(test) {
    const hasTriesLeft = test.invocations <= Number(this.global[Symbol.for('RETRY_TIMES')]);
    return test.errors.length > 0 && hasTriesLeft && !this.#failedInSetUp.has(test);
  }

  /**
   * @param {TestFile<any>} file
   * @param {any} test
   */
  #end(file, test) {
    this.#reported.set(test, test.errors.length);
    file.end(test, this.#result(test));
  }

  /** @param {any} test */
  #result(test) {
    const originals = this.#originals.get(test) ?? [];
    const failures = test.errors.map((/** @type {any} */ one, /** @type {number} */ at) => {
      const entry = originals[at]?.[0]?.code === 'ERR_ASSERTION' ? originals[at] : one;
      return errorsModule().toAssertion(thrown(entry), { fixture: this.#fromHooks.has(entry?.[0]) });
    });
    const skipped = test.failing && 'expected failure';
    return { failures, skipped, ms: test.duration ?? undefined, flaky: test.invocations > 1 };
  }
}

/**
 * @param {any} test
 * @param {any} state
 * @returns {boolean}
 */
function isInRetriedBlock({ parent }, state) {
  return Boolean(parent) && (state.describeRetryOptions?.has(parent) || isInRetriedBlock(parent, state));
}

/**
 * An error from one of jest's entries. A thrown value without a stack gets that of the test's definition.
 * @param {any} entry
 */
function thrown(entry) {
  const [error, definition] = Array.isArray(entry) ? entry : [entry];
  if (error?.stack) return error;
  const message = typeof error === 'string' ? error : (error?.message ?? require('node:util').inspect(error));
  return { name: 'thrown', message, stack: definition?.stack };
}

module.exports = Object.assign(runFile, { projectName });
