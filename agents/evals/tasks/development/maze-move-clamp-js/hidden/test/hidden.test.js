const test = require('node:test');
const assert = require('node:assert');
const grid = require('../src/grid');

test('clamp', () => {
  assert.deepStrictEqual([-3, 4, 12].map((v) => grid.clamp(v, 1, 9)), [1, 4, 9]);
  assert.deepStrictEqual([grid.SIZE, grid.cellIndex(1, 2), grid.cellCount()], [8, 17, 64]);
});

test('walker uses it', () => {
  const real = grid.clamp;
  let calls = 0;
  grid.clamp = (...args) => { calls += 1; return real(...args); };
  const { step } = require('../src/walker');
  assert.deepStrictEqual(step([0, 5], -2, 9), [0, 7]);
  assert.ok(calls > 0);
});
