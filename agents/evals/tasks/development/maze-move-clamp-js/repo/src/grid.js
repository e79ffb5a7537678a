const SIZE = 8;

function cellIndex(x, y) {
  return y * SIZE + x;
}

function cellCount() {
  return SIZE * SIZE;
}

module.exports = { SIZE, cellIndex, cellCount };
