const test = require('node:test');
const assert = require('node:assert');
const { thumbnailPath } = require('../src/paths');

test('keeps the file name', () => {
  assert.ok(thumbnailPath('cat.png').endsWith('cat.png'));
});
