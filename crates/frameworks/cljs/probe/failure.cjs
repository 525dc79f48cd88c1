// Describes failed assertions and exceptions.

'use strict';

const { cljs, get, host, items, runtime, settings } = require('./runtime.cjs');
const { diff, pretty } = require('./value.cjs');

/**
 * @typedef {import('./runtime.cjs').Event} Event
 * @typedef {import('./runtime.cjs').Frame} Frame
 * @typedef {{file?: string, line?: number}} Place
 * @typedef {{class: string, message: string, data?: string, stack?: string, stacktrace?: Frame[]}} Cause
 */

const UNCAUGHT = 'Uncaught exception, not in assertion';

/**
 * The exception, and then what caused it.
 * @param {any} thrown
 * @returns {Cause[]}
 */
function chain(thrown, room = settings().limits.causes) {
  const { error, frames } = runtime.unwrap(thrown) ?? { error: thrown };
  const isError = typeof error?.message === 'string';
  const data = cljs('ex-data', error);
  const cause = {
    class: data ? 'cljs.core/ExceptionInfo' : isError ? String(error.name) : 'thrown',
    message: isError ? error.message : pretty(error),
    data: data ? pretty(data) : undefined,
    stacktrace: frames?.map(frame => ({ ...frame, file: host.projectFile(frame.file) ?? frame.file })),
    stack: !frames && isError ? String(error.stack).replace(error.message, '') : undefined,
  };
  return [cause, ...(error?.cause != null && room > 1 ? chain(error.cause, room - 1) : [])];
}

/** @param {Cause} cause */
function headline(cause) {
  return `${cause.class}: ${cause.message} ${cause.data?.replace(/\n */g, ' ') ?? ''}`.trimEnd();
}

/**
 * An exception, with a place for it in case none of its frames is in the project.
 * @param {unknown} thrown
 * @param {Place} otherwise
 */
function exception(thrown, { file, line }) {
  const causes = chain(thrown);
  const place = { class: '', message: '', stacktrace: [{ file, line }] };
  return { type: 'error', error: headline(causes[0]), causes: [...causes, place] };
}

/**
 * What was thrown outside any assertion.
 * @param {unknown} thrown
 * @param {Place} test
 * @returns {Event}
 */
function fault(thrown, test, fixture = false) {
  const message = fixture ? 'Uncaught exception in test fixture' : UNCAUGHT;
  return { ...exception(thrown, test), fault: true, fixture, message };
}

/**
 * @param {unknown} report
 * @param {Place} test
 * @returns {Place}
 */
function reportedPlace(report, test) {
  const places = runtime.placesOf(report).map(({ file, line }) => ({ file: host.projectFile(file), line }));
  const own = places.filter(({ file, line }) => file && line);
  return own.find(({ file }) => file === test.file) ?? own[0] ?? { file: test.file, line: test.line };
}

/**
 * The values that a failed `(is (= …))` compared.
 * @param {unknown} actual
 */
function operands(actual) {
  const head = (/** @type {unknown} */ form) =>
    cljs('seq?', form) && cljs('symbol?', cljs('first', form)) && cljs('name', cljs('first', form));
  const call = cljs('list?', actual) && head(actual) === 'not' && cljs('second', actual);
  return head(call) === '=' ? [...items(cljs('rest', call))] : [];
}

/** @param {unknown} report */
function comparison(report) {
  const [expected, actual] = [get(report, 'expected'), get(report, 'actual')];
  const [first, ...others] = operands(actual);
  const smallest = cljs('map?', actual) ? get(actual, 'shrunk', 'smallest') : null;
  if (expected == null && actual == null) return {};
  return {
    expected: pretty(others.length > 0 ? first : expected),
    actual: pretty(others.length === 1 ? others[0] : actual),
    diffs: others
      .slice(0, 4)
      .map(other => diff(first, other))
      .filter(Boolean),
    'gen-input': smallest ? pretty(smallest) : undefined,
  };
}

/**
 * @param {string} type `fail` or `error`.
 * @param {unknown} report
 * @param {Place} test
 * @returns {Event}
 */
function assertion(type, report, test) {
  const [said, place] = [get(report, 'message'), reportedPlace(report, test)];
  const message = typeof said === 'string' ? said : said == null ? undefined : pretty(said);
  if (type === 'fail') return { message, ...place, ...comparison(report) };
  if (said === `${UNCAUGHT}.`) return fault(get(report, 'actual'), test);
  return { message, expected: pretty(get(report, 'expected')), ...exception(get(report, 'actual'), place) };
}

/**
 * @param {string | undefined} ns
 * @param {unknown} thrown
 * @returns {Event}
 */
function loadError(ns, thrown) {
  const { namespaces, broken } = settings();
  const [own, data] = [namespaces[ns ?? '']?.file, cljs('ex-data', thrown)];
  // nbb gives the line of a syntax error without its file.
  const isSyntax = get(data, 'phase') === 'parse';
  const place = isSyntax
    ? { file: broken.includes(own) ? own : (broken[0] ?? own), line: get(data, 'line') }
    : { file: own, line: namespaces[ns ?? '']?.line };
  const { error, causes } = exception(thrown, place);
  const message = `${ns ?? 'the build'} did not load: ${isSyntax ? causes[0].message : error}`;
  return { event: 'suite-error', problem: 'load', ns, message, causes };
}

module.exports = { assertion, exception, fault, loadError };
