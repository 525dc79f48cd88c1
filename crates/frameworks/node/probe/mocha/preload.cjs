// Adds the probe to mocha as it loads: in its command line, in a worker of `--parallel`, or in a program
// that uses it as a library. A flag could only replace the project's own reporter.

'use strict';

/** @type {any} */
const Module = require('node:module');
const { canLead } = require('../channel.cjs');

const isWorker = 'VERDIKT_CHANNEL' in process.env && /\/mocha\/lib\/nodejs\/worker\.c?js$/.test(process.argv[1]);
const load = Module._load;
const seen = new WeakSet();

/**
 * @this {unknown}
 * @param {[string, ...unknown[]]} args
 */
function intercept(...args) {
  const loaded = load.apply(this, args);
  if (!/(^|\/)(mocha|run-helpers)(\.c?js)?$/.test(args[0]) || seen.has(loaded)) return loaded;
  if (loaded?.prototype?.loadFilesAsync) require('./main.cjs').followClass(loaded, isWorker);
  else if (!isWorker && loaded?.runMocha) require('./main.cjs').followCommand(loaded);
  else return loaded;
  seen.add(loaded);
  return loaded;
}

if (canLead() || isWorker) Module._load = intercept;
