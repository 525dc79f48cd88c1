// Follows vitest in its main process, and keeps it to the files that the runner wants.

'use strict';

const { readdirSync } = require('node:fs');
const { createRequire } = require('node:module');
const { resolve } = require('node:path');
const { pathToFileURL } = require('node:url');
const { channel } = require('../channel.cjs');
const { checksCoverage, leadRun, recorder } = require('../run.cjs');
const { reportCoverage, reportNoFiles, reportTeardown, reportUnseen } = require('../run.cjs');
const { errorsModule, flagRepeated } = require('../test-file.cjs');
const { Follower } = require('./follower.cjs');
const { prestartWorkers } = require('./next-worker.cjs');

let isComplete = false;

/** @param {string} script The path of vitest's own command. */
module.exports = async function main(script) {
  const { prototype } = await importClass(script);
  if (!process.env.VERDIKT_SETTINGS) require('./spare.cjs').awaitRun();
  leadRun(() => isComplete).hidePreload();
  recorder()?.listScripts();
  const setServer = '_setServer' in prototype ? '_setServer' : 'setServer';
  const { start, [setServer]: configure } = prototype;
  const stopListening = listenForStartupError();
  // The projects take their options from the command line's, which vitest keeps in one of three places.
  prototype[setServer] = function (/** @type {any} */ options, /** @type {any[]} */ ...rest) {
    for (const one of [options, this._cliOptions, this._options, rest[1]]) if (one) amend(one);
    return configure.call(this, options, ...rest);
  };
  prototype.start = async function (/** @type {unknown[]} */ ...args) {
    stopListening();
    attach(this);
    try {
      const result = await start.apply(this, args);
      reportLeftovers(this.state);
      return result;
    } catch (/** @type {any} */ error) {
      const hasNoFiles = error?.code === 'VITEST_FILES_NOT_FOUND';
      if (!hasNoFiles) channel().send(errorsModule().suiteError(undefined, error, 'other'));
      else if (!channel().settings.isOwnCommand) return void (process.exitCode = 0);
      else if (process.exitCode || !this.config.passWithNoTests) reportNoFiles('vitest');
      throw error;
    } finally {
      isComplete = true;
      recorder()?.reportSuite();
    }
  };
};

/**
 * The class `Vitest`, which the package exports only as a type. Also tells runner.mjs where its base class is.
 * @param {string} script
 * @returns {Promise<any>}
 */
async function importClass(script) {
  const manifest = pathToFileURL(createRequire(script).resolve('vitest/package.json'));
  const { version } = createRequire(script)('vitest/package.json');
  const [major, minor] = version.split('.').map(Number);
  const hasRunnerInIndex = major > 4 || (major === 4 && minor > 0);
  process.env.VERDIKT_VITEST = new URL(hasRunnerInIndex ? 'dist/index.js' : 'dist/runners.js', manifest).href;
  const chunks = new URL('dist/chunks/', manifest);
  for (const name of readdirSync(chunks).filter(name => /^cli-api\..*js$/.test(name))) {
    const exported = Object.values(await import(new URL(name, chunks).href));
    const plugin = exported.find(one => one?.name === 'VitestPlugin');
    const found = exported.find(one => one?.prototype?.runFiles) ?? (plugin && classMadeBy(plugin));
    if (found) return found;
  }
  throw new Error(`verdikt cannot follow vitest ${version}`);
}

/**
 * Older releases keep the class to themselves. Their plugin makes an instance, which sets its `mode` first.
 * @param {() => Promise<unknown>} plugin
 */
function classMadeBy(plugin) {
  /** @type {unknown} */
  let found;
  Object.defineProperty(Object.prototype, 'mode', {
    configurable: true,
    set() {
      found ??= this.runFiles && this.constructor;
    },
  });
  plugin().catch(() => {});
  Reflect.deleteProperty(Object.prototype, 'mode');
  return found;
}

/** The command line only prints an error in the configuration. Returns a function that ends the listening. */
function listenForStartupError() {
  const { error: print } = console;
  console.error = (...args) => {
    if (args[0] instanceof Error && !isComplete) {
      isComplete = true;
      channel().send(errorsModule().suiteError(undefined, args[0], 'other'));
    }
    print(...args);
  };
  return () => void (console.error = print);
}

