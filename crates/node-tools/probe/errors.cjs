// Turns whatever was thrown into an assertion or a suite error of the protocol.

'use strict';

const { resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const { inspect, stripVTControlCharacters } = require('node:util');
const { channel } = require('./channel.cjs');

/**
 * @typedef {import('./channel.cjs').Event} Event
 * @typedef {{class: string, message: string, data?: string, stack?: string, stacktrace?: object[]}} Cause
 */

const EQUALITIES = /^(equal|strictEqual|deepEqual|deepStrictEqual|toBe|toEqual|toStrictEqual|toMatch\w*Snapshot)$/;
/** What jest and vitest say of an inequality, after any remark of the test's own. */
const GENERATED =
  /(^|: )(expect\(|Snapshot .* mismatched|expected .* (Object.is equality|to (\w+ )?equal |to match object )).*/;
/** What Node and vitest add to every error. */
const USUAL_KEYS = /^(name|nameStr|message|stacks?|stackStr|cause|errors|diff|expected|actual|constructor|to[A-Z]\w+)$/;

/** @param {unknown} value */
function show(value) {
  const limits = { depth: 12, maxArrayLength: 2000, maxStringLength: channel().settings.limits.text };
  try {
    return inspect(value, { ...limits, sorted: true, compact: 1, breakLength: 60 });
  } catch {
    return '(a value that throws when printed)';
  }
}

/**
 * @param {any} error
 * @param {Event} [more] Further keys of the assertion.
 * @returns {Event & {causes: Cause[]}}
 */
function toAssertion(error, more = {}) {
  const causes = chain(error);
  const [first] = causes;
  const hasSides = error?.matcherResult || error?.showDiff || typeof error?.diff === 'string';
  const isAssertion = hasSides || /Assertion/.test(first.class);
  if (!isAssertion || more.fixture)
    return { type: 'error', fault: true, error: headline(first), causes: withSyntaxPlaces(error, causes), ...more };
  // The stack of a plain assertion is worth only its place.
  const kept = causes.length > 1 ? causes : [{ class: '', message: '', stack: first.stack }];
  return { type: 'fail', message: first.message, ...compared(error, first.message), causes: kept, ...more };
}

/**
 * The two sides of a failed equality, with the message only if it adds to them.
 * @param {any} error
 * @param {string} message
 */
function compared(error, message) {
  const { expected, actual, pass, name, operator = name } = error.matcherResult ?? error;
  const [first] = message.split('\n');
  // vitest has printed the values already.
  const isPrinted = String(error.diff).includes('\n');
  // Chai names an equality as the operator of almost any check, so only its message tells.
  const isChai = 'showDiff' in error || (isPrinted && !operator?.endsWith('qual'));
  const isEquality = isChai ? GENERATED.test(first) && !/ to not /.test(first) : EQUALITIES.test(operator) && !pass;
  if (!isEquality) return {};
  const print = isPrinted || /Snapshot/.test(operator) ? String : show;
  const values = { expected: print(expected), actual: print(actual) };
  if (values.expected === values.actual || values.expected.includes('jest.asymmetricMatcher')) return {};
  return { ...values, message: error.generatedMessage ? undefined : first.replace(GENERATED, '') || undefined };
}

/**
 * @param {string | undefined} ns
 * @param {any} error
 */
function suiteError(ns, error, problem = 'load') {
  const causes = chain(error);
  const message = headline(causes[0]);
  return { event: 'suite-error', problem, ns, file: ns, message, causes: withSyntaxPlaces(error, causes) };
}

/** @param {Cause} cause */
function headline(cause) {
  return [cause.class, cause.message].filter(Boolean).join(': ');
}

/**
 * The error, then the members of an aggregate and what caused each.
 * @param {any} error
 */
function chain(error) {
  const errors = new Set([error]);
  const most = channel().settings.limits.causes;
  for (const one of errors) {
    const others = [...(one?.name === 'AggregateError' ? (one.errors ?? []) : []), one?.cause];
    for (const other of others) if (other != null && errors.size < most) errors.add(other);
  }
  return Array.from(errors, describe);
}

/**
 * @param {any} error
 * @returns {Cause}
 */
function describe(error) {
  if (typeof error?.message !== 'string') {
    return { class: 'thrown', message: typeof error === 'string' ? error : show(error) };
  }
  const data = Object.entries(error).filter(([key]) => !USUAL_KEYS.test(key));
  return {
    class: String(error.name ?? ''),
    message: stripVTControlCharacters(error.message).trim(),
    data: data.length > 0 ? show(Object.fromEntries(data)) : undefined,
    // A message may quote another stack.
    stack: String(error.stack ?? '').replace(error.message, ''),
  };
}

/** How V8, Babel, Vite, and esbuild, oxc or TypeScript name the place of a syntax error. */
const SYNTAX_PLACES = [
  /^((?:file:|\/).*):(\d+)$/m,
  /^(?:SyntaxError: )?(\/.*?): .*\((\d+):\d+\)/m,
  /^At file: \/(.*):(\d+):\d+/m,
  /(?:^|─\[ ?)([^\n[]*?\.[cm]?[jt]sx?):(\d+):\d+(?:: ERROR| - error| ?\])/m,
];

/**
 * A cause that is not reported. The engine places a failure at the first project frame of its causes.
 * @param {{file?: string, line?: number}[]} places
 * @returns {Cause}
 */
function placeAt(...places) {
  return { class: '', message: '', stacktrace: places };
}

/**
 * Adds the places that the error's text names. For source that does not parse, they come first.
 * @param {any} error
 * @param {Cause[]} causes
 */
function withSyntaxPlaces(error, causes) {
  const { root, limits } = channel().settings;
  const [{ class: name, message }] = causes;
  const text = [String(error?.stack ?? ''), message].map(part => part.slice(0, limits.text)).join('\n');
  const named = SYNTAX_PLACES.map(pattern => pattern.exec(stripVTControlCharacters(text))?.slice(1) ?? []);
  const places = [[error?.loc?.file ?? error?.id, error?.loc?.line], ...named]
    .filter(([file, line]) => typeof file === 'string' && line > 0)
    .map(([file, line]) => ({
      file: file.startsWith('file:///') ? fileURLToPath(file) : resolve(root, file),
      line: Number(line),
    }));
  const isSyntax = error?.plugin || /Syntax|Parse|Transform|TSError/.test(name + message.slice(0, 80));
  return isSyntax ? [placeAt(...places), ...causes] : [...causes, placeAt(...places)];
}

module.exports = { placeAt, suiteError, toAssertion };
