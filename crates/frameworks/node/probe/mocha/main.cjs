// A run of mocha as a whole: its options, the files that it loads, and its end.

'use strict';

const { readFileSync } = require('node:fs');
const { resolve } = require('node:path');
const { canLead, channel } = require('../channel.cjs');
const { leadRun, reportTeardown } = require('../run.cjs');
const { errorsModule } = require('../test-file.cjs');
const { Follower, noteLines } = require('./follower.cjs');

const DEFINES_TESTS = /^(describe|context|suite|it|test)\b/m;
/** A line at the top level that is neither a declaration nor a test, or that extends every object. */
const SETS_UP =
  /^(?![\s/*})\]'"`]|$|import [^'"]|(const|let|var|function|async|class|type|interface|describe|context|suite|it|test)\b)|\bshould(\(\)|['"])/m;

/** @type {object | undefined} The instance that is followed. Tests may run others of their own. */
let active;
let isComplete = false;
/** @type {Set<string>} The files whose tests may be selected. */
let wanted = new Set();

/** Opens the channel, unless that is done. */
function open() {
  if (!canLead()) return channel();
  // mocha throws again what a test throws after the run.
  process.on('uncaughtExceptionMonitor', error => isComplete && report(error));
  return leadRun(() => isComplete);
}

/** @param {unknown} error */
function report(error) {
  channel().send(errorsModule().suiteError(undefined, error, 'other'));
}

/**
 * Puts `hook` in the place of a method. It gets the method's receiver, and a function that calls it.
 * @param {any} owner
 * @param {string} name
 * @param {(self: any, original: (...args: any[]) => any, ...args: any[]) => unknown} hook
 */
function around(owner, name, hook) {
  const original = owner[name];
  owner[name] = function (/** @type {unknown[]} */ ...args) {
    return hook(this, (...others) => original.apply(this, others.length > 0 ? others : args), ...args);
  };
}

/** @param {unknown} error */
function refuse(error) {
  report(error);
  isComplete = true;
  throw error;
}

/** @param {any} helpers The module through which the command line starts a run. */
function followCommand(helpers) {
  around(helpers, 'handleRequires', (_, original) => (active ? original() : open() && original().catch(refuse)));
  around(helpers, 'runMocha', (_, original, mocha, options) => {
    if (active) return original();
    const { settings } = open();
    const jobs = settings.interactive ? 1 : settings.jobs;
    // mocha refuses these options beside `--parallel`.
    const isOrdered = options.file?.length > 0 || options.sort || options.delay;
    if (jobs !== null && !isOrdered) mocha.parallelMode(jobs !== 1).options.jobs = jobs || undefined;
    const parallel = jobs === null ? options.parallel : mocha.options.parallel;
    return original(mocha, { ...options, parallel, watch: false }).catch(refuse);
  });
}

/**
 * @param {any} Mocha
 * @param {boolean} isWorker
 */
function followClass(Mocha, isWorker) {
  const { prototype } = Mocha;
  const follows = (/** @type {any} */ mocha) => (active ??= begin(Mocha, mocha, isWorker)) === mocha;
  around(prototype, 'loadFilesAsync', (mocha, original) => (follows(mocha) ? loadEach(mocha, original) : original()));
  around(prototype, '_runGlobalFixtures', (mocha, original) =>
    mocha === active ? original().catch(refuse) : original(),
  );
  around(prototype, 'run', (mocha, original, callback) => {
    if (!follows(mocha)) return original();
    const { isAlone, noCapture } = channel().settings;
    if (mocha._reporter === Mocha.reporters.Spec && isAlone && !noCapture) mocha._reporter = withoutPasses(mocha._reporter);
    const runner = original((/** @type {any} */ result) => {
      [active, isComplete] = [undefined, true];
      if (!isWorker) channel().send({ event: 'exiting' });
      // A file that does not load is to fail the script, as it does without the probe.
      callback?.(result || Number(channel().flag('unloaded').isSet()));
    });
    if (runner.isParallelMode()) runner.on('fail', reportLostWorker);
    else new Follower(runner, wanted, mocha.options.dryRun);
    return runner;
  });
}

/** The default reporter's line for a pass costs more than all of our own work. @param {any} Spec */
function withoutPasses(Spec) {
  return class extends Spec {
    /** @param {any} runner @param {unknown} options */
    constructor(runner, options) {
      super(runner, options);
      // Only now is it the last to listen. A plugin may follow as the run starts.
      runner.off('pass', runner.listeners('pass').at(-1));
    }
  };
}

/**
 * Workers report their own tests and hooks, and the runner accounts for one that dies in a test.
 * @param {{type?: string}} subject
 * @param {unknown} error
 */
function reportLostWorker(subject, error) {
  if (!subject.type && !channel().hasCrashed()) report(error);
}

/**
 * Applies verdikt's settings, and leaves the instance with only the files to load.
 * @param {any} Mocha
 * @param {any} mocha
 * @param {boolean} isWorker
 */
function begin(Mocha, mocha, isWorker) {
  const opened = open();
  const { details, failFast, interactive, isAlone, list, whole } = opened.settings;
  const hasWorkers = mocha._runnerClass !== Mocha.Runner;
  isComplete = false;
  opened.isShared = isWorker || hasWorkers || !isAlone;
  if (!hasWorkers) opened.hidePreload();
  if (details) noteLines(mocha.suite);
  if (failFast) mocha.bail();
  if (interactive) mocha.timeout(0);
  if (mocha.hasGlobalTeardownFixtures()) reportTeardown();
  if (!whole) mocha.options.failZero = false;
  if (list && !isWorker) mocha.reporter(class {});
  /** @type {string[]} */
  const files = mocha.files.map((/** @type {string} */ file) => resolve(file));
  wanted = new Set(isWorker ? files : opened.wanted(files, file => file));
  const first = mocha.options.file?.map((/** @type {string} */ file) => resolve(file)) ?? [];
  mocha.files = files.filter(file => wanted.has(file) || first.includes(file) || (!hasWorkers && maySetUp(file)));
  return mocha;
}

/** All files share one process, so one that is not selected may hold root hooks or globals. @param {string} file */
function maySetUp(file) {
  const text = readFileSync(file, 'utf8');
  return !DEFINES_TESTS.test(text) || SETS_UP.test(text);
}

/**
 * mocha would give up at the first file that does not load.
 * @param {any} mocha
 * @param {() => Promise<void>} load Loads `mocha.files`.
 */
async function loadEach(mocha, load) {
  const { files, suite } = mocha.lazyLoadFiles(true);
  for (const file of files) {
    const [tests, suites] = [suite.tests.length, suite.suites.length];
    mocha.files = [file];
    channel().send({ event: 'loading', ns: file });
    await load().catch(error => {
      [suite.tests.length, suite.suites.length] = [tests, suites];
      wanted.delete(file);
      channel().flag('unloaded').set();
      channel().send(errorsModule().suiteError(file, error));
      // A `describe` that throws stays open, and would take in the next file's tests.
      mocha.ui(mocha.options.ui);
    });
  }
  mocha.files = files;
}

module.exports = { followClass, followCommand };
