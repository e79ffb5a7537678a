function median(samples) {
  const sorted = [...samples].sort();
  const middle = Math.floor(sorted.length / 2);
  if (sorted.length % 2 === 1) return sorted[middle];
  return (sorted[middle - 1] + sorted[middle]) / 2;
}

function slowest(samples) {
  return Math.max(...samples);
}

module.exports = { median, slowest };
