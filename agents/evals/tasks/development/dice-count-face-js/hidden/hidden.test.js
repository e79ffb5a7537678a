const test = require('node:test');
const assert = require('node:assert');
const { highest, countFace } = require('./dice');

test('counts', () => {
  assert.deepStrictEqual(countFace([3, 3, 1, 3], 3), 3);
  assert.deepStrictEqual(countFace([1, 2], 5), 0);
  assert.deepStrictEqual(countFace([], 1), 0);
});

test('highest', () => {
  assert.deepStrictEqual(highest([2, 5, 1]), 5);
});
