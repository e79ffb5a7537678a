const PERCENT_OFF = { SPRING: 10, STAFF: 25 };

function isValid(code) {
  return Object.hasOwn(PERCENT_OFF, code);
}

function applyCoupon(cents, code) {
  return isValid(code) ? Math.round(cents * (100 - PERCENT_OFF[code]) / 100) : cents;
}

module.exports = { isValid, applyCoupon };
