// Runs the tests of a namespace within its fixtures, in the order that cljs.test does.

'use strict';

const { exception, fault } = require('./failure.cjs');
const record = require('./record.cjs');
const { cljs, get, host, items, runtime, settings } = require('./runtime.cjs');

/**
 * @typedef {{test: import('./record.cjs').Test, variable: any, isHook: boolean}} Runnable
 * @typedef {{once: any[], each: any[]}} Fixtures
 */

// Bound now, before a test can mock them.
const { clearTimeout, setTimeout } = globalThis;
const LONGEST_DELAY = 2 ** 31 - 1;

/** @type {((value: null) => void) | undefined} Ends the wait for an async test or fixture. */
let stopWaiting;

const isStopped = () => host.isOver() || (settings().failFast && record.hasFailed());

/**
 * @param {unknown} thrown
 * @param {boolean} [isFixture]
 */
function addFault(thrown, isFixture) {
  record.add(fault(thrown, record.current().test ?? {}, isFixture));
}

/**
 * Ends the run, which cannot go past something async that has not finished.
 * @param {string} cause
 */
function abandon(cause) {
  const { ns, var: name, file, line } = record.current().test ?? {};
  const message = `${ns ? `${ns}/${name}` : 'a fixture'} ${cause}, and the run ended there`;
  record.add({ type: 'error', fault: true, message: cause, file, line });
  record.finish(false, { event: 'suite-error', problem: 'timeout', message, ns, var: name, file, line });
}

/** @param {unknown} thrown */
function addUncaught(thrown) {
  // What threw will most likely never call `done`.
  stopWaiting?.(null);
  if (record.current().test) return addFault(thrown);
  const { error, causes } = exception(thrown, {});
  host.send({ event: 'suite-error', message: `uncaught outside any test: ${error}`, causes });
}

/**
 * Waits for the result of a test or a fixture, if that is async.
 * @param {any} result
 */
async function settle(result) {
  if (!runtime.isAsync(result)) return;
  const { timeout } = settings();
  const left = Math.min((timeout ?? 0) * 1000 - record.msSince(record.current().started), LONGEST_DELAY);
  const timer = timeout ? setTimeout(abandon, left, `timed out after ${timeout} s`) : undefined;
  // A browser's timer is only a number.
  timer?.unref?.();
  const done = new Promise(resolve => (stopWaiting = resolve));
  const finish = stopWaiting;
  try {
    result.call(null, () => finish?.(null));
    await done;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} type
 * @param {string} key
 * @param {unknown} value
 */
function announce(type, key, value) {
  const report = cljs('hash-map', cljs('keyword', 'type'), cljs('keyword', type), cljs('keyword', key), value);
  cljs('cljs.test/do-report', report);
}

/** @param {Runnable} runnable */
function enter({ variable }) {
  const key = cljs('vector', cljs('keyword', 'testing-vars'));
  record.entered();
  cljs('cljs.test/update-current-env!', key, () => cljs('list', variable));
  announce('begin-test-var', 'var', variable);
  return get(cljs('meta', variable), 'test')();
}

/**
 * With fixtures that are functions, nothing can be awaited.
 * @param {Runnable[]} waiting Each is removed as it starts.
 * @param {Fixtures} fixtures
 */
function runWrapped(waiting, { once, each }) {
  const joined = (/** @type {unknown[]} */ fixtures) => cljs('cljs.test/join-fixtures', cljs('vec', fixtures));
  const body = (/** @type {Runnable} */ one) => {
    try {
      if (runtime.isAsync(enter(one))) throw new Error('Async tests require fixtures to be specified as maps');
    } catch (thrown) {
      addFault(thrown);
    }
    announce('end-test-var', 'var', one.variable);
  };
  const all = [...waiting];
  joined(once).call(null, () => {
    for (const one of all) {
      if (isStopped()) break;
      waiting.shift();
      record.startTest(one.test);
      try {
        joined(each).call(null, () => body(one));
      } catch (thrown) {
        addFault(thrown, true);
      }
    }
  });
}

/**
 * Calls `body` between the `:before` and the `:after` of each fixture.
 * @param {any[]} fixtures
 * @param {() => Promise<void>} body
 * @returns {Promise<void>}
 */
async function within([first, ...rest], body) {
  if (!first) return body();
  await settle(get(first, 'before')?.call(null));
  try {
    await within(rest, body);
  } finally {
    await settle(get(first, 'after')?.call(null));
  }
}

/**
 * @param {Runnable[]} waiting Each is removed as it starts.
 * @param {Fixtures} fixtures
 */
function runAwaited(waiting, { once, each }) {
  const body = async (/** @type {Runnable} */ one) => {
    try {
      await settle(enter(one));
    } catch (thrown) {
      addFault(thrown);
    }
    announce('end-test-var', 'var', one.variable);
  };
  return within(once, async () => {
    for (const one of [...waiting]) {
      if (isStopped()) break;
      waiting.shift();
      record.startTest(one.test);
      await host.catchUp?.();
      if (host.isOver()) break;
      await within(each, () => body(one)).catch(thrown => addFault(thrown, true));
      // Node tells of a rejected promise only now.
      await host.nextTurn();
    }
  });
}

/**
 * @param {string} ns
 * @param {Runnable[]} tests
 */
async function runNamespace(ns, tests) {
  const [started, waiting] = [record.now(), [...tests]];
  const declared = (/** @type {string} */ kind) =>
    tests[0].isHook ? [] : [...items(runtime.resolve(`${ns}/cljs-test-${kind}-fixtures`))];
  const fixtures = { once: declared('once'), each: declared('each') };
  const areMaps = new Set([...fixtures.once, ...fixtures.each].map(one => cljs('map?', one)));
  host.send({ event: 'ns-start', ns }, { event: 'loading', ns, timed: true });
  await host.catchUp?.();
  if (host.isOver()) return;
  cljs('cljs.test/set-env!', cljs('cljs.test/empty-env'));
  record.current().started = started;
  let faults = /** @type {unknown[]} */ ([]);
  try {
    if (areMaps.size > 1) throw new Error('Fixtures may not be of mixed types');
    await (areMaps.has(false) ? runWrapped : runAwaited)(waiting, fixtures);
  } catch (thrown) {
    faults = [thrown];
  }
  await host.nextTurn();
  const unstarted = isStopped() ? [] : waiting;
  if (unstarted.length === 0) faults.forEach(thrown => addFault(thrown, true));
  for (const { test } of unstarted) {
    record.startTest(test);
    faults.forEach(thrown => addFault(thrown, true));
  }
  record.endTest();
  host.sendLater({ event: 'ns-end', ns, ms: record.msSince(started) });
}

module.exports = { abandon, addUncaught, isStopped, runNamespace, stopWaiting: () => stopWaiting?.(null) };
