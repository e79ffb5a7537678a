const { SIZE, clamp } = require('./grid');

function step([x, y], dx, dy) {
  return [clamp(x + dx, 0, SIZE - 1), clamp(y + dy, 0, SIZE - 1)];
}

module.exports = { step };
