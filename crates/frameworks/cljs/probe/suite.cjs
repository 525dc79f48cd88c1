// Finds the tests of loaded namespaces, offers them to the runner, and runs those that it picks.

'use strict';

const record = require('./record.cjs');
const { isStopped, runNamespace } = require('./run.cjs');
const { cljs, get, host, items, runtime, settings } = require('./runtime.cjs');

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
    file: declared?.file ?? host.projectFile(get(meta, 'file')),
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

/**
 * Returns whether any was picked.
 * @param {Map<string, import('./run.cjs').Runnable[]>} found By namespace.
 */
async function runPicked(found) {
  const offered = [...found.values()].flat();
  const picks = await host.ask({ event: 'offer', tests: offered.map(one => one.test) });
  const chosen = new Set(offered.filter((_, at) => picks[at]));
  if (host.isOver()) return false;
  record.takeReports();
  for (const [ns, all] of found) {
    const tests = all.filter(one => chosen.has(one));
    if (tests.length > 0 && !isStopped()) await runNamespace(ns, tests);
  }
  return chosen.size > 0;
}

module.exports = { runPicked, testsIn };
