// The pipes to the runner, shared by a framework's main process and its workers. Every call is
// synchronous, so that an event is out before a test can hang or end the process.

'use strict';

// Bound now, before a test can mock them.
const { existsSync, linkSync, openSync, readSync, readdirSync, unlinkSync, writeSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { now } = Date;
const { stringify } = JSON;

/**
 * @typedef {Record<string, unknown>} Event
 *
 * @typedef {object} Settings
 * @property {string} root
 * @property {{text: number, failures: number, causes: number, frames: number}} limits
 * @property {string} preload The part of `NODE_OPTIONS` that loads the probe.
 * @property {boolean} list
 * @property {boolean} whole Every test is to run, so coverage thresholds apply.
 * @property {boolean} resumesWhole A run of every test ended early, and this is the rest of it.
 * @property {boolean} isOwnCommand The exit status must be what it would be without the probe.
 * @property {boolean} isAlone No other run of a tool can be under way.
 * @property {boolean} [picksAll] Every test would be picked, so no reply is waited for.
 * @property {boolean} details Lines and tags are needed, and worth their cost.
 * @property {boolean} failFast
 * @property {number | null} jobs
 * @property {number | null} seed
 * @property {boolean} noCapture What tests print is to come out at once.
 * @property {boolean} interactive A person may stop a test in a debugger.
 * @property {boolean} [records] What each test file uses is to be reported.
 * @property {boolean} [checksTypes] A type error may fail a file as it loads.
 *
 * @typedef {object} Address
 * @property {string} events
 * @property {string} replies
 * @property {number} leader The id of the process that opened the channel. A script may start several.
 * @property {Settings} [settings]
 * @property {boolean} [isShared] Another process or thread may write at the same time.
 * @property {boolean} [isPlain] Only the framework's default reporter is listening.
 */

/** A worker that holds the lock for this long has been killed. */
const STALE_LOCK_MS = 10_000;
const IN_FLIGHT = 'in-flight';

class Channel {
  /** @type {Event[]} Sent with the next write. */
  unsent = [];

  /** @param {Address} address */
  constructor(address) {
    const { events, replies, settings, isShared = true } = address;
    this.address = address;
    this.isShared = isShared;
    this.folder = dirname(events);
    this.lock = join(this.folder, 'lock');
    this.events = openSync(events, 'a');
    this.replies = openSync(replies, 'r');
    /** @type {Settings} */
    this.settings = settings ?? JSON.parse(this.#readLine());
  }

  /** @param {Event[]} events */
  send(...events) {
    if (this.isShared) this.#exclusively(() => this.#write(events));
    else this.#write(events);
  }

  /** @param {Event} question */
  ask(question) {
    return Array.from(this.askForText(question), pick => pick === '1');
  }

  /** @param {Event} question */
  askForText(question) {
    return this.#exclusively(() => {
      this.#write([question]);
      if (!this.settings.picksAll) return this.#readLine();
      return '1'.repeat(/** @type {unknown[]} */ (question.tests ?? question.names).length);
    });
  }

  /**
   * The items whose files may hold a selected test.
   * @template T
   * @param {T[]} items
   * @param {(item: T) => string} fileOf
   */
  wanted(items, fileOf) {
    const picks = this.ask({ event: 'namespaces', names: items.map(fileOf) });
    return items.filter((_, at) => picks[at]);
  }

  /**
   * A yes or no that all processes of this run share. It is kept as a file.
   * @param {string} kind
   */
  flag(kind, subject = '') {
    const path = join(this.folder, `${this.address.leader}-${kind}-${digest(subject)}`);
    return {
      path,
      isSet: () => existsSync(path),
      set: () => this.#create(path),
      clear: () => attempt(() => unlinkSync(path)),
    };
  }

  /** Set while a file's tests run, and so left set by a crash. @param {string} file */
  inFlight(file) {
    return this.flag(IN_FLIGHT, file);
  }

  hasCrashed() {
    return readdirSync(this.folder).some(name => name.startsWith(`${this.address.leader}-${IN_FLIGHT}`));
  }

  /** Lets the processes that start from now on join the channel. @param {Partial<Address>} [more] */
  shareWithChildren(more) {
    process.env.VERDIKT_CHANNEL = stringify({ ...this.address, settings: this.settings, ...more });
  }

  /** Keeps the children of this process from loading the probe. */
  hidePreload() {
    const rest = process.env.NODE_OPTIONS?.replaceAll(this.settings.preload, '').trim();
    if (rest) process.env.NODE_OPTIONS = rest;
    else delete process.env.NODE_OPTIONS;
  }

  /**
   * @template T
   * @param {() => T} work
   */
  #exclusively(work) {
    if (!this.isShared) return work();
    for (const since = now(); !this.#create(this.lock) && now() - since < STALE_LOCK_MS;) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
    }
    try {
      return work();
    } finally {
      attempt(() => unlinkSync(this.lock));
    }
  }

  /** Whether the path was free. A link is the cheapest thing to make atomically. @param {string} path */
  #create(path) {
    return attempt(() => linkSync(this.address.events, path));
  }

  /** @param {Event[]} events */
  #write(events) {
    let lines = '';
    for (const event of this.unsent) lines += `${encode(event, this.settings.limits.text)}\n`;
    for (const event of events) lines += `${encode(event, this.settings.limits.text)}\n`;
    this.unsent.length = 0;
    // JSON escapes a surrogate only if it is alone, and the runner takes nothing but Unicode.
    if (lines.includes('\\ud')) lines = lines.replace(/\\(?:\\|(ud[89a-f]..))/g, (all, lone) => (lone ? '\ufffd' : all));
    let at = writeSync(this.events, lines);
    while (at < Buffer.byteLength(lines)) at += writeSync(this.events, Buffer.from(lines), at);
  }

  #readLine() {
    const chunks = [];
    while (chunks.at(-1)?.at(-1) !== 10) {
      const chunk = Buffer.allocUnsafe(4000);
      const count = readSync(this.replies, chunk);
      if (count === 0) throw new Error('verdikt has gone');
      chunks.push(chunk.subarray(0, count));
    }
    return Buffer.concat(chunks).toString().trimEnd();
  }
}

