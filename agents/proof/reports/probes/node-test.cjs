// Records the tests of node:test, in the process that runs them.
//
// It listens to the runner's own stream of events. A --test-reporter in NODE_OPTIONS would clash with a script's own.
'use strict';

const path = require('path');
const { Readable } = require('stream');
const records = require('./records.cjs');

const FILE_ID = 'file';

function attach(script) {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const isParent = !isChild && process.execArgv.includes('--test');
  if (isParent && !/test-isolation[= ]none/.test(process.execArgv.join(' '))) {
    records.write({ kind: 'runner' });
    return;
  }
  const state = { script: isParent ? undefined : script, started: false, tests: 0, failed: false, open: [] };
  if (isChild) watchFile(state);
  listen((type, data) => {
    if (!state.started) {
      // A script that calls run() has a test for each file, whose own process reports.
      if (!isParent && data.file && path.resolve(data.name) === data.file) return false;
      state.started = true;
      records.startRunner();
    }
    if (type === 'test:start') state.open[data.nesting] = { title: data.name, children: [] };
    if (type === 'test:pass' || type === 'test:fail') finish(state, type === 'test:pass', data);
    return true;
  });
  if (isChild && records.plan.traces) require('./tracing.cjs').followNodeTest(script);
}

// Calls `handle` with each event, until it returns false.
function listen(handle) {
  const { emit } = Readable.prototype;
  let listening = true;
  Object.defineProperty(Readable.prototype, 'emit', {
    configurable: true,
    writable: true,
    value(type, data) {
      if (listening && /^test:(enqueue|start|pass|fail)$/.test(String(type)) && this.constructor.name === 'TestsStream') {
        listening = handle(type, data);
      }
      return emit.apply(this, arguments);
    },
  });
}

// A file that declares no tests is itself a test, which its exit status decides.
function watchFile(state) {
  const file = state.script;
  if (!records.selectsFile(file)) process.exit(0);
  state.started = true;
  records.startRunner();
  records.write({ id: FILE_ID, kind: 'unloaded', file, outcome: 'running' });
  let uncaught;
  process.on('uncaughtExceptionMonitor', (error) => {
    uncaught ??= error;
  });
  process.on('exit', (code) => {
    const message = uncaught ? records.describeError(uncaught) : `It ended with status ${code}.`;
    if (!state.tests && (!code || !uncaught || uncaught.name === 'AssertionError')) {
      records.writeTest(file, [], code ? 'failed' : 'passed', message, { id: FILE_ID });
    } else {
      records.write({ id: FILE_ID, kind: code && !state.failed ? 'unloaded' : 'runner', file, message });
    }
  });
}

function finish(state, passed, data) {
  const node = state.open[data.nesting] ?? { title: data.name, children: [] };
  const error = data.details?.error;
  node.isSuite = data.details?.type === 'suite';
  node.outcome = passed ? 'passed' : 'failed';
  if (data.skip !== undefined || data.todo !== undefined) node.outcome = 'skipped';
  node.failure = error?.failureType;
  node.message = passed ? '' : records.describeError(error?.cause ?? error);
  state.open.length = data.nesting;
  state.tests += 1;
  state.failed ||= node.outcome === 'failed';
  if (data.nesting > 0) state.open[data.nesting - 1]?.children.push(node);
  else report(state.script || data.file, node, []);
}

// `owner` is the path of the test that this is a subtest of, and `blame` the failure of a suite around it.
function report(file, node, parents, owner, blame) {
  const titles = [...parents, node.title];
  if (node.isSuite) {
    if (node.failure === 'testCodeFailure') records.write({ kind: 'unloaded', file, message: node.message });
    const own = node.failure === 'hookFailed' ? node.message : undefined;
    if (node.failure !== 'testCodeFailure') node.children.forEach((each) => report(file, each, titles, owner, blame ?? own));
    return;
  }
  const blamed = blame !== undefined && (node.outcome === 'passed' || node.failure === 'cancelledByParent');
  const cause = node.failure === 'subtestsFailed' && node.children.find((each) => each.outcome === 'failed');
  const message = blamed ? blame : (cause || node).message;
  records.writeTest(file, titles, blamed ? 'failed' : node.outcome, message, { path: owner ?? titles });
  node.children.forEach((each) => report(file, each, titles, owner ?? titles, blame));
}

module.exports = { attach };
