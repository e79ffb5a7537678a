// Gives vitest a reporter and the selection.
'use strict';

const path = require('path');
const records = require('./records.cjs');

const TAKES_VALUE = /^(-[crt]|--(config|root|dir|project|reporter|environment|pool|mode|exclude|testNamePattern))$/;
const TAKES_NONE = /^--(run|coverage|typecheck|globals|silent|passWithNoTests|no-.*|.*=.*)$/;

function attach() {
  process.env.ARIES_RUNNER = 'node';
  if (/^(bench|init|list|typecheck)$/.test(process.argv[2])) return;
  records.removeOptions(/^--bail(=.*)?$/);
  if (records.selection) select();
  if (records.plan.traces) process.env.ARIES_TRACED = 'vitest';
  if (!records.hasOption(/^--reporter\b/)) records.addOptions('--reporter=default');
  records.addOptions('--bail=0', `--reporter=${path.join(__dirname, 'vitest-reporter.mjs')}`);
}

function select() {
  selectFiles();
  records.removeOptions(/^--(coverage|coverage\.enabled|passWithNoTests)(=.*)?$/);
  records.addOptions('--coverage.enabled=false', '--passWithNoTests');
  const pattern = records.namePattern();
  if (pattern && !records.hasOption(/^(-t|--testNamePattern)\b/)) records.addOptions(`--testNamePattern=${pattern}`);
}

// vitest runs the files that match any of its filters, so the command's own have to be replaced.
function selectFiles() {
  const { argv } = process;
  if (argv[2] === 'related' || argv.includes('--')) return;
  const first = /^(run|watch|dev)$/.test(argv[2]) ? 3 : 2;
  const filters = [];
  const options = [];
  for (let index = first; index < argv.length; index++) {
    const previous = index > first ? argv[index - 1] : '';
    if (argv[index].startsWith('-') || TAKES_VALUE.test(previous)) options.push(argv[index]);
    else if (previous.startsWith('-') && !TAKES_NONE.test(previous)) return;
    else filters.push(argv[index].replace(/^\.\//, '').toLowerCase());
  }
  const matches = (file) => filters.some((filter) => path.relative('.', file).toLowerCase().includes(filter));
  const files = records.selection.files.map((file) => path.join(records.root, file));
  if (filters.length && files.some((file) => !path.extname(file))) return;
  const chosen = files.filter((file) => !filters.length || matches(file));
  // With no filter at all it would run everything.
  argv.splice(first, Infinity, ...(chosen.length ? chosen : [__filename]), ...options);
}

module.exports = { attach };
