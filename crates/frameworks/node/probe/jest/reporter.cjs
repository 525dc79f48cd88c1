// Reports what runner.cjs cannot see: files that fail before their tests start, and other runners.

'use strict';

const { channel } = require('../channel.cjs');
const { recorder, reportUnseen } = require('../run.cjs');
const { TestFile, errorsModule } = require('../test-file.cjs');
const run = require('./preload.cjs');
const { projectName } = require('./runner.cjs');

module.exports = class {
  /** @param {{bail: number}} config */
  constructor({ bail }) {
    this.bail = bail;
  }

  /** The global set-up is over, and no test has started. */
  onRunStart() {
    recorder()?.reportSuite();
  }

  /**
   * @param {any} test
   * @param {any} result
   */
  onTestResult({ path, context }, result) {
    const { isReported, testExecError: error } = result;
    delete result.isReported;
    const inFlight = channel().inFlight(path + projectName(context.config));
    if (isReported || inFlight.isSet()) return;
    if (error) return channel().send(errorsModule().suiteError(path, loadError(error)));
    reportUnseen(path);
    const file = new TestFile(path, projectName(context.config));
    file.offer(result.testResults, (/** @type {any} */ one) => ({
      var: [...one.ancestorTitles, one.title].join(' > '),
    }));
    for (const one of result.testResults) {
      const messages = one.status === 'failed' ? [one.failureMessages.join('\n') || result.failureMessage] : [];
      const failures = messages.map(message => ({ type: 'fail', message: String(message) }));
      file.end(one, { failures, skipped: one.status !== 'passed', ms: one.duration ?? undefined });
    }
    file.close();
  }

  /**
   * @param {unknown} _contexts
   * @param {{numFailedTests: number}} results
   */
  onRunComplete(_contexts, { numFailedTests }) {
    if (this.bail > 0 && numFailedTests >= this.bail) channel().flag('stop').set();
    run.isComplete = true;
  }
};

/**
 * jest puts a page of advice before the syntax error itself, and a worker drops the error's name.
 * @param {{name?: string, type?: string, message: string, stack?: string}} error
 */
function loadError({ name, type, message, stack }) {
  const details = message.split(/Details:\S*\s+/)[1];
  return { name: details ? '' : (name ?? type), message: details ?? message, stack };
}
