// Gathers what happens in each test. One stays open until the next begins, so that a failing
// teardown still reaches it, and it inherits the assertions of the set-up before it.

'use strict';

const { changes, cljs, get, host, runtime, settings } = require('./runtime.cjs');
const failure = require('./failure.cjs');

/**
 * @typedef {import('./runtime.cjs').Event} Event
 * @typedef {{ns: string, var: string, file?: string, line?: number, doc?: string, tags?: string[]}} Test
 * @typedef {{test?: Test, assertions: Event[], failures: number, started: number, skipped?: string}} Open
 */

/** Past this many, a test's passed assertions are only counted. */
const MOST_ASSERTIONS = 10_000;

// Bound now, before a test can mock it.
const now = performance.now.bind(performance);

/** @type {Open} */
let open = { assertions: [], failures: 0, started: now() };
let hasFailed = false;

/** @param {Event} assertion */
function add(assertion) {
  const last = open.assertions.at(-1);
  const repeats =
    last && !assertion.file && !assertion.causes && ['type', 'message', 'context', 'file', 'causes'].every(key => last[key] === assertion[key]);
  if (repeats) last.repeats = Number(last.repeats ?? 0) + 1;
  else open.assertions.push(assertion);
  if (assertion.type !== 'pass') [hasFailed, open.failures] = [true, open.failures + 1];
}

/**
 * @param {string} type
 * @param {unknown} report
 */
function addReport(type, report) {
  cljs('cljs.test/inc-report-counter!', cljs('keyword', type));
  const isFull = type === 'pass' ? open.assertions.length > MOST_ASSERTIONS : open.failures >= settings().limits.failures;
  if (isFull) return add({ type });
  const [context, message] = [cljs('cljs.test/testing-contexts-str') || undefined, get(report, 'message')];
  if (type === 'pass') add({ type, context, message: typeof message === 'string' ? message : undefined });
  else add({ context, ...failure.assertion(type, report, open.test ?? {}), type });
}

/** Takes the place of cljs.test's reporter. Call it after loading, as a project may define its own. */
function takeReports() {
  changes.push(...['pass', 'fail', 'error'].map(type => runtime.onReport(type, report => addReport(type, report))));
}

/**
 * Files what is printed under the test that is open.
 * @param {'stdout' | 'stderr'} stream
 * @param {string} text
 */
function addOutput(stream, text) {
  host.send({ event: 'output', stream, text, ns: open.test?.ns, var: open.test?.var });
}

/** A library's own type of report fails the test if its method counts a failure. */
function heedCounters() {
  const counters = get(cljs('cljs.test/get-current-env'), 'report-counters');
  if (open.failures === 0 && get(counters, 'fail') + get(counters, 'error') > 0) {
    const { file, line } = open.test ?? {};
    add({ type: 'fail', message: 'The test counted a failure without reporting it', file, line });
  }
  const zeros = get(cljs('cljs.test/empty-env'), 'report-counters');
  cljs('cljs.test/update-current-env!', cljs('vector', cljs('keyword', 'report-counters')), () => zeros);
}

function endTest() {
  if (!open.test) return;
  heedCounters();
  const { test, assertions, started, skipped } = open;
  const has = (/** @type {string} */ type) => assertions.some(one => one.type === type);
  const unasserted = assertions.length === 0;
  const reason = unasserted ? skipped : undefined;
  const outcome = has('error') ? 'errored' : has('fail') ? 'failed' : reason ? 'skipped' : 'passed';
  const result = { outcome, reason, assertions, unasserted, ms: msSince(started) };
  host.sendLater({ event: 'test-end', ns: test.ns, var: test.var, file: test.file, line: test.line, ...result });
  open = { assertions: [], failures: 0, started: now() };
}

/**
 * It counts as skipped until `entered` is called.
 * @param {Test} test
 */
function startTest(test) {
  endTest();
  host.send({ event: 'test-start', ns: test.ns, var: test.var });
  Object.assign(open, { test, started: now(), skipped: 'a fixture did not call it' });
}

/** @param {number} time */
function msSince(time) {
  return Math.round((now() - time) * 1000) / 1000;
}

/**
 * Ends the run.
 * @param {boolean} resume Another process is to do the rest.
 * @param {Event[]} errors
 */
function finish(resume, ...errors) {
  // What has failed after the last test could stem from any of them.
  if (!open.test && open.failures > 0 && errors.length === 0) open.test = { ns: '(suite)', var: '(late)' };
  endTest();
  host.send(...errors, { event: 'done', resume });
  host.end();
}

/** @param {any} error */
function crash(error) {
  finish(false, { event: 'suite-error', message: `the probe failed: ${error?.stack}` });
}

module.exports = {
  add,
  addOutput,
  crash,
  current: () => open,
  endTest,
  entered: () => delete open.skipped,
  finish,
  hasFailed: () => hasFailed,
  msSince,
  now,
  startTest,
  takeReports,
};
