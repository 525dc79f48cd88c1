// The project's own order, over just the files that the runner wants.

'use strict';

const { channel } = require('../channel.cjs');
const { reportNoFiles } = require('../run.cjs');
const { flagRepeated } = require('../test-file.cjs');
const run = require('./preload.cjs');

module.exports = class extends run.Sequencer {
  /** @param {{path: string}[]} tests */
  sort(tests) {
    if (tests.length === 0 && run.needsFiles) {
      reportNoFiles('jest');
      process.exitCode = 1;
    }
    const wanted = channel().wanted(tests, test => test.path);
    flagRepeated(wanted.map(test => test.path));
    run.isComplete = wanted.length === 0;
    return super.sort(wanted);
  }
};
