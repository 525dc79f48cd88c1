// The files that decide how modules are found and compiled. Native code reads them, or a cache stands in for
// them, so the reading cannot be relied on to show.

'use strict';

const { existsSync, readFileSync, readdirSync } = require('node:fs');
const { basename, dirname, extname, join, resolve } = require('node:path');

const OF_FOLDER = ['package.json', 'tsconfig.json', 'jsconfig.json', '.babelrc', '.babelrc.json', '.swcrc'];
const OF_PACKAGE = [
  ...['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', '.pnp.cjs', '.npmrc', '.browserslistrc'],
  ...['node_modules/.package-lock.json', 'node_modules/.modules.yaml'],
  ...['json', 'js', 'cjs', 'mjs'].map(extension => `babel.config.${extension}`),
];
const EXTENSIONS = ['.js', '.jsx', '.cjs', '.mjs', '.ts', '.tsx', '.mts', '.json'];

/** The file with those that it extends. @param {string} file @returns {string[]} */
function withBases(file, depth = 0) {
  if (depth > 8 || !/\.json$/.test(file) || !existsSync(file)) return [file];
  const named = readFileSync(file, 'utf8').match(/"(extends|references)"\s*:\s*(\[[^\]]*|"[^"]*")/g) ?? [];
  const paths = named.flatMap(text => text.match(/(?<=")\.[^"]*/g) ?? []).map(path => resolve(dirname(file), path));
  return [file, ...paths.flatMap(path => withBases(path.endsWith('.json') ? path : `${path}.json`, depth + 1))];
}

/** Of a folder alone, and not those above it. @param {string} folder */
function settingsIn(folder) {
  const names = existsSync(join(folder, 'package.json')) ? [...OF_FOLDER, ...OF_PACKAGE] : OF_FOLDER;
  return names.flatMap(name => (name === 'tsconfig.json' ? withBases(join(folder, name)) : join(folder, name)));
}

/** The paths at which an import may find a module. @param {string} stem */
const candidatesFor = stem => ['', ...EXTENSIONS].map(extension => stem + extension);

/** The paths that an import of this file might find first. @param {string} file */
function rivalsOf(file) {
  const stem = file.slice(0, file.length - extname(file).length);
  const stems = basename(stem) === 'index' ? [stem, dirname(file)] : [stem];
  const rivals = stems.flatMap(candidatesFor);
  return [...rivals.filter(one => one !== file), join(dirname(file), '__mocks__', basename(file))];
}

/** The files that Node's own flags name, such as a loader or an `--env-file`. */
function filesInFlags() {
  const words = [...process.execArgv, ...(process.env.NODE_OPTIONS ?? '').split(' ')];
  const isOutput = (/** @type {number} */ at) => /destination/.test(`${words[at - 1]} ${words[at]}`);
  const values = words.filter((_, at) => !isOutput(at)).map(word => word.replace(/^--[\w-]+=/, ''));
  return values.filter(value => /^[^-"]*\./.test(value)).map(value => resolve(value));
}

/** The TypeScript files below a folder, but for tests. @param {string} folder @returns {string[]} */
function typedFilesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap(entry => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return /^(\.|node_modules$)/.test(entry.name) ? [] : typedFilesIn(path);
    return /(?<!\.(test|spec))\.[cm]?tsx?$/.test(entry.name) ? [path] : [];
  });
}

module.exports = { candidatesFor, filesInFlags, rivalsOf, settingsIn, typedFilesIn };
