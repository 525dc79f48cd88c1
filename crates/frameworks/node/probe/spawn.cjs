// Keeps the probe in `NODE_OPTIONS` on the way to the tool. A script, an `.npmrc` or `cross-env` may set
// that variable anew.

'use strict';

const { VERDIKT_PRELOAD: preload } = process.env;

/** Quoted text is matched only to be passed over. `keep_preload` in command.rs does the same. */
const ASSIGNMENTS = /"(?:\\.|[^"\\])*"|'[^']*'|\bNODE_OPTIONS=/g;

/** @param {{args?: string[], envPairs?: string[]}} options */
function keepPreload({ args = [], envPairs = [] }) {
  // The tool takes this away from its own children.
  if (!envPairs.includes(`VERDIKT_PRELOAD=${preload}`)) return;
  const at = envPairs.findIndex(pair => pair.startsWith('NODE_OPTIONS='));
  const given = envPairs[at]?.slice('NODE_OPTIONS='.length) ?? '';
  if (!given.includes(String(preload))) envPairs[at < 0 ? envPairs.length : at] = `NODE_OPTIONS=${preload} ${given}`;
  if (!/sh$/.test(args[0]) || args[1] !== '-c') return;
  const keep = (/** @type {string} */ found) => (found.endsWith('=') ? `${found}"$VERDIKT_PRELOAD "` : found);
  args.push(String(args.pop()).replace(ASSIGNMENTS, keep));
}

if (preload) {
  /** @type {any} */
  const prototype = require('node:child_process').ChildProcess.prototype;
  const { spawn } = prototype;
  prototype.spawn = function (/** @type {any} */ options) {
    keepPreload(options);
    return spawn.call(this, options);
  };
}
