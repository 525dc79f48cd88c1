// jest 30 compiles every package again for each test file, its own included. A script that is compiled
// once can be run in each file's context instead, with state of its own in each.

'use strict';

const vm = require('node:vm');

/** A wrapper cannot hold a `#!` line, and an `import()` is bound to the file that compiled it. */
const UNSHARABLE = /^#!|\bimport\s*[(/]/;

/** @type {Map<string, {source: string, script?: vm.Script | false}>} */
const modules = new Map();

/**
 * Shares the packages that are compiled for a context, until the returned function is called.
 * @param {vm.Context} context
 */
function shareCompiled(context) {
  const { compileFunction } = vm;
  // Two instances in one context would share the strings of their tagged templates.
  const used = new Set();
  vm.compileFunction = (source, parameters = [], options = {}) => {
    const { filename = '', parsingContext } = options;
    const isPackage = parsingContext === context && filename.includes('/node_modules/');
    const head = `(function (${parameters}) {`;
    const known = modules.get(head + filename);
    if (isPackage && known?.source === source && !used.has(known)) {
      used.add(known);
      known.script ??=
        !UNSHARABLE.test(source) && new vm.Script(`${head}\n${source}\n})`, { filename, lineOffset: -1 });
      if (known.script) return known.script.runInContext(context);
    }
    // The first time goes jest's way, which also shows that the source is a whole function body.
    const compiled = compileFunction(source, parameters, options);
    if (isPackage && known?.source !== source) modules.set(head + filename, { source });
    return compiled;
  };
  return () => void (vm.compileFunction = compileFunction);
}

module.exports = { shareCompiled };
