'use strict';

const installed = require('node:module').createRequire(`${__dirname}/../../.tools/javascript/`);
const globals = installed('globals');

module.exports = [
  // Fixtures are other people's code, and some are broken on purpose.
  { ignores: ['.tools/', 'target/', 'tests/fixtures/', 'crates/frameworks/*/conformance/'] },
  installed('@eslint/js').configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { rules: { eqeqeq: ['error', 'smart'], 'no-var': 'error', 'prefer-const': 'error' } },
];
