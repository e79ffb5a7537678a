const test = require('node:test');
const assert = require('node:assert');
const { median, slowest } = require('./latency');

test('median', () => {
  assert.deepStrictEqual(median([100, 90, 20]), 90);
});

test('slowest', () => {
  assert.deepStrictEqual(slowest([100, 9, 20]), 100);
});
