const test = require('node:test');
const assert = require('node:assert');
const { rating } = require('./air');

test('clean air', () => {
  assert.deepStrictEqual(rating(10), 'fresh');
});
