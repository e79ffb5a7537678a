// Turns titles into URL parts.

function words(title) {
  return title.toLowerCase().match(/[a-z0-9]+/g) || [];
}

function slugify(title) {
  return words(title).join('-');
}

module.exports = { words, slugify };
