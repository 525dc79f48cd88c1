// Loads cljs.test namespaces, offers their tests to the runner, and runs those that it picks.

'use strict';

const { lead } = require('./channel.cjs');
const { loadError, projectFile } = require('./failure.cjs');
const { waitForIdle, watchTimers } = require('./late.cjs');
const record = require('./record.cjs');
const { guard, isStopped, runNamespace } = require('./run.cjs');
const { cljs, get, items, runtime, settings } = require('./runtime.cjs');

/** Metadata that every test has, and so is no tag. */
const USUAL_KEYS = /^(test|ns|name|file|(end-)?(line|column)|doc|arglists|source)$/;

/**
 * @param {string} ns
 * @param {unknown} variable
 * @returns {import('./run.cjs').Runnable}
 */
function runnable(ns, variable) {
  const [meta, declared] = [cljs('meta', variable), settings().namespaces[ns]];
  const keys = [...items(meta)]
    .map(entry => [...items(entry)])
    .filter(([key, value]) => cljs('keyword?', key) && value);
  const tags = keys.map(([key]) => String(key).slice(1)).filter(key => !USUAL_KEYS.test(key));
  const [name, doc] = [String(get(meta, 'name')), get(meta, 'doc')];
  const [line = get(meta, 'line'), last] = Object.hasOwn(declared?.lines ?? {}, name) ? declared.lines[name] : [];
  const test = {
    ns,
    var: name,
    file: declared?.file ?? projectFile(get(meta, 'file')),
    line: line ?? undefined,
    'end-line': last,
    doc: typeof doc === 'string' ? doc : undefined,
    tags: [...new Set([...(declared?.tags ?? []), ...tags])],
  };
  return { test, variable, isHook: name === 'test-ns-hook' };
}

/**
 * In source order. A test whose line is unknown stays where it is.
 * @param {string} ns
 */
function testsIn(ns) {
  const tests = runtime.vars(ns).map(variable => runnable(ns, variable));
  return tests.every(({ test }) => test.line) ? tests.sort((a, b) => Number(a.test.line) - Number(b.test.line)) : tests;
}

/** @param {import('./runtime.cjs').Runtime} given */
async function main(given) {
  Object.assign(runtime, given);
  const channel = lead(() => false);
  channel.isShared = false;
  delete process.env.VERDIKT_CHANNEL;
  Error.stackTraceLimit = settings().limits.frames;
  record.takeOutput();
  const stopExpectingDone = guard();
  watchTimers();

  /** @type {string | undefined} */
  let loading;
  /** @type {Map<string, import('./run.cjs').Runnable[]>} */
  const found = new Map();
  try {
    for (const ns of runtime.start ? channel.wanted(runtime.start(), String) : settings().load) {
      channel.send({ event: 'loading', ns: (loading = ns) });
      await runtime.load(ns, settings().namespaces[ns]?.file);
      found.set(ns, testsIn(ns));
    }
  } catch (thrown) {
    // What is half loaded would pass for loaded, so the rest get a fresh process.
    record.finish(loading !== undefined, loadError(loading, thrown));
  }

  const offered = [...found.values()].flat();
  const picks = channel.ask({ event: 'offer', tests: offered.map(one => one.test) });
  const chosen = new Set(offered.filter((_, at) => picks[at]));
  record.takeReports();
  for (const [ns, all] of found) {
    const tests = all.filter(one => chosen.has(one));
    if (tests.length > 0 && !isStopped()) await runNamespace(ns, tests);
  }
  // The runner of shadow-cljs ends its process with the last test.
  if (chosen.size > 0 && !isStopped() && !runtime.start) {
    stopExpectingDone();
    await waitForIdle();
  }
  record.finish(false);
}

/** @param {import('./runtime.cjs').Runtime} given */
module.exports = given => {
  main(given).catch(error =>
    record.finish(false, { event: 'suite-error', message: `the probe failed: ${error?.stack}` }),
  );
};
