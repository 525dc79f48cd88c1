// Sees the files that this process looks at, and when it starts or reaches something that cannot be seen into.

'use strict';

const processes = require('node:child_process');
const fs = require('node:fs');
const Module = require('node:module');
const net = require('node:net');
const { dirname, resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const threads = require('node:worker_threads');

/**
 * @typedef {'project' | 'library' | 'loader' | 'crawler'} Caller
 * @typedef {'read' | 'stat' | 'look' | 'list'} Access
 * @typedef {(args: any[], self: any) => unknown} Listener
 */

const PROBE = dirname(__dirname);
/** These find, read and compile modules, and start the tools' workers. */
const LOADER = new RegExp(
  '^node:internal/(modules|source_map)/|/node_modules/(jest-(runtime|resolve|worker)|@jest/transform|' +
    'source-map-support|tinypool|ts-node|tsx|vite|vite-node)/|/vitest/dist/chunks/(cli-api|coverage)',
);
/** jest's index of all files, whether or not a test uses them. */
const CRAWLER = /\/node_modules\/(jest-haste-map|fb-watchman)\//;
/** The tools' own native code. Any other may read what it likes. */
const TOOL_ADDON = /rolldown|rollup|swc|oxc|unrs|fsevents|lightningcss|parcel/;

/** @type {Record<Access, string[]>} */
const FUNCTIONS = {
  read: ['readFile', 'open', 'openAsBlob', 'copyFile'],
  stat: ['stat', 'lstat', 'readlink'],
  look: ['access', 'exists', 'realpath'],
  list: ['readdir', 'opendir'],
};

const seen = {
  /** @type {Map<string, {path: string, access: Access, by: Caller}>} */
  paths: new Map(),
  /** @type {Set<Caller>} Those who have started a process or a thread, or connected to another's server. */
  opaque: new Set(),
  hasAddon: false,
};

/** @type {Set<string>} The files of libraries that have been read. Once is enough, as they count for all tests. */
const libraries = new Set();

/** @param {string} path */
const isLibrary = path => path.includes('/node_modules/');

/** @param {string} path */
const isProbe = path => path.startsWith(`${PROBE}/`);

/** For whom the running code works: the nearest on the stack that is the project's or a tool's. @returns {Caller} */
function caller() {
  // Each frame costs time, and the first few mostly tell.
  return callerWithin(4) ?? callerWithin(100) ?? 'library';
}

/** @param {number} frames @returns {Caller | undefined} */
function callerWithin(frames) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, sites) => sites;
  Error.stackTraceLimit = frames;
  /** @type {{stack?: NodeJS.CallSite[]}} */
  const trace = {};
  Error.captureStackTrace(trace, tell);
  const sites = trace.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  for (const site of Array.isArray(sites) ? sites : []) {
    const file = site.isAsync() ? '' : (site.getFileName() ?? '').replace('file://', '');
    if (CRAWLER.test(file)) return 'crawler';
    if (LOADER.test(file)) return 'loader';
    if (file.startsWith('/') && !isLibrary(file) && !isProbe(file)) return 'project';
  }
}

/** @type {(listener: Listener, args: any[], self: unknown) => void} */
function tell(listener, args, self) {
  try {
    listener(args, self);
  } catch {
    // The function itself is to reject a bad argument.
    seen.opaque.add('project');
  }
}

/**
 * Shows `listener` each call of a function, which keeps its name and properties.
 * @param {any} owner
 * @param {string} name
 * @param {Listener} listener
 */
function observe(owner, name, listener) {
  if (typeof owner[name] !== 'function') return;
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, args) => (tell(listener, args, self), Reflect.apply(target, self, args)),
    construct: (target, args, made) => (tell(listener, args, undefined), Reflect.construct(target, args, made)),
  });
}

function noteOpaque() {
  seen.opaque.add(caller());
}

/**
 * @param {Access} access
 * @param {any[]} args
 */
function note(access, [given, options]) {
  if (libraries.has(given)) return;
  const isUrl = given?.protocol === 'file:';
  if (!isUrl && typeof given !== 'string' && !Buffer.isBuffer(given)) return;
  if (access === 'read' && /^[wa]x?$/.test(typeof options === 'string' ? options : '')) return;
  if (options?.recursive) return noteOpaque();
  const path = resolve(isUrl ? fileURLToPath(given.href) : String(given));
  if (isProbe(path) || (isLibrary(`${path}/`) && access !== 'read')) return;
  if (isLibrary(path)) libraries.add(path);
  const by = isLibrary(path) ? 'library' : caller();
  if (by !== 'crawler') seen.paths.set(`${access} ${by} ${path}`, { path, access, by });
}

function watchFiles() {
  // graceful-fs has copied the functions, if it was loaded first.
  const copies = Object.keys(require.cache).filter(file => file.endsWith('/graceful-fs/graceful-fs.js'));
  for (const owner of [fs, fs.promises, ...copies.map(file => require(file))]) {
    for (const [access, names] of Object.entries(FUNCTIONS)) {
      const listener = (/** @type {any[]} */ args) => note(/** @type {Access} */ (access), args);
      for (const name of names.flatMap(name => [name, `${name}Sync`])) observe(owner, name, listener);
    }
    for (const name of ['cp', 'cpSync', 'glob', 'globSync']) observe(owner, name, noteOpaque);
  }
  observe(process, 'loadEnvFile', ([path = '.env']) => note('read', [path]));
}

function watchOthers() {
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) observe(processes, name, noteOpaque);
  observe(processes.ChildProcess.prototype, 'spawn', noteOpaque);
  observe(threads, 'Worker', noteOpaque);
  observe(Module, 'register', noteOpaque);
  observe(process, 'dlopen', ([, file]) => (seen.hasAddon ||= !TOOL_ADDON.test(file)));
  observe(process, 'getBuiltinModule', ([name]) => name === 'node:sqlite' && noteOpaque());
  observe(Module, '_load', ([name]) => name === 'node:sqlite' && noteOpaque());

  /** @type {Set<any>} */
  const servers = new Set();
  observe(net.Server.prototype, 'close', (_, server) => servers.delete(server));
  observe(net.Server.prototype, 'listen', (_, server) => servers.add(server));
  observe(net.Socket.prototype, 'connect', args => {
    const [target] = args.flat();
    const port = Number(target?.port ?? target);
    if (![...servers].some(server => server.address()?.port === port)) noteOpaque();
  });
}

function watchSystem() {
  watchFiles();
  watchOthers();
  Module.syncBuiltinESMExports();
}

module.exports = { isLibrary, isProbe, seen, watchSystem };
