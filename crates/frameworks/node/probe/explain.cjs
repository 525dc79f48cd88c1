// From whatever was thrown to an assertion or a suite error of the protocol.

'use strict';

const { resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const { inspect, stripVTControlCharacters } = require('node:util');
const { channel } = require('./channel.cjs');

/**
 * @typedef {import('./channel.cjs').Event} Event
 * @typedef {{name: string, file: string, line: number, project: boolean}} Frame
 * @typedef {{class: string, message: string, data?: string, stacktrace: Frame[]}} Cause
 */

const MAX_TEXT = 32 * 1024;
const MAX_FRAMES = 100;
const MAX_CAUSES = 10;
const EQUALITIES = /^(equal|strictEqual|deepEqual|deepStrictEqual|toBe|toEqual|toStrictEqual|toMatch\w*Snapshot)$/;
/** What jest and vitest say of an inequality, after any remark of the test's own. */
const GENERATED =
  /(^|: )(expect\(|Snapshot .* mismatched|expected .* (Object.is equality|to (\w+ )?equal |to match object )).*/;
/** What Node and vitest add to every error. */
const USUAL_KEYS = /^(name|nameStr|message|stacks?|stackStr|cause|errors|diff|expected|actual|constructor|to[A-Z]\w+)$/;

/** @param {string} text */
function clip(text) {
  const [half, omitted] = [MAX_TEXT / 2, text.length - MAX_TEXT];
  return omitted <= 0 ? text : `${text.slice(0, half)}\n[… ${omitted} characters omitted …]\n${text.slice(-half)}`;
}

/** @param {unknown} value */
function show(value) {
  const limits = { depth: 12, maxArrayLength: 2000, maxStringLength: MAX_TEXT };
  try {
    return clip(inspect(value, { ...limits, sorted: true, compact: 1, breakLength: 60 }));
  } catch {
    return '(a value that throws when printed)';
  }
}

/**
 * @param {any} error
 * @param {Event} [more] Further keys of the assertion.
 * @returns {Event}
 */
function explain(error, more = {}) {
  const causes = chain(error);
  const common = { ...place(error, causes), ...more };
  const isAssertion = error?.matcherResult || /Assertion/.test(causes[0].class) || typeof error?.diff === 'string';
  if (!isAssertion || more.fixture)
    return { type: 'error', fault: true, error: headline(causes[0]), causes, ...common };
  const { message } = causes[0];
  return { type: 'fail', message, ...compared(error, message), causes: causes.length > 1 ? causes : [], ...common };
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
  const print = isPrinted || /Snapshot/.test(operator) ? (/** @type {unknown} */ text) => clip(String(text)) : show;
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
  const found = { problem, ns, file: ns, message: headline(causes[0]), causes };
  return { event: 'suite-error', ...found, ...place(error, causes) };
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
  for (const one of errors) {
    const others = [...(one?.name === 'AggregateError' ? (one.errors ?? []) : []), one?.cause];
    for (const other of others) if (other != null && errors.size < MAX_CAUSES) errors.add(other);
  }
  return Array.from(errors, describe);
}

/**
 * @param {any} error
 * @returns {Cause}
 */
function describe(error) {
  if (typeof error?.message !== 'string') {
    return { class: 'thrown', message: typeof error === 'string' ? clip(error) : show(error), stacktrace: [] };
  }
  const data = Object.entries(error).filter(([key]) => !USUAL_KEYS.test(key));
  return {
    class: String(error.name ?? ''),
    message: clip(stripVTControlCharacters(error.message).trim()),
    data: data.length > 0 ? show(Object.fromEntries(data)) : undefined,
    stacktrace: frames(String(error.stack ?? '').replace(error.message, '')),
  };
}

/** @param {string} stack */
function frames(stack) {
  const found = stack.matchAll(/^ +at (?:async )?(?:(\/.*|file:.*|node:.*)|(.*?) \((.*)):(\d+):\d+\)?(?: \{)?$/gm);
  return Array.from(found, ([, bare, name = '', named, line]) => ({
    name,
    ...source(bare ?? named),
    line: Number(line),
  }))
    .filter(({ file }) => !file.startsWith(__dirname))
    .slice(0, MAX_FRAMES);
}

/** @param {string} name A path or a URL. */
function source(name) {
  const file = name.startsWith('file:///') ? fileURLToPath(name) : name;
  const { root } = channel().settings;
  return { file, project: file.startsWith(`${root}/`) && !file.includes('/node_modules/', root.length) };
}

/** How V8, Babel, Vite, and esbuild, oxc or TypeScript name the place of a syntax error. */
const SYNTAX_PLACES = [
  /^((?:file:|\/).*):(\d+)$/m,
  /^(?:SyntaxError: )?(\/.*?): .*\((\d+):\d+\)/m,
  /^At file: \/(.*):(\d+):\d+/m,
  /(?:^|─\[ ?)([^\n[]*?\.[cm]?[jt]sx?):(\d+):\d+(?:: ERROR| - error| ?\])/m,
];

/**
 * Where the source does not parse, or else the innermost frame in the project.
 * @param {any} error
 * @param {Cause[]} causes
 */
function place(error, causes) {
  const text = stripVTControlCharacters(clip(String(error?.stack ?? '')) + '\n' + causes[0].message);
  const named = SYNTAX_PLACES.flatMap(pattern => {
    const [, name, line] = pattern.exec(text) ?? [];
    const path = name?.startsWith('file:') ? name : resolve(channel().settings.root, name ?? '');
    return name ? [{ ...source(path), line: Number(line) }] : [];
  });
  const parsed = error?.loc?.line
    ? [{ ...source(String(error.loc.file ?? error.id)), line: Number(error.loc.line) }]
    : [];
  const stack = causes.flatMap(cause => cause.stacktrace);
  const isSyntax =
    error?.plugin || /Syntax|Parse|Transform|TSError/.test(causes[0].class + causes[0].message.slice(0, 80));
  const found = (isSyntax ? [...parsed, ...named, ...stack] : [...stack, ...named]).find(one => one.project);
  return found && { file: found.file, line: found.line };
}

module.exports = { clip, explain, frames, suiteError };
