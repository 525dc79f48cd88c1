// Tells the runner what each test file has used, for `--changed`. Loaded only in a run that records.

'use strict';

// Bound now, so that the probe's own reading is not seen.
const { existsSync, readFileSync } = require('node:fs');
const { dirname, join, resolve } = require('node:path');
const { channel } = require('../channel.cjs');
const { enteredLines } = require('./lines.cjs');
const { Scripts } = require('./scripts.cjs');
const { candidatesFor, filesInFlags, rivalsOf, settingsIn, typedFilesIn } = require('./settings.cjs');
const { isLibrary, isProbe, seen, watchSystem } = require('./system.cjs');

/**
 * @typedef {import('./scripts.cjs').Script} Script
 * @typedef {'files' | 'checked' | 'folders' | 'loaded'} Key
 */

const SOURCE = /\.[cm]?[jt]sx?$/;
const CACHE = /\/node_modules\/\.(cache|vite)/;
/** Node's loader of ES modules reads these without `fs`. */
const DATA_IMPORT = /(?<=(?:from|import)\s*\(?['"])\.[^'"]*\.(?:json|wasm)(?=['"])/g;
/** A module that is missing leaves no script, and the code may catch the error. */
const OPTIONAL_IMPORT = /(?<=\b(?:require|import)\(\s*['"])\.[^'"]*/g;
/** vite lists a folder for these, in another process. */
const GLOB_IMPORT = /import\.meta\.glob|import\(`[^`]*\$\{/;

const scripts = new Scripts();
watchSystem();

/** @type {Set<string>} What this process has already said of the whole suite. */
const told = new Set();
/** Folders that hold nothing of the project's. */
const ignored = new Set([channel().folder]);

/** What processes have in common that start alike, and compile each file alike. @type {string | undefined} */
let kind;

/** The keys of a `used` message. */
class Used {
  /** @type {Record<string, number[]>} */
  functions = {};
  /** @type {Record<Key, Set<string>>} */
  paths = { files: new Set(), checked: new Set(), folders: new Set(), loaded: new Set() };
  everything = false;

  /** @param {string} [ns] */
  constructor(ns) {
    this.ns = ns;
  }

  /**
   * @param {Key} key
   * @param {string[]} paths
   */
  add(key, ...paths) {
    for (const path of paths) {
      if (isProbe(path) || CACHE.test(path) || [...ignored].some(folder => path.startsWith(`${folder}/`))) continue;
      if (this.ns || isNew(`${key} ${path}`)) this.paths[key].add(path);
    }
  }

  toEvent() {
    const paths = Object.fromEntries(Object.entries(this.paths).map(([key, set]) => [key, [...set]]));
    return { event: 'used', ns: this.ns, functions: this.functions, everything: this.everything, ...paths };
  }
}

/** @param {string} fact */
const isNew = fact => told.size < told.add(fact).size;

/** What all tests depend on through a module that one has loaded. @param {Used} shared @param {string} file */
function addSurroundings(shared, file) {
  if (isProbe(file) || !isNew(`module ${file}`)) return;
  const [library] = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file) ?? [];
  if (library) return shared.add('files', file, join(library, 'package.json'));
  shared.add('checked', ...rivalsOf(file));
  for (let folder = dirname(file); isNew(`settings ${folder}`); folder = dirname(folder)) {
    shared.add('files', ...settingsIn(folder));
    shared.add('folders', join(folder, '__mocks__'));
  }
}

/** A source file counts by its functions, or else whole. @param {Used} used @param {Script} script */
function addSource(used, script) {
  const { file } = script;
  /** @type {number[] | undefined} */
  let lines;
  try {
    const text = SOURCE.test(file) ? readFileSync(file, 'utf8') : '';
    used.everything ||= GLOB_IMPORT.test(text);
    const named = (/** @type {RegExp} */ form) => (text.match(form) ?? []).map(one => resolve(dirname(file), one));
    used.add('files', ...named(DATA_IMPORT));
    used.add('checked', ...named(OPTIONAL_IMPORT).flatMap(candidatesFor));
    const version = kind ? `${kind} ${script.length}` : script.hash;
    if (text && file !== used.ns) lines = enteredLines(script, version, () => scripts.sourceOf(script), text);
  } catch {
    // The file is gone, or its map is damaged.
  }
  used.add(lines ? 'loaded' : 'files', file);
  if (lines?.length) used.functions[file] = [...new Set([...(used.functions[file] ?? []), ...lines])];
}

/**
 * Reports a test file that has run in this process.
 * @param {string} ns
 * @param {boolean} [isSandboxed] It had a context of its own, so the next file shares only what is outside it.
 * Otherwise the next file depends on all that this one did.
 */
function reportFile(ns, isSandboxed = false) {
  const [used, shared, compiled] = [new Used(ns), new Used(), new Set()];
  for (const script of scripts.all()) {
    compiled.add(script.file);
    addSurroundings(shared, script.file);
    if (isLibrary(script.file) || isProbe(script.file)) continue;
    if (isSandboxed ? script.isInMainContext : kind && script.isEarly) shared.add('files', script.file);
    else addSource(used, script);
    // Other workers may not know a renamed one, so the main process has to answer for it.
    if (!isSandboxed && !(kind && script.isRenamed)) channel().flag('compiled', script.file).set();
  }
  for (const { path, access, by } of [...seen.paths.values()]) {
    if (isLibrary(path)) shared.add('files', path);
    else if (by !== 'loader') used.add(access === 'list' ? 'folders' : access === 'look' ? 'checked' : 'files', path);
    else if (access !== 'read') shared.add('checked', ...(existsSync(path) ? [] : [path]));
    // A type checker reads each file once, for all that follow.
    else if (channel().settings.checksTypes && /\.[cm]?tsx?$/.test(path) && !compiled.has(path)) addTypes(shared, path);
    else if (!compiled.has(path)) used.add('files', path);
  }
  used.add('files', ns);
  used.everything ||= seen.hasAddon || seen.opaque.has('project') || seen.opaque.has('library');
  send(shared, { ...used.toEvent(), searched: [dirname(ns)] });
  if (kind) channel().flag('listed', kind).set();
  if (isSandboxed) forget();
}

/** @param {Used} shared @param {string} file */
function addTypes(shared, file) {
  if (!/\.(test|spec)\./.test(file)) shared.add('loaded', file);
}

/**
 * Reports what a tool's main process has used, and so every test.
 * @param {string[]} settings Files that it is known to have read.
 */
function reportSuite(settings = []) {
  const shared = new Used();
  for (const file of [...scripts.all().map(script => script.file), ...settings]) {
    addSurroundings(shared, file);
    shared.add('files', file);
  }
  for (const { path, access, by } of [...seen.paths.values()]) {
    // The process that has run a module answers for it.
    const isTheirs = by !== 'project' && !isLibrary(path) && channel().flag('compiled', path).isSet();
    if (access === 'read') shared.add('files', ...(isTheirs ? [] : [path]));
    else if (by === 'project') shared.add(access === 'list' ? 'folders' : 'checked', path);
    else if (!existsSync(path)) shared.add('checked', path);
  }
  shared.everything = seen.opaque.has('project') || seen.opaque.has('library');
  send(shared);
  forget();
}

/**
 * @param {Used} shared
 * @param {import('../channel.cjs').Event[]} more
 */
function send(shared, ...more) {
  const { root, checksTypes } = channel().settings;
  if (isNew('process')) {
    shared.add('files', process.execPath, ...filesInFlags());
    addSurroundings(shared, join(root, 'package.json'));
    // An import of types alone leaves no trace in a script.
    if (checksTypes) shared.add('loaded', ...typedFilesIn(root));
  }
  // The tools copy the environment, so it cannot be told which variables a test reads.
  channel().send({ ...shared.toEvent(), environment: true }, ...more);
}

function forget() {
  scripts.forget(channel().flag('detects-leaks').isSet());
  seen.paths.clear();
  seen.opaque.clear();
}

/** Call in a tool's main process, before it loads its settings. */
function listScripts() {
  scripts.listen();
}

/**
 * Starts to tell functions apart. Under the project's own V8 coverage, files count whole.
 * @param {string} [ownKind] Of all processes of a kind, only the first lists the scripts that it has started with.
 */
function countCalls(ownKind) {
  kind = ownKind;
  const canCount = !process.env.NODE_V8_COVERAGE && !channel().flag('v8-coverage').isSet();
  if (!canCount || !kind || !channel().flag('listed', kind).isSet()) scripts.listen();
  if (canCount) scripts.countCalls();
}

/** @param {string} folder */
function ignore(folder) {
  ignored.add(folder);
}

module.exports = { countCalls, ignore, listScripts, reportFile, reportSuite };
