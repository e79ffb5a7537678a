// Turns titles into URL parts.

function words(title) {
  return title.toLowerCase().match(/[a-z0-9]+/g) || [];
}

function slugify(title, separator = '-') {
  return words(title).join(separator);
}

module.exports = { words, slugify };
