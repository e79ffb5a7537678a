const test = require('node:test');
const assert = require('node:assert');
const { slugify } = require('../src/slug');

test('slugify', () => {
  assert.deepStrictEqual(slugify('Hello, World!'), 'hello-world');
});
