const test = require('node:test');
const assert = require('node:assert');
const { total, countFace } = require('./dice');

test('total', () => {
  assert.deepStrictEqual(total([1, 2, 6]), 9);
});

test('countFace', () => {
  assert.deepStrictEqual(countFace([6, 2, 6], 6), 2);
});