/**
 * The event as JSON. Huge texts lose their middle here already, as the line could be too long to send.
 * @param {Event} event
 * @param {number} most
 */
function encode(event, most) {
  const line = stringify(event);
  if (line.length <= most) return line;
  const shorten = (/** @type {string} */ text) =>
    `${text.slice(0, most / 2)}\n[… ${text.length - most} characters omitted …]\n${text.slice(-most / 2)}`;
  return stringify(event, (_, value) => (typeof value === 'string' && value.length > most ? shorten(value) : value));
}

/** @param {() => void} action */
function attempt(action) {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

/** FNV-1a, since loading `node:crypto` would slow the start of every worker. @param {string} text */
function digest(text) {
  const step = (/** @type {bigint} */ hash, /** @type {number} */ byte) =>
    BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return Buffer.from(text).reduce(step, 0xcbf29ce484222325n).toString(36);
}

/** @type {Channel | undefined} */
let current;

/** The channel that the main process has opened. */
function channel() {
  return (current ??= new Channel(JSON.parse(process.env.VERDIKT_CHANNEL ?? '')));
}

/**
 * Opens the channel in the framework's main process, and says `done` when that exits.
 * @param {() => boolean} isComplete
 * @param {Settings} [settings] Without them, the greeting is read, which only one process can do.
 */
function lead(isComplete, settings) {
  const { VERDIKT_EVENTS: events = '', VERDIKT_REPLIES: replies = '' } = process.env;
  // A script can test for this file.
  attempt(() => linkSync(events, `${events}-led`));
  const opened = (current = new Channel({ events, replies, settings, leader: process.pid }));
  for (const name of ['EVENTS', 'REPLIES', 'PRELOAD', 'SETTINGS']) delete process.env[`VERDIKT_${name}`];
  opened.shareWithChildren();
  afterExitListeners(() => {
    const [resume, stopped] = [opened.hasCrashed(), opened.flag('stop').isSet()];
    if (settings && Number(process.exitCode) > 0) opened.unsent.push({ event: 'tool-failed' });
    if (resume || isComplete()) opened.send({ event: 'done', resume, stopped });
  });
  return opened;
}

/** Tools set their exit status in listeners that they add late. @param {() => void} action */
function afterExitListeners(action) {
  /** @type {any} */
  const patched = process;
  const { emit, reallyExit } = patched;
  let isDue = true;
  const once = () => {
    if (isDue) action();
    isDue = false;
  };
  patched.emit = function (/** @type {unknown[]} */ ...args) {
    const result = emit.apply(this, args);
    if (args[0] === 'exit') once();
    return result;
  };
  // A listener may itself call `process.exit`.
  patched.reallyExit = function (/** @type {unknown} */ code) {
    once();
    return reallyExit.call(this, code);
  };
}

/** Whether no process above this one has opened the channel. */
function canLead() {
  return 'VERDIKT_EVENTS' in process.env;
}

module.exports = { afterExitListeners, canLead, channel, lead };
