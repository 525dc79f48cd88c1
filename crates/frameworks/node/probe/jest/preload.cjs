// Adds the probe to the configuration that jest has read. Its command line could only replace the
// project's own reporters, sequencer and test runner.

'use strict';

/** @type {any} */
const Module = require('node:module');
const { pathToFileURL } = require('node:url');
const { canLead, channel } = require('../channel.cjs');
const { LONGEST_TIMEOUT, checksCoverage, leadRun, recorder, reportCoverage, reportTeardown } = require('../run.cjs');

/**
 * Shared with the reporter and the sequencer, which jest loads by path.
 * @type {{isComplete: boolean, needsFiles?: boolean, hasTeardown?: boolean, Sequencer?: any}}
 */
const run = { isComplete: false };

const load = Module._load;

/**
 * @this {unknown}
 * @param {[string, NodeJS.Module, ...unknown[]]} args
 */
function intercept(...args) {
  const loaded = load.apply(this, args);
  if (args[0] === '@jest/core' && loaded.runCLI) return { ...loaded, runCLI: followRun(loaded.runCLI) };
  // A package manager may install several copies, so each is wrapped until one is called.
  if (args[0] === 'jest-config' && loaded.readConfigs) {
    const { readConfigs } = loaded;
    loaded.readConfigs = (/** @type {unknown[]} */ ...given) => {
      if (!canLead()) return readConfigs(...given);
      if (Module._load === intercept) Module._load = load;
      leadRun(() => run.isComplete).hidePreload();
      recorder()?.listScripts();
      process.on('uncaughtExceptionMonitor', reportUncaught);
      return readConfigs(...given).then((/** @type {unknown} */ read) => amend(read, args[1]), reportConfigError);
    };
  }
  return loaded;
}

/**
 * A test's open handle keeps jest alive after its run.
 * @param {(...args: unknown[]) => Promise<any>} runCLI
 */
function followRun(runCLI) {
  return async (/** @type {unknown[]} */ ...args) => {
    const result = await runCLI(...args);
    if (run.hasTeardown) recorder()?.reportSuite();
    if (run.isComplete) channel().send({ event: 'exiting' });
    return result;
  };
}

/** @param {NodeJS.Module} core A module of jest's own. */
function followThresholds(core) {
  const { prototype } = Module.createRequire(core.filename)('@jest/reporters').CoverageReporter;
  const { _setError: setError } = prototype;
  prototype._setError = function (/** @type {Error} */ error) {
    reportCoverage(error.message.replace(/^Jest: /gm, ''));
    return setError.call(this, error);
  };
}

/** While jest has no handler, a stray error ends its process. @param {unknown} error */
function reportUncaught(error) {
  if (process.listenerCount('uncaughtException') === 0 && !run.isComplete)
    channel().send(require('../errors.cjs').suiteError(undefined, error, 'other'));
}

/** @param {unknown} error */
function reportConfigError(error) {
  channel().send(require('../errors.cjs').suiteError(undefined, error, 'other'));
  run.isComplete = true;
  throw error;
}

/**
 * @param {any} read
 * @param {NodeJS.Module} reader
 */
async function amend({ globalConfig, configs, ...rest }, reader) {
  const { list, whole, isOwnCommand, failFast, jobs, seed, noCapture, interactive } = channel().settings;
  if (globalConfig.collectCoverage && globalConfig.coverageThreshold && checksCoverage()) followThresholds(reader);
  run.hasTeardown = [globalConfig, ...configs].some(one => one.globalTeardown);
  if (run.hasTeardown) reportTeardown();
  if (globalConfig.collectCoverage && globalConfig.coverageProvider === 'v8') channel().flag('v8-coverage').set();
  if (configs.some((/** @type {any} */ one) => one.detectLeaks)) channel().flag('detects-leaks').set();
  for (const { cacheDirectory } of configs) recorder()?.ignore(cacheDirectory);
  const needsFiles = ['passWithNoTests', 'onlyChanged', 'lastCommit'].every(key => !globalConfig[key]);
  run.needsFiles = isOwnCommand && needsFiles;
  run.Sequencer = await loadDefault(globalConfig.testSequencer);
  const reporters = list ? [] : (globalConfig.reporters ?? [['default', {}]]);
  const amended = {
    ...globalConfig,
    reporters: [[require.resolve('./reporter.cjs'), {}], ...reporters],
    testSequencer: require.resolve('./sequencer.cjs'),
    // The sequencer knows whether there were none to begin with.
    passWithNoTests: true,
    watch: false,
    watchAll: false,
    ...(failFast && { bail: 1 }),
    ...(jobs && { maxWorkers: jobs }),
    ...(seed !== null && { seed }),
    // Otherwise jest holds back what a file logs until its end.
    ...(noCapture && { silent: false, verbose: true }),
    ...(interactive && { testTimeout: LONGEST_TIMEOUT }),
    ...(!whole && { coverageThreshold: undefined }),
    ...(list && { collectCoverage: false, json: false, outputFile: undefined, testResultsProcessor: undefined }),
  };
  if (amended.randomize && amended.seed >= 0) channel().send({ event: 'seed', seed: amended.seed });
  const testRunner = require.resolve('./runner.cjs');
  const wrap = (/** @type {any} */ config) =>
    Object.freeze({ ...config, testRunner, wrappedRunner: config.testRunner });
  return { ...rest, globalConfig: Object.freeze(amended), configs: configs.map(wrap) };
}

/** @param {string} path */
async function loadDefault(path) {
  const loaded = path.includes('/node_modules/@jest/')
    ? require(path)
    : (await import(pathToFileURL(path).href)).default;
  return loaded.default ?? loaded;
}

/** jest would reportConfigError Node's flags for the debugger. The tests of an interactive run are in this process. */
function takeInspectorFlag() {
  const at = process.argv.findIndex(word => /^--inspect(-brk|-wait)?(=|$)/.test(word));
  if (at < 0 || !/\bjest(\.js)?$/.test(process.argv[1])) return;
  const [flag, address = '9229'] = process.argv.splice(at, 1)[0].split('=');
  const [, host, port] = /^(?:(.*):)?(.*)$/.exec(address) ?? [];
  require('node:inspector').open(Number(port), host, flag !== '--inspect');
}

if (canLead()) {
  Module._load = intercept;
  takeInspectorFlag();
}

module.exports = run;
