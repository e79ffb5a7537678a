const test = require('node:test');
const assert = require('node:assert');
const { amountDue } = require('./order');

test('takes the coupon off', () => {
  assert.deepStrictEqual(amountDue([400, 600], 'SPRING'), 900);
});
