// vitest's own test runner, followed from within the worker.

import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
/** @type {typeof import('./follower.cjs')} */
const { Follower } = require('./follower.cjs');
/** @type {typeof import('../run.cjs')} */
const { recorder } = require('../run.cjs');
/** @type {typeof import('../test-file.cjs')} */
const { tap } = require('../test-file.cjs');

const vitest = await import(/* @vite-ignore */ String(process.env.VERDIKT_VITEST));

/** In a `vm` pool, one process has many runners. */
function kindOfWorker() {
  const { config, ctx } = /** @type {any} */ (globalThis).__vitest_worker__ ?? {};
  const isKnown = /^(forks|threads)$/.test(ctx?.pool ?? config?.pool) && ctx?.environment;
  return isKnown ? JSON.stringify([config.name, ctx.environment, process.execArgv]) : undefined;
}

recorder()?.countCalls(kindOfWorker());

export default class extends (vitest.TestRunner ?? vitest.VitestTestRunner) {
  /** @type {InstanceType<typeof Follower> | undefined} */
  #follower;
  #untap = () => {};

  /** @param {any} suite */
  async onBeforeRunSuite(suite) {
    if (suite.filepath) this.#open(suite);
    this.#follower?.enter(suite);
    await super.onBeforeRunSuite?.(suite);
    // No further hook is called for a suite that has failed to load.
    if (suite.result?.state === 'fail') this.#follower?.leave(suite);
  }

  /** @param {any} test */
  onBeforeRunTask(test) {
    this.#follower?.start(test);
    return super.onBeforeRunTask?.(test);
  }

  /**
   * @param {any} test
   * @param {{retry: number}} options
   */
  onBeforeTryTask(test, options) {
    this.#follower?.startTry(test, options.retry > 0);
    return super.onBeforeTryTask?.(test, options);
  }

  /** @param {any} test */
  onAfterRunTask(test) {
    this.#follower?.end(test);
    return super.onAfterRunTask?.(test);
  }

  /** @param {any} suite */
  async onAfterRunSuite(suite) {
    await super.onAfterRunSuite?.(suite);
    this.#follower?.leave(suite);
  }

  /** @param {unknown[]} args */
  onAfterRunFiles(...args) {
    this.#close();
    return super.onAfterRunFiles?.(...args);
  }

  /** The project's `bail` has been reached. @param {string} reason */
  cancel(reason) {
    this.#follower?.file.stop.set();
    return super.cancel?.(reason);
  }

  /** The same, before vitest 3. @param {string} reason */
  onCancel(reason) {
    this.#follower?.file.stop.set();
    return super.onCancel?.(reason);
  }

  /** @param {any} root */
  #open(root) {
    this.#close();
    const { file } = (this.#follower = new Follower(root));
    const { _stdout, _stderr } = /** @type {any} */ (console);
    this.#untap = tap([_stdout, _stderr], text => file.print(text));
  }

  #close() {
    this.#untap();
    if (this.#follower) recorder()?.reportFile(this.#follower.file.ns);
    this.#follower?.finish();
    this.#follower = undefined;
  }
}
