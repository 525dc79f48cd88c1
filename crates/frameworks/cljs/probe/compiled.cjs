// Starts the probe on an unoptimised build:
// `node compiled.cjs cljs.main|shadow-cljs FOLDER`, where the folder holds `main.cjs`.

'use strict';

const { existsSync, readFileSync, realpathSync } = require('node:fs');
const { SourceMap } = require('node:module');
const { join, relative } = require('node:path');
const globals = require('./globals.cjs');
const { cljs, get, host, items } = require('./runtime.cjs');
const { callSitesOf, recordCallSites } = require('./stacks.cjs');

const [tool, given] = process.argv.splice(2);
const output = realpathSync(given);
const scope = /** @type {any} */ (globalThis);
/** @type {Map<string, SourceMap>} */
const sourceMaps = new Map();

/**
 * A namespace that runs its own tests as it loads would run them twice, or end the process.
 * @param {() => void} load
 */
function withoutRunning(load) {
  const test = ((scope.cljs ??= {}).test ??= {});
  let runBlock = test.run_block;
  Object.defineProperty(test, 'run_block', {
    configurable: true,
    get: () => () => null,
    set(to) {
      runBlock = to;
    },
  });
  load();
  delete test.run_block;
  test.run_block = runBlock;
}

/**
 * @param {NodeJS.CallSite} site
 * @returns {import('./runtime.cjs').Frame}
 */
function toSource(site) {
  const [name, file, line] = [site.getFunctionName() ?? '', site.getFileName() ?? '', site.getLineNumber() ?? 1];
  const frame = { name, file, line };
  const [, stem] = /^(?:cljs-runtime\/)?(\w.*)\.js$/.exec(relative(output, file)) ?? [];
  if (!stem) return frame;
  const ns = stem.replaceAll('/', '.');
  const own = name.replace(/\.cljs\$core\$IFn.*/, '');
  // A function's name starts with its namespace's, with `$` or `.` between the parts.
  const isNamed = own.replaceAll('$', '.').startsWith(`${ns}.`);
  const mapped = { name: cljs('demunge', isNamed ? `${ns}/${own.slice(ns.length + 1)}` : ns), line };
  if (!existsSync(`${file}.map`)) return frame;
  if (!sourceMaps.has(file)) sourceMaps.set(file, new SourceMap(JSON.parse(readFileSync(`${file}.map`, 'utf8'))));
  const entry = /** @type {any} */ (sourceMaps.get(file)?.findEntry(line - 1, (site.getColumnNumber() ?? 1) - 1));
  const ending = /\.\w+(?=\?|$)/.exec(entry.originalSource ?? '');
  return ending ? { ...mapped, file: stem.replaceAll('.', '/') + ending, line: entry.originalLine + 1 } : frame;
}

/**
 * As far as the probe's call of the project.
 * @param {unknown} error
 */
function framesOf(error) {
  const sites = callSitesOf(error)?.filter(site => site.getFileName());
  const areOurs = sites?.map(site => site.getFileName()?.startsWith(__dirname)) ?? [];
  const end = areOurs.indexOf(true, areOurs.indexOf(false));
  return sites?.slice(0, end < 0 ? undefined : end).map(toSource);
}

const loadMain = () => require(join(output, 'main.cjs'));

const cljsMain = {
  /** @param {string} ns */
  load(ns) {
    loadMain();
    withoutRunning(() => scope.goog.require(cljs('munge', ns)));
  },
};

const shadow = {
  start() {
    withoutRunning(loadMain);
    return Array.from(items(cljs('keys', cljs('shadow.test.env/get-tests'))), String).sort();
  },
  load() {},
  /** @param {string} ns */
  vars: ns => [...items(get(cljs('shadow.test.env/get-test-ns-info', cljs('symbol', ns)), 'vars'))],
};

recordCallSites();
require('./main.cjs')({
  ...globals,
  ...(tool === 'shadow-cljs' ? shadow : cljsMain),
  // Only a list has a line, so `(is false)` is found by its frame.
  placesOf: report =>
    get(report, 'line') > 0
      ? [{ file: get(report, 'file'), line: get(report, 'line') }]
      : (framesOf(new Error()) ?? []).filter(frame => host.projectFile(frame.file)).slice(0, 1),
  unwrap: error => ({ error, frames: framesOf(error) }),
});