/** @param {any} options */
function amend(options) {
  const { list, failFast, jobs, seed, noCapture, interactive } = channel().settings;
  Object.assign(options, {
    run: true,
    watch: false,
    ...(failFast && { bail: 1 }),
    ...(jobs && { maxWorkers: jobs, minWorkers: 1 }),
    ...(seed !== null && { sequence: { ...options.sequence, seed } }),
    ...(noCapture && { silent: false, disableConsoleIntercept: true }),
    ...(interactive && { fileParallelism: false, testTimeout: 0, hookTimeout: 0 }),
    ...(list && { reporter: 'dot', testNamePattern: '(?!)', coverage: { ...options.coverage, enabled: false } }),
  });
}

/** @param {any} vitest */
function attach(vitest) {
  followCoverage(vitest);
  if (recorder()) recordSetUp(vitest);
  if ([vitest, ...vitest.projects].some(({ config }) => config.globalSetup?.length > 0)) reportTeardown();
  for (const { config } of vitest.projects) {
    // Tests in a browser or another runtime cannot reach the pipes.
    const isHere = !config.browser?.enabled && !config.poolRunner && /^(vm)?(threads|forks)$/i.test(config.pool);
    if (!isHere || config.runner || config.typecheck?.enabled) reportUnseen();
    if (isHere) config.runner ??= require.resolve('./runner.mjs');
    const { shuffle, seed } = config.sequence ?? {};
    if (shuffle && Number.isSafeInteger(seed) && seed >= 0) channel().send({ event: 'seed', seed });
    config.includeTaskLocation ||= channel().settings.details;
  }
  vitest.onCancel(() => channel().flag('stop').set());
  const runFiles = vitest.runFiles.bind(vitest);
  vitest.runFiles = (/** @type {{moduleId: string}[]} */ found, /** @type {boolean} */ isAll) => {
    const wanted = channel().wanted(found, one => one.moduleId);
    flagRepeated(wanted.map(one => one.moduleId));
    if (wanted.length === 0) return {};
    const stopPrestarting = prestartWorkers(wanted.length);
    return runFiles(wanted, isAll).finally(stopPrestarting);
  };
}

/** Reports what all tests depend on before the first starts, as a timeout may end this process. @param {any} vitest */
function recordSetUp(vitest) {
  const { coverage } = vitest.config;
  if (coverage?.enabled && coverage.provider !== 'istanbul') channel().flag('v8-coverage').set();
  // vite bundles its configuration with native code, whose reading is not seen.
  const configs = [vitest, ...vitest.projects].map(one => (one.vite ?? one.server).config);
  const files = configs.flatMap(config => config.configFileDependencies).map(file => resolve(file));
  const { initializeGlobalSetup: setUp } = vitest;
  if (!setUp) return reportUnseen();
  vitest.initializeGlobalSetup = (/** @type {unknown[]} */ ...args) =>
    setUp.apply(vitest, args).finally(() => recorder()?.reportSuite(files));
}

/** @type {string[]} */
const missedThresholds = [];

/** @param {any} vitest */
function followCoverage({ config: { coverage }, logger }) {
  if (!coverage?.enabled || !coverage.thresholds) return;
  if (!checksCoverage()) return void (coverage.thresholds = undefined);
  // Otherwise a failure that a retry mends would leave the thresholds unchecked.
  coverage.reportOnFailure = true;
  const print = logger.error.bind(logger);
  logger.error = (/** @type {unknown[]} */ ...args) => {
    const [, missed] = /^ERROR: ((?:Coverage for|Uncovered) .*)/.exec(String(args[0])) ?? [];
    if (missed) missedThresholds.push(missed);
    print(...args);
  };
}

/** The files that no worker has reported, and the failures that belong to no test. @param {any} state */
function reportLeftovers(state) {
  for (const file of state.getFiles()) {
    const isOver = file.result && !/run|queued/.test(file.result.state);
    if (isOver && !channel().flag('reported', file.id).isSet()) Follower.replay(file);
  }
  for (const error of state.getUnhandledErrors()) {
    const isCrash = channel().hasCrashed() && !error?.VITEST_TEST_PATH;
    if (!isCrash) channel().send(errorsModule().suiteError(error?.VITEST_TEST_PATH, error, 'other'));
  }
  if (missedThresholds.length > 0) reportCoverage(missedThresholds.join('\n'));
}
