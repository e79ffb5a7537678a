const { disc } = require('./coupons');

function subtotal(prices) {
  return prices.reduce((sum, cents) => sum + cents, 0);
}

function amountDue(prices, code) {
  return disc(subtotal(prices), code);
}

module.exports = { subtotal, amountDue };
