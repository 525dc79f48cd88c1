// Follows node:test in the process of `node --test` and in each of its children.
//
// Its reporters hear of a test too late to tell which one hangs or exits, and its filters cannot
// name one test. So this takes the class of the first test that is made, and wraps its methods.

'use strict';

const { createHook } = require('node:async_hooks');
const { afterExitListeners, canLead, channel } = require('../channel.cjs');

const isChild = !canLead() && 'VERDIKT_CHANNEL' in process.env && 'NODE_TEST_CONTEXT' in process.env;
let isComplete = false;

/** @param {object} test */
function follow(test) {
  let prototype = test;
  while (!Object.hasOwn(prototype, 'createSubtest')) prototype = Object.getPrototypeOf(prototype);
  if (canLead()) require('../run.cjs').leadRun(() => isComplete);
  const { FLAGS, wrap } = require('./wrap.cjs');
  // Without isolation, or without --test, the tests too run in the main process.
  const hasChildren = process.execArgv.includes('--test') && !/isolation|config-file/.test(FLAGS);
  if (isChild || !hasChildren) require('./tests.cjs').follow(prototype, test, isChild ? process.argv[1] : undefined);
  if (isChild) return;
  if (/global-setup|config-file/.test(FLAGS)) require('../run.cjs').reportUnseen();
  require('./files.cjs').follow(prototype);
  wrap(prototype, 'postRun', test => void (isComplete ||= test.parent === null));
}

/** These run no tests, and a hook would slow each of their promises. */
const OTHER_PROGRAMS = /\/(npm|npx|pnpm|yarn|tsc|eslint|jest|vitest|mocha)(-cli)?(\.[cm]?js)?$/;

if (isChild || (canLead() && !OTHER_PROGRAMS.test(process.argv[1]))) {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'Test' || !('createSubtest' in resource)) return;
      hook.disable();
      follow(resource);
    },
  }).enable();
  if (isChild) {
    channel().hidePreload();
    // A worker thread of a test would otherwise take itself for a test file.
    delete process.env.VERDIKT_CHANNEL;
    if (channel().settings.records) {
      const { countCalls, reportFile } = require('../used/record.cjs');
      countCalls();
      afterExitListeners(() => reportFile(process.argv[1]));
    }
  }
}
