const BANDS = [
  { below: 40, label: 'fresh' },
  { below: 120, label: 'hazy' },
  { below: 200, label: 'murky' },
];

function rating(index) {
  const band = BANDS.find((b) => index < b.below);
  return band ? band.label : 'toxic';
}

function worst(readings) {
  return rating(Math.max(...readings));
}

module.exports = { rating, worst };
