// In `node --test` itself: starts only the wanted files, and explains those that could not report.

'use strict';

const { resolve } = require('node:path');
const { channel } = require('../channel.cjs');
const { checksCoverage, reportCoverage } = require('../run.cjs');
const { FLAGS, isFile, skip, wrap } = require('./wrap.cjs');

/** Needed only for a file that could not report. */
const reporting = () => require('../test-file.cjs');

const MAX_STDERR = 64 * 1024;

/** @param {any} prototype */
function follow(prototype) {
  /** @type {Map<any, string>} What each running file has written to stderr. */
  const stderr = new Map();

  // `NODE_OPTIONS` cannot hold `--test-concurrency`.
  wrap(prototype, 'start', test => {
    if (isFile(test)) test.parent.concurrency = channel().settings.jobs ?? test.parent.concurrency;
  });

  wrap(prototype, 'run', test => {
    if (!isFile(test)) return;
    const isWanted = channel().wanted([resolve(test.name)], String).length > 0;
    if (!isWanted || channel().flag('stop').isSet()) return skip(test);
    stderr.set(test, '');
    channel().isShared = test.parent.concurrency > 1 || !channel().settings.isAlone;
    const isPlain = process.execArgv.includes('--test') && !/--test-reporter|config-file/.test(FLAGS);
    if (isPlain && !Object.hasOwn(test.reporter, 'push')) hidePasses(test.reporter);
    channel().shareWithChildren({ isShared: channel().isShared, isPlain });
    wrap(test, 'addToReport', (_, { type, data }) => {
      if (type === 'test:stderr') stderr.set(test, (stderr.get(test) + data.message).slice(-MAX_STDERR));
    });
  });

  wrap(prototype, 'postRun', test => void (test.parent === null && !test.hookType && followCoverage(test)));

  wrap(prototype, 'addReadySubtest', (_, test) => {
    const printed = stderr.get(test);
    if (printed === undefined) return;
    stderr.delete(test);
    const ns = resolve(test.name);
    const hasTests = channel().flag('has-tests', ns).isSet();
    if (test.error) {
      const isExplained = channel().flag('has-failures', ns).isSet() || channel().inFlight(ns).isSet();
      const error = uncaught(printed, test.error);
      if (!isExplained) channel().send(reporting().errorsModule().suiteError(ns, error, hasTests ? 'other' : 'load'));
    } else if (!hasTests) {
      // Node counts a file without tests as one test, since it may be a script of assertions.
      const file = new (reporting().TestFile)(ns);
      file.offer([test], () => ({ var: '(file)' }));
      file.end(test, { ms: test.duration() });
      file.close();
    }
  });
}

/** Node 22 and later have thresholds, which they check at the end of the root test. @param {any} root */
function followCoverage({ config, reporter }) {
  const keys = ['lineCoverage', 'branchCoverage', 'functionCoverage'];
  if (!config?.coverage || !keys.some(key => config[key])) return;
  if (!checksCoverage()) return keys.forEach(key => (config[key] = 0));
  wrap(reporter, 'diagnostic', (_, _nesting, _place, message) => {
    const [, missed] = /^Error: (.* coverage does not meet .*)/.exec(message) ?? [];
    if (missed) reportCoverage(missed);
  });
}

/** Keeps passes from the default reporter, as they would bury a failure in the raw output. @param {any} stream */
function hidePasses(stream) {
  const { push } = stream;
  stream.push = (/** @type {any} */ message) => /^test:(start|pass)$/.test(message?.type) || push.call(stream, message);
}

/**
 * The error that Node printed as the child died.
 * @param {string} printed
 * @param {any} failure
 */
function uncaught(printed, failure) {
  const [, name, message] = /^(\w*(?:Error|Exception)(?: \[\w+\])?): (.*(?:\n(?! +at ).*)*)/m.exec(printed) ?? [];
  if (name) return { name, message, stack: printed };
  const { signal, exitCode } = failure;
  const ending = signal ? `was killed by ${signal}` : `exited with status ${exitCode}`;
  const text = exitCode === undefined ? failure.message : `the test process ${ending}\n${printed}`;
  return { message: text, stack: printed };
}

module.exports = { follow };
