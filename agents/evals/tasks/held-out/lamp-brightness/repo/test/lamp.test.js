const test = require('node:test');
const assert = require('node:assert');
const { createLamp, dim } = require('../src/lamp');

test('default brightness', () => {
  assert.deepStrictEqual(createLamp('hall').brightness, 80);
});

test('dimming', () => {
  assert.deepStrictEqual(dim(createLamp('hall'), 30).brightness, 50);
});
