// Takes the place of vitest's command line, which could only replace the project's own reporters.

'use strict';

/** @type {any} */
const Module = require('node:module');
const { realpathSync } = require('node:fs');
const { canLead } = require('../channel.cjs');

const script = process.argv[1] ?? '';

if (canLead() && /\/vitest(\.mjs)?$/.test(script)) {
  Module.runMain = () => require('./main.cjs')(realpathSync(script));
}
