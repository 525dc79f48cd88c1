// Waits for what the tests have left running, which may still make assertions.

'use strict';

const { channel } = require('./channel.cjs');
const { settings } = require('./runtime.cjs');

// Bound now, before a test can mock them.
const { setTimeout } = globalThis;

const LONGEST_WAIT_MS = 5000;
/** For timers that repeat, which may never end. */
const SHORT_WAIT_MS = 250;

/** @type {Set<NodeJS.Timeout>} Those that repeat, or are due after the longest wait. */
const lasting = new Set();

function watchTimers() {
  for (const name of /** @type {const} */ (['setInterval', 'setTimeout'])) {
    /** @type {any} */ (globalThis)[name] = new Proxy(globalThis[name], {
      apply(start, self, args) {
        const timer = Reflect.apply(start, self, args);
        if (name === 'setInterval' || args[1] > LONGEST_WAIT_MS) lasting.add(timer);
        return timer;
      },
    });
  }
}

/** Ends when Node has nothing left to do. The wait is bounded, as a project's own runner may simply exit. */
async function waitForIdle() {
  const longest = Math.min(LONGEST_WAIT_MS, (settings().timeout ?? Infinity) * 1000);
  channel().send({ event: 'exiting' });
  setTimeout(() => lasting.forEach(timer => timer.unref()), SHORT_WAIT_MS).unref();
  const isIdle = await new Promise(resolve => {
    process.once('beforeExit', () => resolve(true));
    setTimeout(resolve, longest, false).unref();
  });
  if (isIdle) return;
  const text = `the tests left something running, such as a server, and it was ended after ${longest / 1000} s`;
  channel().send({ event: 'note', text });
}

module.exports = { waitForIdle, watchTimers };
