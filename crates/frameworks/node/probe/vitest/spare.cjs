// Makes vitest wait for its run once it has loaded itself, so that it can be started early as a spare.

'use strict';

const { appendFileSync, closeSync, openSync, readSync, statSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { fileURLToPath } = require('node:url');

/** Returns when a run has sent its settings, and puts them in `VERDIKT_SETTINGS` as for any other launch. */
function awaitRun() {
  const { VERDIKT_REPLIES: replies = '', VERDIKT_SPARE: isSpare } = process.env;
  delete process.env.VERDIKT_SPARE;
  if (isSpare) {
    const notes = [...loadedFiles().map(stamp), { note: 'waits', before: "vitest's configuration" }];
    appendFileSync(join(dirname(replies), 'notes'), notes.map(note => `${JSON.stringify(note)}\n`).join(''));
  }
  const pipe = openSync(replies, 'r');
  let greeting = Buffer.alloc(0);
  while (greeting.at(-1) !== 10) {
    const chunk = Buffer.alloc(1 << 16);
    const count = readSync(pipe, chunk);
    if (count === 0) process.exit(1);
    greeting = Buffer.concat([greeting, chunk.subarray(0, count)]);
  }
  closeSync(pipe);
  process.env.VERDIKT_SETTINGS = greeting.toString();
}

/** Only the debugger lists ES modules, and only `require` lists native ones. */
function loadedFiles() {
  const files = new Set(Object.keys(require.cache));
  const session = new (require('node:inspector').Session)();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params: { url } }) => url.startsWith('file:') && files.add(fileURLToPath(url)));
  session.post('Debugger.enable');
  session.disconnect();
  return [...files];
}

/** A file that has changed since the process started gets a note that cannot hold. @param {string} path */
function stamp(path) {
  const found = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!found || found.ctimeMs >= performance.timeOrigin) return { note: 'found', path, kind: 'folder' };
  const [inode, size, micros] = [found.ino, found.size, found.ctimeNs / 1000n].map(Number);
  return { note: 'stamp', path, inode, size, 'changed-micros': micros };
}

module.exports = { awaitRun };
