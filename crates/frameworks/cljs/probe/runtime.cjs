// What the probe needs of nbb or of a compiled build, and of the process or the REPL that it is in.
// Also the way to call ClojureScript from here.

'use strict';

/**
 * @typedef {import('./channel.cjs').Event} Event
 * @typedef {() => void} Undo
 * @typedef {{name: string, file?: string, line?: number}} Frame
 *
 * @typedef {object} Namespace
 * @property {string} file
 * @property {number} line
 * @property {string[]} tags
 * @property {Record<string, number[]>} lines The first and last of each definition, where they are needed.
 *
 * @typedef {object} Settings
 * @property {string} root
 * @property {Record<string, Namespace>} namespaces The project's own.
 * @property {string[]} load In order. A build of shadow-cljs has its own list.
 * @property {string[]} folders The roots of the project's sources.
 * @property {string[]} broken Files that do not parse.
 * @property {import('./channel.cjs').Settings['limits']} limits
 * @property {boolean} failFast
 * @property {number | null} timeout Seconds.
 *
 * @typedef {object} Runtime
 * @property {(name: string) => any} resolve The value of a qualified name, if it has one.
 * @property {() => string[]} [start] Loads a whole build, and returns its namespaces with tests.
 * @property {(ns: string, file?: string) => unknown} load May return a promise.
 * @property {(file: string) => Promise<unknown>} [reload] In a REPL. Without it, the runner has the file compiled.
 * @property {(folders: string[]) => void} [addFolders] To the classpath of a REPL.
 * @property {(ns: string) => boolean} isLoaded
 * @property {(ns: string) => void} unload Takes its tests and fixtures away, as its file may have lost some.
 * @property {(ns: string) => any[]} vars
 * @property {(value: unknown) => boolean} isAsync
 * @property {(type: string, method: (report: any) => void) => Undo} onReport
 * @property {(out: (text: string) => void, err: (text: string) => void) => Undo} onPrint
 * @property {(value: unknown) => string} print With bounds on length and depth.
 * @property {(report: any) => {file?: string, line?: number}[]} placesOf Where the assertion may have been written.
 * @property {(thrown: any) => {error: any, frames?: Frame[]} | null} unwrap The project's own error, with its
 *   frames in ClojureScript if they are known.
 *
 * @typedef {object} Host
 * @property {Settings} settings
 * @property {(...events: Event[]) => void} send
 * @property {(event: Event) => void} sendLater With the next that is sent.
 * @property {(question: Event) => boolean[] | Promise<boolean[]>} ask
 * @property {() => Promise<unknown> | undefined} [catchUp] Waits until the runner has what was sent, if it must.
 * @property {(name: unknown) => string | undefined} projectFile The project's own file of this name, which may
 *   start from a source folder.
 * @property {() => Promise<unknown>} nextTurn Of the event loop.
 * @property {() => boolean} isOver
 * @property {() => void} end
 */

const runtime = /** @type {Runtime} */ ({});
const host = /** @type {Host} */ ({});
/** @type {Undo[]} For a REPL, which is to be left as it was. */
const changes = [];

/** @type {Map<string, (...args: any[]) => any>} */
const functions = new Map();

/**
 * Calls a function of cljs.core, or one with a qualified name.
 * @param {string} name
 * @param {unknown[]} args
 */
function cljs(name, ...args) {
  if (!functions.has(name)) functions.set(name, runtime.resolve(name.includes('/') ? name : `cljs.core/${name}`));
  return functions.get(name)?.(...args);
}

/**
 * @param {unknown} map
 * @param {string[]} keys The names of keywords.
 * @returns {any}
 */
function get(map, ...keys) {
  return keys.reduce((inner, key) => cljs('get', inner, cljs('keyword', key)), map);
}

/**
 * The items of a collection, which may be endless.
 * @param {unknown} collection
 * @returns {Generator<any>}
 */
function* items(collection) {
  for (let rest = cljs('seq', collection); rest != null; rest = cljs('next', rest)) yield cljs('first', rest);
}

const settings = () => host.settings;

module.exports = { changes, cljs, get, host, items, runtime, settings };
