// Reaches into unoptimised ClojureScript, whose namespaces are global objects.

'use strict';

const { cljs, get } = require('./runtime.cjs');

const scope = /** @type {any} */ (globalThis);

/** @param {string} name Such as `a.b-c` or `a.b-c/d?`. */
function resolve(name) {
  const parts = name.split(/[./]/).map(part => scope.cljs.core.munge(part));
  return parts.reduce((object, part) => object?.[part], scope);
}

/**
 * A var for a test that keeps none, as with `defspec`.
 * @param {string} ns
 * @param {string} name
 * @param {unknown} test
 */
function varOf(ns, name, test) {
  const fields = Object.entries({ ns: cljs('symbol', ns), name: cljs('symbol', name), test });
  const meta = cljs('hash-map', ...fields.flatMap(([key, value]) => [cljs('keyword', key), value]));
  return new scope.cljs.core.Var(() => test, cljs('symbol', ns, name), meta);
}

/** @param {string} ns */
function vars(ns) {
  const members = resolve(ns);
  if (members.test_ns_hook) return [varOf(ns, 'test-ns-hook', members.test_ns_hook)];
  const tests = Object.entries(members).filter(([, member]) => typeof member === 'function' && member.cljs$lang$test);
  const found = tests.map(([key, one]) => one.cljs$lang$var ?? varOf(ns, cljs('demunge', key), one.cljs$lang$test));
  // Another name for a test is not another test.
  return [...new Set(found)].filter(variable => String(get(cljs('meta', variable), 'ns')) === ns);
}

/** @param {string} ns */
function unload(ns) {
  const members = resolve(ns) ?? {};
  for (const [key, member] of Object.entries(members)) {
    if (member?.cljs$lang$test || /^(test_ns_hook|cljs_test_\w+_fixtures)$/.test(key)) delete members[key];
  }
}

/**
 * Sets vars of cljs.core.
 * @param {Record<string, unknown>} values
 * @returns {import('./runtime.cjs').Undo}
 */
function bind(values) {
  const { core } = scope.cljs;
  const own = Object.entries(values).map(([name, value]) => [core.munge(name), value]);
  const before = own.map(([key]) => [key, core[key]]);
  Object.assign(core, Object.fromEntries(own));
  return () => Object.assign(core, Object.fromEntries(before));
}

/** @type {Omit<import('./runtime.cjs').Runtime, 'load' | 'placesOf' | 'unwrap'>} */
module.exports = {
  resolve,
  vars,
  unload,
  // The object of `a.b` exists as soon as `a.b.c` is loaded.
  isLoaded: ns => Object.values(resolve(ns) ?? {}).some(member => typeof member === 'function'),
  isAsync: value => cljs('cljs.test/async?', value),
  onReport(type, method) {
    const { report } = scope.cljs.test;
    const key = cljs('vector', cljs('keyword', 'cljs.test/default'), cljs('keyword', type));
    const before = cljs('get-method', report, key);
    cljs('-add-method', report, key, method);
    return () => cljs('-add-method', report, key, before);
  },
  onPrint: (out, err) => bind({ '*print-fn*': out, '*print-err-fn*': err, '*print-newline*': true }),
  print(value) {
    const undo = bind({ '*print-length*': 50, '*print-level*': 4 });
    try {
      return cljs('pr-str', value);
    } finally {
      undo();
    }
  },
};
