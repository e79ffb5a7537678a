const SIZE = 8;

function cellIndex(x, y) {
  return y * SIZE + x;
}

function cellCount() {
  return SIZE * SIZE;
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

module.exports = { SIZE, clamp, cellIndex, cellCount };
