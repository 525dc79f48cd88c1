// Adds the probe to vitest before its command line starts. A flag could only replace the project's own
// reporters.

'use strict';

/** @type {any} */
const Module = require('node:module');
const { realpathSync } = require('node:fs');
const { canLead } = require('../channel.cjs');

const [, script = '', subcommand] = process.argv;

if (canLead() && /\/vitest(\.mjs)?$/.test(script) && !/^(bench|list|init|--version|--clearCache)$/.test(subcommand)) {
  const { runMain } = Module;
  Module.runMain = (/** @type {unknown[]} */ ...args) =>
    require('./main.cjs')(realpathSync(script)).then(() => runMain(...args));
} else if (process.env.VERDIKT_SPARE) {
  // Without the probe, a spare would not wait for its run.
  process.exit(1);
}
