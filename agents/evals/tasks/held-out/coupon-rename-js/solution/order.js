const { applyCoupon } = require('./coupons');

function subtotal(prices) {
  return prices.reduce((sum, cents) => sum + cents, 0);
}

function amountDue(prices, code) {
  return applyCoupon(subtotal(prices), code);
}

module.exports = { subtotal, amountDue };
