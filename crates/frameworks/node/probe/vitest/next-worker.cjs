// vitest 4 and later start a new process for each file, and only once it is that file's turn. Starting
// the next one early puts its start-up on the core that vitest leaves idle.

'use strict';

/** @type {any} */
const processes = require('node:child_process');
const { syncBuiltinESMExports } = require('node:module');

/**
 * Keeps one worker started ahead, until the returned function is called.
 * @param {number} files How many workers may be needed.
 */
function prestartWorkers(files) {
  const { fork } = processes;
  /** @type {{launch: string, worker: import('node:child_process').ChildProcess} | undefined} */
  let next;
  const discard = () => next?.worker.kill('SIGKILL');
  processes.fork = (/** @type {any[]} */ ...args) => {
    if (!String(args[0]).endsWith('/vitest/dist/workers/forks.js') || startsWithEffects(args[2])) return fork(...args);
    const launch = JSON.stringify(args);
    const ready = next?.launch === launch && next.worker.connected && next.worker;
    if (!ready) discard();
    const worker = ready || fork(...args);
    next = --files > 0 ? { launch, worker: fork(...args).on('error', () => {}) } : undefined;
    return worker;
  };
  syncBuiltinESMExports();
  return () => {
    discard();
    processes.fork = fork;
    syncBuiltinESMExports();
  };
}

/**
 * Whether a worker's start runs the project's own code, or takes a debugger's port.
 * @param {{execArgv: string[], env: NodeJS.ProcessEnv}} options
 */
function startsWithEffects({ execArgv, env }) {
  const isVitests = (/** @type {number} */ at) => execArgv[at + 1]?.includes('/node_modules/vitest/');
  const flags = [...execArgv.filter((_, at) => !isVitests(at)), ...(env.NODE_OPTIONS ?? '').split(' ')];
  return flags.some(flag => /^(-r$|--(require|import|(experimental-)?loader|env-file|inspect))/.test(flag));
}

module.exports = { prestartWorkers };
