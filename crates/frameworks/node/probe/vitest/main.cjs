// Runs vitest once through its Node API, over the files that the runner wants.

'use strict';

const { createRequire } = require('node:module');
const { pathToFileURL } = require('node:url');
const { channel, lead } = require('../channel.cjs');
const { explaining, flagRepeated } = require('../test-file.cjs');
const { Follower } = require('./follower.cjs');
const { keepSpare } = require('./spare.cjs');

/** @param {string} script The path of vitest's own command. */
module.exports = async function main(script) {
  let isComplete = false;
  lead(() => isComplete).hidePreload();
  let vitest;
  try {
    const { createVitest, parseCLI } = await importApi(script);
    const { filter, options } = parseCLI(['vitest', ...process.argv.slice(2)]);
    vitest = await createVitest('test', amend(options, channel().settings));
    attach(vitest);
    await vitest.start(filter);
    reportTheRest(vitest.state);
  } catch (/** @type {any} */ error) {
    if (error?.code === 'VITEST_FILES_NOT_FOUND') process.exitCode = 0;
    else channel().send(explaining().suiteError(undefined, error, 'other'));
  }
  isComplete = true;
  await (vitest ? vitest.exit() : process.exit());
};

/**
 * Also sets the environment as vitest's command line does, and tells runner.mjs where its base class is.
 * @param {string} script
 */
function importApi(script) {
  const manifest = pathToFileURL(createRequire(script).resolve('vitest/package.json'));
  const [major, minor] = createRequire(script)('vitest/package.json').version.split('.').map(Number);
  const hasRunnerInIndex = major > 4 || (major === 4 && minor > 0);
  process.env.VERDIKT_VITEST = new URL(hasRunnerInIndex ? 'dist/index.js' : 'dist/runners.js', manifest).href;
  Object.assign(process.env, { TEST: 'true', VITEST: 'true', NODE_ENV: process.env.NODE_ENV ?? 'test' });
  return import(new URL('dist/node.js', manifest).href);
}

/** @param {any} vitest */
function attach(vitest) {
  const { whole, details } = channel().settings;
  if (!whole && vitest.config.coverage) vitest.config.coverage.thresholds = undefined;
  for (const { config } of vitest.projects) {
    // Tests in a browser or another runtime cannot reach the pipes.
    const isHere = !config.browser?.enabled && !config.poolRunner && /^(vm)?(threads|forks)$/i.test(config.pool);
    if (isHere) config.runner ??= require.resolve('./runner.mjs');
    config.includeTaskLocation ||= details;
  }
  vitest.onCancel(() => channel().flag('stop').set());
  const runFiles = vitest.runFiles.bind(vitest);
  vitest.runFiles = (/** @type {{moduleId: string}[]} */ found, /** @type {boolean} */ isAll) => {
    const wanted = channel().wanted(found, one => one.moduleId);
    flagRepeated(wanted.map(one => one.moduleId));
    if (wanted.length === 0) return {};
    const dropSpare = keepSpare(wanted.length);
    return runFiles(wanted, isAll).finally(dropSpare);
  };
}

/** The files that no worker has reported, and the errors that belong to no test. @param {any} state */
function reportTheRest(state) {
  for (const file of state.getFiles()) {
    const isOver = file.result && !/run|queued/.test(file.result.state);
    if (isOver && !channel().flag('reported', file.id).isSet()) Follower.replay(file);
  }
  for (const error of state.getUnhandledErrors()) {
    const isCrash = channel().hasCrashed() && !error?.VITEST_TEST_PATH;
    if (!isCrash) channel().send(explaining().suiteError(error?.VITEST_TEST_PATH, error, 'other'));
  }
}

/**
 * @param {any} options
 * @param {import('../channel.cjs').Settings} settings
 */
function amend({ exclude, ...options }, { list, failFast, jobs, seed }) {
  return {
    ...options,
    run: true,
    watch: false,
    ...(exclude && { cliExclude: [exclude].flat() }),
    ...(failFast && { bail: 1 }),
    ...(jobs && { maxWorkers: jobs, minWorkers: 1 }),
    ...(seed !== null && { sequence: { ...options.sequence, seed } }),
    ...(list && { reporter: 'dot', testNamePattern: '(?!)', coverage: { enabled: false } }),
  };
}
