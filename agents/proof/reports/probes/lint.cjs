// Records a linter or type checker that a test script runs, and hides its failure so that the tests still run.
'use strict';

const fs = require('fs');
const path = require('path');
const records = require('./records.cjs');

const MAX_OUTPUT_CHARACTERS = 8000;

function attach(tool) {
  if (!records.plan.records_lint || records.hasOption(/^(-v|--version|--stdin.*|--print-config|--showConfig)$/)) return;
  if (tool === 'prettier' && !records.hasOption(/^(-c|-l|--check|--list-different)$/)) return;
  const folder = records.relative(process.cwd());
  // A shell expands a pattern to different files in each tree, so they are no part of the name.
  const words = process.argv.slice(2).filter((word, index, all) => !isFile(word) || /^(-p|--project)$/.test(all[index - 1]));
  const command = [tool, ...words].join(' ').replaceAll(`${records.root}/`, '').replaceAll(records.root, '.');
  const name = folder ? `${folder}::${command}` : command;
  const isSelected = !records.selection || records.selection.linters.includes(name);
  if (!isSelected && !writesFiles(tool)) process.exit(0);
  process.env.ARIES_RUNNER = 'lint';
  const output = captureOutput();
  const { emit } = process;
  process.emit = function emitAndRecord(event, code, ...rest) {
    const handled = emit.call(this, event, code, ...rest);
    if (event === 'exit') {
      const outcome = Number(process.exitCode ?? code) ? 'failed' : 'passed';
      records.write({ id: 'lint', kind: 'lint', name, path: [tool], outcome, message: output.text });
      process.exitCode = 0;
    }
    return handled;
  };
}

function isFile(word) {
  try {
    return fs.statSync(word).isFile();
  } catch {
    return false;
  }
}

function writesFiles(tool) {
  if (!tool.endsWith('tsc')) return records.hasOption(/^--(fix|write|apply)/);
  if (records.hasOption(/^--noEmit$/i)) return process.argv.includes('false');
  if (process.argv.length > 2) return true;
  try {
    return !/^\s*"noEmit"\s*:\s*true/m.test(fs.readFileSync(path.resolve('tsconfig.json'), 'utf8'));
  } catch {
    return true;
  }
}

function captureOutput() {
  const output = { text: '' };
  for (const stream of [process.stdout, process.stderr]) {
    const { write } = stream;
    stream.write = function writeAndKeep(chunk, ...rest) {
      if (output.text.length < MAX_OUTPUT_CHARACTERS) output.text += chunk;
      return write.call(this, chunk, ...rest);
    };
  }
  return output;
}

module.exports = { attach };
