// What a tool's main process reports about the run as a whole.

'use strict';

const { channel, lead } = require('./channel.cjs');

/** The most that `setTimeout` takes. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** Opens the channel in a tool's main process. @param {() => boolean} isComplete */
function leadRun(isComplete) {
  return lead(isComplete, JSON.parse(process.env.VERDIKT_SETTINGS ?? ''));
}

/** Reports missed thresholds, unless a run that stopped early is the reason. @param {string} message */
function reportCoverage(message) {
  if (channel().flag('stop').isSet()) return;
  const assertions = [{ type: 'fail', message }];
  channel().send({ event: 'test-end', ns: '(suite)', var: '(coverage)', outcome: 'failed', assertions });
}

/** Whether to check the coverage thresholds that the project has. */
function checksCoverage() {
  const { whole, resumesWhole } = channel().settings;
  // A retry may yet mend the test that was at fault.
  if (resumesWhole) reportCoverage('the thresholds could not be checked, as the test process had to be restarted');
  return whole;
}

/** Asks for retries to run the whole suite. A failed test would hide the failure of a global teardown. */
function reportTeardown() {
  channel().send({ event: 'unchecked' });
}

/** @param {string} tool */
function reportNoFiles(tool) {
  channel().send({ event: 'suite-error', message: `${tool} found no test files, which fails the test script` });
}

/** In a run that records: the recorder, which starts at the first call. */
function recorder() {
  return channel().settings.records ? require('./used/record.cjs') : undefined;
}

/** Tests run where the recorder cannot follow. @param {string} [ns] Their file, or else the whole suite. */
function reportUnseen(ns) {
  if (channel().settings.records) channel().send({ event: 'used', ns, everything: true });
}

module.exports = {
  LONGEST_TIMEOUT,
  checksCoverage,
  leadRun,
  recorder,
  reportCoverage,
  reportNoFiles,
  reportTeardown,
  reportUnseen,
};
