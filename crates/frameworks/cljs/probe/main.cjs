// Runs the probe in a Node process of its own.

'use strict';

const { existsSync } = require('node:fs');
const { resolve } = require('node:path');
const { StringDecoder } = require('node:string_decoder');
const { lead } = require('./channel.cjs');
const { loadError } = require('./failure.cjs');
const { waitForIdle, watchTimers } = require('./late.cjs');
const record = require('./record.cjs');
const { abandon, addUncaught, isStopped } = require('./run.cjs');
const { host, runtime, settings } = require('./runtime.cjs');
const { runPicked, testsIn } = require('./suite.cjs');

// Bound now, before a test can mock them.
const { setImmediate } = globalThis;
const exit = process.exit.bind(process);

/** @param {unknown} name */
function projectFile(name) {
  if (typeof name !== 'string') return undefined;
  const { root, folders } = settings();
  const file = [...folders, root].map(folder => resolve(folder, name)).find(existsSync);
  const isOwn = file?.startsWith(`${root}/`) && !/\/(node_modules|\.nbb|\.shadow-cljs)\//.test(file.slice(root.length));
  return isOwn ? file : undefined;
}

function takeOutput() {
  for (const stream of /** @type {const} */ (['stdout', 'stderr'])) {
    const decoder = new StringDecoder();
    process[stream].write = (/** @type {string | Uint8Array} */ chunk, /** @type {any[]} */ ...rest) => {
      record.addOutput(stream, decoder.write(chunk));
      if (typeof rest.at(-1) === 'function') process.nextTick(rest.at(-1));
      return true;
    };
  }
}

/**
 * Takes charge of what would end the process, unless the project has a handler of its own.
 * @returns {() => void} Call it when no test is left to wait for.
 */
function guard() {
  const onIdle = () => abandon('never called `done`');
  process.on('beforeExit', onIdle);
  for (const event of /** @type {const} */ (['uncaughtException', 'unhandledRejection'])) {
    process.on(event, (/** @type {unknown} */ thrown) => process.listenerCount(event) > 1 || addUncaught(thrown));
  }
  return () => void process.off('beforeExit', onIdle);
}

/** @param {import('./runtime.cjs').Runtime} given */
async function main(given) {
  const channel = lead(() => false);
  channel.isShared = false;
  delete process.env.VERDIKT_CHANNEL;
  Object.assign(runtime, given);
  Object.assign(
    host,
    /** @satisfies {import('./runtime.cjs').Host} */ ({
      settings: /** @type {any} */ (channel.settings),
      send: (...events) => channel.send(...events),
      sendLater: event => void channel.unsent.push(event),
      ask: question => channel.ask(question),
      projectFile,
      nextTurn: () => new Promise(setImmediate),
      isOver: () => false,
      // Whatever handles the tests have left open.
      end: () => exit(0),
    }),
  );
  Error.stackTraceLimit = settings().limits.frames;
  takeOutput();
  const stopExpectingDone = guard();
  watchTimers();

  /** @type {string | undefined} */
  let loading;
  /** @type {Map<string, import('./run.cjs').Runnable[]>} */
  const found = new Map();
  try {
    for (const ns of runtime.start ? channel.wanted(runtime.start(), String) : settings().load) {
      channel.send({ event: 'loading', ns: (loading = ns) });
      await runtime.load(ns, settings().namespaces[ns]?.file);
      found.set(ns, testsIn(ns));
    }
  } catch (thrown) {
    // What is half loaded would pass for loaded, so the rest get a fresh process.
    record.finish(loading !== undefined, loadError(loading, thrown));
  }

  // The runner of shadow-cljs ends its process with the last test.
  if ((await runPicked(found)) && !isStopped() && !runtime.start) {
    stopExpectingDone();
    await waitForIdle();
  }
  record.finish(false);
}

/** @param {import('./runtime.cjs').Runtime} given */
module.exports = given => void main(given).catch(record.crash);
