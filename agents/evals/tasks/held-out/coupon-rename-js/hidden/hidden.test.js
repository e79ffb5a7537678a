const test = require('node:test');
const assert = require('node:assert');
const fs = require('node:fs');
const coupons = require('./coupons');
const order = require('./order');

test('renamed', () => {
  assert.deepStrictEqual(coupons.applyCoupon(200, 'STAFF'), 150);
  assert.deepStrictEqual(coupons.disc, undefined);
  for (const file of ['./coupons', './order']) {
    const code = fs.readFileSync(require.resolve(file), 'utf8').replace(/\/\/.*|\/\*[^]*?\*\//g, '');
    assert.doesNotMatch(code, /\bdisc\b/);
    assert.match(code, /applyCoupon/);
  }
});

test('rest', () => {
  assert.deepStrictEqual(order.amountDue([100, 300], 'STAFF'), 300);
  assert.deepStrictEqual(order.amountDue([100], 'NONE'), 100);
  assert.deepStrictEqual(coupons.isValid('SPRING'), true);
  assert.deepStrictEqual(order.subtotal([1, 2]), 3);
});
