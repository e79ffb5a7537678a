// Node loads this before every program of a check. It works out which tool is starting, and attaches that tool's probe.
'use strict';

const LINTERS = new Set([
  '@biomejs/biome', 'eslint', 'jshint', 'markdownlint-cli', 'oxlint', 'prettier', 'semistandard', 'standard',
  'stylelint', 'ts-standard', 'tsd', 'tslint', 'typescript', 'vue-tsc', 'xo',
]);
// These have no probe, but what their tests start must be left alone.
const OTHER_RUNNERS = new Set(['@playwright/test', 'ava', 'jasmine', 'karma', 'qunit', 'tap', 'tape', 'uvu']);

function start() {
  const { realPath } = require('./records.cjs');
  const script = process.argv[1] ? realPath(process.argv[1]) : '';
  const [, home, name] = /^(.*\/node_modules\/((?:@[^/]+\/)?[^/]+))\//.exec(script) ?? [];
  if (name === 'jest' || name === 'jest-cli' || script.endsWith('/react-scripts/scripts/test.js')) {
    require('./jest.cjs').attach();
  } else if (name === 'vitest') {
    require('./vitest.cjs').attach();
  } else if (name === 'mocha') {
    require('./mocha.cjs').attach(home);
  } else if (OTHER_RUNNERS.has(name)) {
    process.env.ARIES_RUNNER = 'node';
  } else if (LINTERS.has(name)) {
    require('./lint.cjs').attach(name === 'typescript' ? 'tsc' : name.split('/').pop());
  } else if (!['npm', 'pnpm', 'yarn', 'corepack'].includes(name)) {
    require('./node-test.cjs').attach(script);
  }
}

if (!process.env.ARIES_RUNNER && require('worker_threads').isMainThread) start();
// These two run their tests in workers.
else if (process.env.ARIES_TRACED === 'vitest') require('./tracing.cjs').followVitest();
else if (process.env.ARIES_TRACED === 'jest') require('./tracing.cjs').followJest();
