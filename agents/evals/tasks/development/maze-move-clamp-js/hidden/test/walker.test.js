const test = require('node:test');
const assert = require('node:assert');
const { step } = require('../src/walker');

test('stops at the wall', () => {
  assert.deepStrictEqual(step([7, 2], 1, 1), [7, 3]);
});
