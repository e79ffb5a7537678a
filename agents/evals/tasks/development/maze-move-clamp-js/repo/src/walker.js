const { SIZE } = require('./grid');

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function step([x, y], dx, dy) {
  return [clamp(x + dx, 0, SIZE - 1), clamp(y + dy, 0, SIZE - 1)];
}

module.exports = { step };
