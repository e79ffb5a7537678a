// A vitest reporter that records each test.
import records from './records.cjs';

export default class Reporter {
  #done = false;

  // vitest 3 and later.
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  onFinished(files = []) {
    if (this.#done) return;
    this.#done = true;
    records.write({ kind: 'runner' });
    for (const file of files) {
      const message = errorOf(file);
      if (message && !file.tasks.length) records.write({ kind: 'unloaded', file: file.filepath, message });
      for (const task of file.tasks) report(file, task, [], message);
    }
  }
}

function errorOf(task) {
  const error = task.result?.errors?.[0];
  return error && records.describeError(error);
}

// `blame` is the failure of a hook in a suite around the task.
function report(file, task, parents, blame) {
  const titles = [...parents, task.name];
  if (task.tasks) {
    for (const child of task.tasks) report(file, child, titles, blame ?? errorOf(task));
    return;
  }
  const state = task.result?.state;
  // A failed beforeAll marks its tests as skipped, but leaves their mode, or else gives them a result.
  const wasToRun = !['skip', 'todo'].includes(task.mode) || state === 'skip';
  let outcome = state === 'pass' && !task.fails ? 'passed' : 'skipped';
  if (state === 'fail' || (blame && wasToRun)) outcome = 'failed';
  const project = file.projectName ? ` [${file.projectName}]` : '';
  records.writeTest(file.filepath, titles, outcome, errorOf(task) ?? blame, { name: titles.join(' > ') + project });
}
