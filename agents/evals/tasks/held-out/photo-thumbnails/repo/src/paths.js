const path = require('node:path');

function originalPath(file) {
  return path.join(process.env.GALLERY_SOURCE || 'uploads', file);
}

function thumbnailPath(file) {
  return path.join(process.env.GALLERY_SMALL_DIR || 'minis', file);
}

module.exports = { originalPath, thumbnailPath };
