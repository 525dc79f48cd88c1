const { strictEqual } = require('node:assert');

it('adds', () => {
  strictEqual(1 + 1, 2);
});

it('refund', () => {
  console.log('some output');
  strictEqual(2 + 2, 5);
});

it('pays', async () => {
  throw new Error('card declined', { cause: new TypeError('no network') });
});

it.skip('later', () => {});
