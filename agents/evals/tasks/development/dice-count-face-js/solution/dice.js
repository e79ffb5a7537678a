// A roll is an array of numbers from 1 to 6.

function total(dice) {
  return dice.reduce((sum, die) => sum + die, 0);
}

function highest(dice) {
  return Math.max(...dice);
}

function countFace(dice, face) {
  return dice.filter((die) => die === face).length;
}

module.exports = { total, highest, countFace };
