// One run in a REPL's runtime. Its messages wait until the runner polls for them, and all that it
// has changed there is undone at its end.

'use strict';

const { loadError } = require('./failure.cjs');
const globals = require('./globals.cjs');
const { takeOutput, takeUncaught, watchTimers } = require('./hooks.cjs');
const record = require('./record.cjs');
const { stopWaiting } = require('./run.cjs');
const { changes, cljs, get, host, runtime } = require('./runtime.cjs');
const { runPicked, testsIn } = require('./suite.cjs');

/**
 * @typedef {import('./runtime.cjs').Event} Event
 * @typedef {{ns: string, path: string, digest: string, due: boolean}} File
 *
 * @typedef {object} LiveSettings
 * @property {{files: File[], steps: {ns: string, due: string[]}[]}} loading
 * @property {Record<string, Event>} failures By namespace, for the files that the runner could not have compiled.
 * @property {boolean} isTimed The runner must know of each test before it starts.
 */

// Bound now, before a test can mock them.
const { MessageChannel, clearInterval, setImmediate, setInterval } = globalThis;

/** A runner that has not polled for this many seconds was killed. */
const ABANDONED = 30;

/** A browser slows the timers of a hidden page, but not its messages. */
function nextTurn() {
  return new Promise(resolve => {
    if (setImmediate) return void setImmediate(resolve);
    const { port1, port2 } = /** @type {any} */ (new MessageChannel());
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/**
 * As far as the probe's call of the project. Only a frame that the runtime has mapped to its source has a line.
 * @param {any} error
 */
function framesOf(error) {
  const lines = String(error?.stack ?? '').replace(error?.message, '').split('\n');
  const end = lines.findIndex(line => line.includes('verdikt-probe/'));
  return lines.slice(0, end < 0 ? undefined : end).flatMap(text => {
    const [, name, path, line] = /^(?:\s+at (?:new )?|(?=.*@))([^\s@]*).*?([^\s(@]*):(\d+):\d+\)?$/.exec(text) ?? [];
    const file = host.projectFile(path);
    const own = cljs('demunge', name?.replace(/\.cljs\$core\$IFn.*/, '') ?? '');
    return line ? [{ name: own, file: file ?? path.split('/').at(-1), line: file ? Number(line) : undefined }] : [];
  });
}

/** @param {import('./runtime.cjs').Runtime} [nbb] */
function use(nbb) {
  /** @param {unknown} report */
  function placesOf(report) {
    const [file, line] = [get(report, 'file'), get(report, 'line')];
    const known = nbb ? nbb.placesOf(report) : [{ file, line }];
    // What the user has evaluated may have a line and no file.
    const isPlaced = known.some(place => host.projectFile(place.file));
    const { test } = record.current();
    return isPlaced || line < Number(test?.line) ? known : [{ file: test?.file, line }];
  }
  const compiled = { ...globals, unwrap: (/** @type {unknown} */ error) => ({ error, frames: framesOf(error) }) };
  Object.assign(runtime, nbb ?? compiled, { placesOf });
}

/**
 * Returns the tests of the selected namespaces that are fit to run.
 * @param {LiveSettings} settings
 * @param {Map<string, string>} digests
 */
async function loadDue({ loading: { files, steps }, failures }, digests) {
  const absent = files.filter(file => !runtime.isLoaded(file.ns));
  const [found, waiting] = [new Map(), new Map(files.map(file => [file.ns, file]))];
  /** @param {File} file */
  async function load({ ns, path }) {
    if (!runtime.reload) return;
    runtime.unload(ns);
    await runtime.reload(path).catch(thrown => (failures[ns] = loadError(ns, thrown)));
  }
  files.filter(file => file.due).forEach(file => digests.set(file.ns, ''));
  for (const { ns, due } of steps) {
    host.send({ event: 'loading', ns });
    for (const file of due.flatMap(name => waiting.get(name) ?? [])) {
      if (due.some(name => Object.hasOwn(failures, name)) && runtime.reload) break;
      waiting.delete(file.ns);
      await load(file);
    }
    const failed = due.find(name => Object.hasOwn(failures, name));
    if (failed) host.send({ ...failures[failed], ns });
    else found.set(ns, testsIn(ns));
    if (!failed) due.forEach(name => digests.set(name, files.find(file => file.ns === name)?.digest ?? ''));
  }
  // After a failure, one that was required for the first time may be half loaded.
  const isDoubtful = (/** @type {File} */ file) => found.size < steps.length && absent.includes(file);
  files.filter(file => !file.due).forEach(file => digests.set(file.ns, isDoubtful(file) ? '' : file.digest));
  return found;
}

/**
 * @param {LiveSettings & import('./runtime.cjs').Settings} settings
 * @param {Map<string, string>} digests
 */
function start(settings, digests) {
  /** @type {string[]} */
  const messages = [];
  /** @type {{count: number, isQuestion: boolean, resume: (reply: string) => void} | undefined} */
  let waiting;
  let [isOver, isDone, unpolledSeconds, polledAt] = [false, false, 0, record.now()];

  /** @param {Event[]} events */
  function send(...events) {
    // The tests of a namespace may all run between two polls, and must not be timed as one.
    const encode = (/** @type {Event} */ event) => JSON.stringify({ ...event, timed: undefined }, wellFormed);
    if (!isOver) messages.push(...events.map(encode));
  }
  /** @returns {Promise<string>} */
  const delivery = (isQuestion = false) =>
    new Promise(resume => (waiting = { count: messages.length, isQuestion, resume }));
  async function stop() {
    if (isOver) return;
    isOver = true;
    // The fixtures get a turn in which to tear down.
    waiting?.resume('');
    stopWaiting();
    await nextTurn();
    changes.reverse().forEach(undo => undo());
    isDone = true;
  }
  Object.assign(
    host,
    /** @satisfies {import('./runtime.cjs').Host} */ ({
      settings,
      send,
      sendLater: send,
      ask: async question => (send(question), Array.from(await delivery(true), pick => pick === '1')),
      catchUp: () => (settings.isTimed && !isOver ? delivery() : undefined),
      projectFile: name => settings.loading.files.find(({ path }) => `/${path}`.endsWith(`/${name}`))?.path,
      nextTurn,
      isOver: () => isOver,
      end: stop,
    }),
  );

  async function run() {
    const watchdog = setInterval(() => ++unpolledSeconds > ABANDONED && stop(), 1000);
    changes.push(() => clearInterval(watchdog), () => cljs('cljs.test/clear-env!'));
    // The evaluation that began this may have bound what is to be replaced.
    await nextTurn();
    if (isOver) return;
    takeOutput();
    takeUncaught();
    runtime.addFolders?.(settings.folders);
    const found = await loadDue(settings, digests);
    if (isOver) return;
    const waitForTimers = watchTimers();
    if ((await runPicked(found)) && !isOver) await waitForTimers();
    record.finish(false);
  }
  run().catch(record.crash);

  return {
    stop,
    isDone: () => isDone,
    isForgotten: () => record.msSince(polledAt) > ABANDONED * 1000,
    /**
     * An answer may be lost, so a message is repeated until the runner has counted it.
     * @param {number} received
     * @param {string | null} reply
     */
    poll(received, reply) {
      [unpolledSeconds, polledAt] = [0, record.now()];
      if (waiting && received >= waiting.count && (!waiting.isQuestion || reply != null)) {
        const { resume } = waiting;
        waiting = undefined;
        nextTurn().then(() => resume(reply ?? ''));
      }
      const state = waiting ? (waiting.isQuestion ? 'asking' : 'ready') : 'running';
      return [isDone ? 'done' : state, ...messages.slice(received)].join('\n');
    },
  };
}

/**
 * The runner takes nothing but Unicode, and no line of any length.
 * @param {string} _
 * @param {unknown} value
 */
function wellFormed(_, value) {
  const most = host.settings.limits.text * 4;
  if (typeof value !== 'string') return value;
  const text = value.length > most ? `${value.slice(0, most / 2)}\n[…]\n${value.slice(-most / 2)}` : value;
  return text.replace(/\p{Surrogate}/gu, '\ufffd');
}

module.exports = { runtime, start, use };
