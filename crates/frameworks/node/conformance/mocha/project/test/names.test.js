const { describe, it } = require('mocha');

describe('names', () => {
  for (const name of ['a/b [1] (.*) "q" $HOME', 'a', 'naïve']) {
    it(name, () => {});
  }
});
