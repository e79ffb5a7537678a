const test = require('node:test');
const assert = require('node:assert');
const { median, slowest } = require('./latency');

test('other samples', () => {
  assert.deepStrictEqual(median([5, 1000, 30, 200]), 115);
  assert.deepStrictEqual(median([7]), 7);
  assert.deepStrictEqual(median([8, 9, 10, 11, 12]), 10);
});
