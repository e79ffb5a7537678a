const test = require('node:test');
const assert = require('node:assert');
const { createLamp, dim } = require('./src/lamp');

test('given brightness', () => {
  assert.deepStrictEqual(createLamp('den', { brightness: 0 }), { room: 'den', brightness: 0 });
  assert.deepStrictEqual(createLamp('den', { brightness: 35 }).brightness, 35);
  assert.deepStrictEqual(createLamp('den', {}).brightness, 80);
});
