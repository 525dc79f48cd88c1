// Asks V8 which scripts it has compiled, and which of their functions were entered.

'use strict';

const { Session } = require('node:inspector');
const { isAbsolute } = require('node:path');
const { fileURLToPath } = require('node:url');

/**
 * @typedef {import('node:inspector').Profiler.FunctionCoverage} Coverage
 *
 * @typedef {object} Script
 * @property {string} id
 * @property {string} file
 * @property {string} hash Of its text. Empty if only its coverage has told of it.
 * @property {number} length
 * @property {boolean} isEarly It had begun to run before its calls could be counted.
 * @property {boolean} isRenamed A `sourceURL` comment gives it another name, which is all that coverage tells.
 * @property {boolean} isInMainContext
 * @property {boolean} isCounted Its calls were counted from its start, and it is the file's own text.
 * @property {number} startColumn
 * @property {string} [sourceMapURL]
 * @property {Coverage[]} entered
 */

/** How far the heap may grow before the scripts that counting keeps alive are let go. */
const MOST_KEPT_BYTES = 100 << 20;

/** vite asks for a file in other forms by a query, as in `?raw`. @param {string} name */
const fileAndQuery = name => (name.startsWith('file:///') ? fileURLToPath(name.replace(/%2f/gi, '/')) : name).split('?');

class Scripts {
  #session = new Session();
  /** @type {Map<string, Script>} */
  #scripts = new Map();
  /** @type {Set<string>} V8 tells of a function only once, so a script that it uses again cannot be counted. */
  #ids = new Set();
  #isCounting = false;
  #isListening = false;
  #isCatchingUp = false;
  #heapAtStart = 0;

  constructor() {
    this.#session.connect();
    this.#session.on('Debugger.scriptParsed', ({ params }) => this.#add(params));
  }

  /**
   * Has the debugger tell of every script, those that there are already included. It hashes each, which is slow.
   * Without it, coverage tells of those that run from `countCalls` on.
   */
  listen() {
    if (this.#isListening) return;
    this.#isListening = this.#isCatchingUp = true;
    this.#post('Debugger.enable');
    this.#isCatchingUp = false;
    this.#post('Debugger.setSkipAllPauses', { skip: true });
  }

  /** V8 has one set of counters, so this would spoil any coverage that the project takes from it. */
  countCalls() {
    if (this.#isCounting) return;
    this.#isCounting = true;
    this.#post('Profiler.enable');
    // Without counts, V8 still optimises.
    this.#post('Profiler.startPreciseCoverage', { callCount: false, detailed: false });
    this.#heapAtStart = process.memoryUsage().heapUsed;
  }

  /** @returns {Script[]} All since the last `forget`. */
  all() {
    if (!this.#isCounting) this.listen();
    const covered = this.#isCounting ? this.#post('Profiler.takePreciseCoverage').result : [];
    for (const { scriptId, url, functions } of covered) {
      if (!this.#isListening && !this.#scripts.has(scriptId)) this.#addCovered(scriptId, url, functions[0]);
      const entered = functions.filter((/** @type {Coverage} */ one) => one.ranges[0].count > 0);
      this.#scripts.get(scriptId)?.entered.push(...entered);
    }
    // A `sourceURL` comment hides a script's file from coverage.
    if (covered.some((/** @type {any} */ { url }) => !/^(\/|file:|node:|$)/.test(url))) this.listen();
    return [...this.#scripts.values()];
  }

  /**
   * Counting keeps every script alive, and with it the context of each test file. To stop and start it lets them go,
   * but walks the whole heap twice.
   * @param {boolean} mustLetGo
   */
  forget(mustLetGo) {
    this.#scripts.clear();
    if (!this.#isCounting) return;
    if (!mustLetGo && process.memoryUsage().heapUsed < this.#heapAtStart + MOST_KEPT_BYTES) return;
    this.#post('Profiler.stopPreciseCoverage');
    this.#isCounting = false;
    this.countCalls();
  }

  /** The text as V8 got it, or none if it is gone. The script then has its map too. @param {Script} script */
  sourceOf({ id }) {
    this.listen();
    return String(this.#post('Debugger.getScriptSource', { scriptId: id })?.scriptSource ?? '');
  }

  /** @type {(scriptId: string, url: string, first: Coverage) => void} */
  #addCovered = (scriptId, url, { functionName, ranges: [{ startOffset, endOffset, count }] }) => {
    const hasRunWhole = functionName === '' && startOffset === 0 && count > 0;
    this.#add({ scriptId, url, hash: '', length: endOffset }, hasRunWhole);
  };

  /** @param {any} parsed */
  #add(parsed, isNew = !this.#isCatchingUp) {
    const { scriptId: id, hash, length, url, embedderName, startColumn, sourceMapURL } = parsed;
    const known = this.#isCatchingUp && this.#scripts.get(id);
    if (known) return void Object.assign(known, { startColumn, sourceMapURL });
    const [file, query] = fileAndQuery(embedderName || url);
    if (!isAbsolute(file)) return;
    const isCounted = this.#isCounting && isNew && query === undefined && !this.#ids.has(id);
    this.#ids.add(id);
    const isRenamed = parsed.hasSourceURL === true && fileAndQuery(url)[0] !== file;
    const isInMainContext = parsed.executionContextAuxData?.isDefault === true;
    const facts = { isCounted, isEarly: !isNew, isRenamed, isInMainContext };
    this.#scripts.set(id, { id, file, hash, length, startColumn, sourceMapURL, entered: [], ...facts });
  }

  /**
   * A session with its own thread answers at once.
   * @param {string} method
   * @param {object} [parameters]
   * @returns {any}
   */
  #post(method, parameters) {
    let answer;
    this.#session.post(method, parameters, (_, result) => (answer = result));
    return answer;
  }
}

module.exports = { Scripts };
