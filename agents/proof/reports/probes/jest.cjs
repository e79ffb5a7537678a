// Gives jest a reporter and the selection. This module is also that reporter.
'use strict';

const records = require('./records.cjs');

const OUTCOMES = { passed: 'passed', failed: 'failed' };

class Reporter {
  onRunStart() {
    records.write({ kind: 'runner' });
  }

  onTestResult(_test, result) {
    const file = result.testFilePath;
    const error = result.testExecError;
    const fileMessage = error && (error.message ? withoutStack(records.describeError(error)) : result.failureMessage);
    if (error && !result.testResults.length) records.write({ kind: 'unloaded', file, message: fileMessage });
    for (const test of result.testResults) {
      const outcome = OUTCOMES[test.status] ?? 'skipped';
      const titles = [...test.ancestorTitles, test.title];
      // With tests beside it, the file's error comes from an afterAll.
      if (error && outcome === 'passed') records.writeTest(file, titles, 'failed', fileMessage);
      else records.writeTest(file, titles, outcome, withoutStack(test.failureMessages[0] ?? ''));
    }
  }

  onRunComplete() {}

  getLastError() {}

  static attach() {
    process.env.ARIES_RUNNER = 'node';
    records.removeOptions(/^(--(bail|forceExit|force-exit)(=.*)?|-b)$/);
    records.addOptions('--bail=0', '--forceExit'); // A test that fails often leaves its server open.
    if (!records.hasOption(/^--reporters\b/)) records.addOptions('--reporters=default');
    records.addOptions(`--reporters=${__filename}`);
    if (!records.selection) return;
    if (records.plan.traces) {
      process.env.ARIES_TRACED = 'jest';
      require('./tracing.cjs').followJest();
    }
    records.removeOptions(/^--(coverage|collectCoverage|collect-coverage|passWithNoTests)(=.*)?$/);
    records.addOptions('--coverage=false', '--passWithNoTests');
    if (!records.hasOption(/^--filter\b/)) records.addOptions(`--filter=${require.resolve('./jest-filter.cjs')}`);
    const pattern = records.namePattern();
    if (pattern && !records.hasOption(/^(-t|--testNamePattern|--test-name-pattern)\b/)) {
      records.addOptions(`--testNamePattern=${pattern}`);
    }
  }
}

function withoutStack(message) {
  return message.replace(/\n\s+at .*(node_modules\/|node:|<anonymous>\)).*/g, '');
}

module.exports = Reporter;
