// Records mocha's tests, and runs only the selected ones.
//
// Every file is still loaded, since any of them may set up hooks or globals that the others need.
'use strict';

const path = require('path');
const records = require('./records.cjs');

const tracing = records.plan.traces && require('./tracing.cjs');

function attach(home) {
  let Mocha;
  try {
    Mocha = require(home);
  } catch {
    return; // mocha will say why.
  }
  records.addOptions('--exit'); // A test that fails often leaves its server open.
  if (tracing) tracing.start();
  const { loadFilesAsync, run } = Mocha.prototype;
  const unloaded = new Map();
  let outermost;

  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = async function loadEachFile(...options) {
      outermost ??= this;
      if (this !== outermost) return loadFilesAsync.apply(this, options);
      const { files } = this;
      for (const file of files) {
        this.files = [file];
        try {
          await loadFilesAsync.apply(this, options);
        } catch (error) {
          unloaded.set(path.resolve(file), error);
          // An error inside `describe` leaves that block open, and the next file would nest in it.
          this.ui(this.options.ui);
        }
      }
      this.files = files;
      return undefined;
    };
  }

  Mocha.prototype.run = function runAndRecord(...options) {
    outermost ??= this;
    if (this !== outermost) return run.apply(this, options);
    records.startRunner();
    this.options.bail = false;
    if (this.options.parallel) this.files = this.files.filter((file) => records.selectsFile(file));
    prune(this.suite, unloaded);
    for (const [file, error] of unloaded) {
      if (!records.selectsFile(file)) continue;
      records.write({ kind: 'unloaded', file, message: records.describeError(error) });
      const failure = new Mocha.Test(`loading ${records.relative(file)}`, () => Promise.reject(error));
      this.suite.addTest(Object.assign(failure, { isLoadFailure: true }));
    }
    const runner = run.apply(this, options);
    listen(runner);
    if (tracing && !this.options.parallel) tracing.followMocha(runner);
    return runner;
  };
}

function prune(suite, unloaded) {
  suite.bail(false);
  const keep = (test) => !test.file || (!unloaded.has(test.file) && records.selectsTest(test.file, test.titlePath()));
  suite.tests = suite.tests.filter(keep);
  suite.suites.forEach((each) => prune(each, unloaded));
}

function listen(runner) {
  const outcomes = new Map();
  const ids = new Map();

  function record(test, outcome, error) {
    if (test.isLoadFailure || outcomes.get(test) === 'failed') return;
    if (!ids.has(test)) ids.set(test, `test ${ids.size}`);
    outcomes.set(test, outcome);
    const message = outcome === 'failed' ? records.describeError(error) : '';
    records.writeTest(test.file ?? '', test.titlePath(), outcome, message, { id: ids.get(test) });
  }

  runner.on('pass', (test) => record(test, 'passed'));
  runner.on('pending', (test) => record(test, 'skipped'));
  runner.on('fail', (failed, error) => {
    if (failed.type === 'test') return record(failed, 'failed', error);
    if (failed.type !== 'hook' || !failed.parent?.eachTest) {
      const file = failed.file ?? `${records.root}/`;
      return records.write({ kind: 'unloaded', file, message: records.describeError(error) });
    }
    // A failed hook ends its suite.
    const isAfterAll = failed.title.startsWith('"after all"');
    return failed.parent.eachTest((test) => {
      const isAffected = isAfterAll || !outcomes.has(test) || test === failed.ctx?.currentTest;
      if (isAffected && !test.isPending()) record(test, 'failed', error);
    });
  });
}

module.exports = { attach };
