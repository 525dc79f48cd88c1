// What a run replaces in a REPL's runtime, on Node or in a browser, until its end.

'use strict';

const record = require('./record.cjs');
const { addUncaught } = require('./run.cjs');
const { changes, runtime } = require('./runtime.cjs');

// Bound now, before a test can mock them.
const { clearTimeout, process, setTimeout } = globalThis;
const scope = /** @type {any} */ (globalThis);

const LONGEST_WAIT_MS = 2000;

function takeOutput() {
  const to = (/** @type {'stdout' | 'stderr'} */ stream) => record.addOutput.bind(null, stream);
  const shown = (/** @type {unknown} */ value) => (typeof value === 'string' ? value : runtime.print(value));
  changes.push(runtime.onPrint(to('stdout'), to('stderr')));
  for (const name of /** @type {const} */ (['log', 'info', 'debug', 'warn', 'error'])) {
    const [before, write] = [console[name], to(name === 'warn' || name === 'error' ? 'stderr' : 'stdout')];
    console[name] = (...values) => write(`${values.map(shown).join(' ')}\n`);
    changes.push(() => (console[name] = before));
  }
}

/** On Node, these would end the user's runtime. */
function takeUncaught() {
  if (process?.versions?.node) {
    for (const name of ['uncaughtException', 'unhandledRejection']) {
      process.on(name, addUncaught);
      changes.push(() => process.off(name, addUncaught));
    }
    // ClojureScript's own REPL evaluates within a domain, which gets what is thrown first.
    const { domain } = /** @type {any} */ (process);
    domain?.on('error', addUncaught);
    changes.push(() => domain?.off('error', addUncaught));
  } else {
    const listener = (/** @type {any} */ event) => addUncaught(event.error ?? event.reason ?? event.message);
    for (const name of ['error', 'unhandledrejection']) {
      scope.addEventListener?.(name, listener);
      changes.push(() => scope.removeEventListener?.(name, listener));
    }
  }
}

/**
 * The runtime never falls idle, so this notes the timers that are set, which may still make assertions.
 * @returns {() => Promise<unknown>} Waits for those so far.
 */
function watchTimers() {
  /** @type {Map<any, number>} */
  const due = new Map();
  /** @param {unknown} timer */
  const note = (timer, ms = 1) => void (ms <= LONGEST_WAIT_MS && due.set(timer, record.now() + +ms));
  // Code that nbb has loaded holds on to `setTimeout` itself, so on Node a replacement would see nothing.
  const hook = process?.getBuiltinModule?.('node:async_hooks').createHook({
    init: (_id, type, _cause, /** @type {any} */ timer) => void (type === 'Timeout' && note(timer, timer._idleTimeout)),
  });
  if (hook) {
    hook.enable();
    changes.push(() => hook.disable());
  } else {
    scope.setTimeout = (/** @type {[() => void, number]} */ ...args) => {
      const timer = setTimeout(...args);
      note(timer, args[1]);
      return timer;
    };
    scope.clearTimeout = (/** @type {any} */ timer) => (due.delete(timer), clearTimeout(timer));
    changes.push(() => Object.assign(scope, { clearTimeout, setTimeout }));
  }
  return async () => {
    const last = [...due].reduce((latest, [timer, time]) => Math.max(latest, timer._destroyed ? 0 : time), 0);
    // A timer may be a little late.
    const left = last + 2 - record.now();
    if (left > 0) await new Promise(resolve => setTimeout(resolve, left));
  };
}

module.exports = { takeOutput, takeUncaught, watchTimers };
