// Narrows the files that jest found to the selected ones.
'use strict';

const { selectsFile } = require('./records.cjs');

// jest 30 wants paths, and earlier versions want objects. Each ignores the other's.
module.exports = (files) => ({ filtered: files.filter(selectsFile).flatMap((test) => [test, { test }]) });
