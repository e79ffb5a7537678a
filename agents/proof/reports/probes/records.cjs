// What the Node probes share: the run's plan, and the records that they write.
'use strict';

// Taken now, since tests may mock them.
const { openSync, readFileSync, realpathSync, writeSync } = require('fs');
const { stringify } = JSON;
const path = require('path');

const MAX_MESSAGE_CHARACTERS = 8000;
const MAX_PATTERN_CHARACTERS = 20000;

const folder = path.dirname(__dirname);
const plan = JSON.parse(readFileSync(path.join(folder, 'plan.json'), 'utf8'));
const { selection } = plan;
const root = realPath(plan.root);
let descriptor;
let count = 0;

function realPath(file) {
  try {
    return realpathSync(file);
  } catch {
    return file;
  }
}

function relative(file) {
  return path.relative(root, realPath(file));
}

function write(record) {
  descriptor ??= openSync(path.join(folder, 'records', `node-${process.pid}-${process.hrtime.bigint()}.jsonl`), 'a');
  const message = (record.message ?? '').slice(0, MAX_MESSAGE_CHARACTERS);
  writeSync(descriptor, `${stringify({ id: String(count++), ...record, message })}\n`);
}

// From here on, any runner that starts below this process belongs to a test.
function startRunner() {
  process.env.ARIES_RUNNER = 'node';
  write({ kind: 'runner' });
}

function writeTest(file, titles, outcome, message, fields) {
  // Runners call a test that was not selected skipped.
  if (outcome === 'skipped' && !selectsTest(file, fields?.path ?? titles)) return;
  write({ kind: 'test', file, name: titles.join(' > '), path: titles, outcome, message, ...fields });
}

function selectsFile(file) {
  if (!selection) return true;
  const name = relative(file);
  return selection.files.some((each) => name === each || (/(^|\/)$/.test(each) && name.startsWith(each)));
}

function selectsTest(file, titles) {
  if (!selection?.tests) return selectsFile(file);
  return (selection.tests[relative(file)] ?? []).some((each) => each.every((title, index) => title === titles[index]));
}

// A regular expression for the selected tests' full names, or nothing if they cannot be selected by name.
function namePattern() {
  const paths = Object.values(selection?.tests ?? {}).flat();
  if (!paths.length || paths.some((titles) => !titles.length)) return undefined;
  const escape = (title) => title.trim().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const pattern = paths.map((titles) => `${titles.map(escape).join('[\\s>]*')}\\s*$`).join('|');
  // A title that held the tree's own path was rewritten, and would not match.
  return pattern.length <= MAX_PATTERN_CHARACTERS && !pattern.includes('/') ? pattern : undefined;
}

// The error's type and text, and the first place in the project that its stack names.
function describeError(error) {
  if (typeof error?.message !== 'string') return typeof error === 'string' ? error : require('util').inspect(error);
  const frames = String(error.stack).split('\n');
  const place = frames.find((line) => /^\s+at /.test(line) && line.includes(root) && !line.includes('/node_modules/'));
  return `${error.name ?? 'Error'}: ${error.message}\n${place?.trim() ?? ''}`;
}

// Drops the options that match, each with its value if that is a separate number or boolean.
function removeOptions(pattern) {
  for (let index = process.argv.length - 1; index > 1; index--) {
    if (!pattern.test(process.argv[index])) continue;
    process.argv.splice(index, /^(\d+|true|false)$/.test(process.argv[index + 1]) ? 2 : 1);
  }
}

function addOptions(...options) {
  const end = process.argv.indexOf('--', 2);
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

function hasOption(pattern) {
  return process.argv.slice(2).some((word) => pattern.test(word));
}

module.exports = {
  addOptions, describeError, hasOption, namePattern, plan, realPath, relative, removeOptions, root, selection,
  selectsFile, selectsTest, startRunner, write, writeTest,
};
