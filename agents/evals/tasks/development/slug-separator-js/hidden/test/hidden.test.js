const test = require('node:test');
const assert = require('node:assert');
const { words, slugify } = require('../src/slug');

test('separator', () => {
  assert.deepStrictEqual(slugify('Top 10 Tips', '_'), 'top_10_tips');
  assert.deepStrictEqual(slugify('A b', ''), 'ab');
});

test('rest', () => {
  assert.deepStrictEqual(slugify('A b c'), 'a-b-c');
  assert.deepStrictEqual(words('A, b'), ['a', 'b']);
});
