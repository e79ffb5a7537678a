// Records the lines of the project that each test runs, from V8's own counters.
'use strict';

const { readFileSync } = require('fs');
const { Session } = require('inspector');
const { SourceMap } = require('module');
const path = require('path');
const { fileURLToPath } = require('url');
const records = require('./records.cjs');

// The project's scripts, by V8's id.
const scripts = new Map();
let session;

// A session with its own thread answers at once.
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_error, result) => {
    answer = result;
  });
  return answer;
}

// Only code that is compiled after this is counted branch by branch.
function start() {
  if (session) return;
  session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => {
    const file = params.url.startsWith('file:///') ? fileURLToPath(params.url) : params.url;
    if (!file.startsWith(`${records.root}/`) || file.includes('/node_modules/')) return;
    scripts.set(params.scriptId, { file, mapAddress: params.sourceMapURL });
  });
  ask('Debugger.enable');
  ask('Debugger.setSkipAllPauses', { skip: true });
  ask('Profiler.enable');
  ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
}

// Taking the counts also resets them.
function takeCounts() {
  return ask('Profiler.takePreciseCoverage')?.result ?? [];
}

function endTest(file, titles, failed, error) {
  const lines = {};
  for (const { scriptId, functions } of takeCounts()) {
    const script = scripts.get(scriptId);
    if (!script) continue;
    script.places ??= placesIn(scriptId, script);
    const ran = new Uint8Array(script.places.at(-1)?.offset + 1 || 0);
    // An inner range comes after the one around it, and overrides it.
    for (const range of functions.flatMap((each) => each.ranges)) {
      ran.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
    }
    for (const place of script.places) if (ran[place.offset]) (lines[place.file] ??= []).push(place.line);
  }
  const message = failed ? String(error?.stack ?? '') : '';
  records.write({ kind: 'trace', file, path: titles, outcome: failed ? 'failed' : 'passed', lines, message });
}

// Where each line of code begins in the script that V8 ran, and the file and line at which it was written.
function placesIn(scriptId, script) {
  const map = sourceMapOf(script);
  const places = [];
  let offset = 0;
  (ask('Debugger.getScriptSource', { scriptId })?.scriptSource ?? '').split('\n').forEach((text, row) => {
    const column = text.search(/[^\s})\];,]/);
    if (column >= 0 && !/^(\/[/*]|\*)/.test(text.slice(column))) {
      const entry = map ? map.findEntry(row, column) : { originalLine: row };
      const isBuilt = entry.originalSource && !script.mapAddress.startsWith('data:');
      const file = isBuilt ? path.resolve(path.dirname(script.file), entry.originalSource) : script.file;
      if (entry.originalLine !== undefined) places.push({ offset: offset + column, file, line: entry.originalLine + 1 });
    }
    offset += text.length + 1;
  });
  return places;
}

function sourceMapOf({ file, mapAddress }) {
  if (!mapAddress) return undefined;
  try {
    const [, inline] = /^data:.*?base64,(.*)/.exec(mapAddress) ?? [];
    const text = inline ? Buffer.from(inline, 'base64') : readFileSync(path.resolve(path.dirname(file), mapAddress));
    return new SourceMap(JSON.parse(text));
  } catch {
    return undefined; // Published code often names a map that was left out.
  }
}

function followMocha(runner) {
  runner.on('test', takeCounts);
  runner.on('pass', (test) => endTest(test.file, test.titlePath(), false));
  runner.on('fail', (test, error) => test.type === 'test' && endTest(test.file, test.titlePath(), true, error));
}

function followNodeTest(file) {
  start();
  const { afterEach, beforeEach } = require('node:test');
  beforeEach(() => void takeCounts());
  afterEach((test) => endTest(file, (test.fullName ?? test.name).split(' > '), !test.passed, test.error?.cause));
}

// A vitest worker keeps the running test in a global, which exists by the time that it evaluates a module.
function followVitest() {
  const vm = require('vm');
  const { runInThisContext } = vm;
  let followed;
  vm.runInThisContext = function followAndRun(...options) {
    const state = globalThis.__vitest_worker__;
    if (state && state !== followed) followCurrentTest((followed = state));
    return runInThisContext.apply(this, options);
  };
}

function followCurrentTest(state) {
  start();
  let { current } = state;
  const set = (task) => {
    if (current && !current.tasks && /^(pass|fail)$/.test(current.result?.state)) {
      const titles = [];
      for (let each = current; each && !each.filepath; each = each.suite) if (each.name) titles.unshift(each.name);
      endTest(current.file.filepath, titles, current.result.state === 'fail', current.result.errors?.[0]);
    }
    if (task && !task.tasks && task.mode === 'run') takeCounts();
    current = task;
  };
  Object.defineProperty(state, 'current', { configurable: true, enumerable: true, get: () => current, set });
}

// jest tells a test file's environment of each test, and hands that environment to the runner that it loads.
function followJest() {
  const Module = require('module');
  const load = Module._load;
  Module._load = function loadAndFollow(request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (!/\/jest-circus\/(build\/)?runner\.js$/.test(request)) return loaded;
    return (globalConfig, config, environment, runtime, file, ...others) => {
      followEnvironment(environment, file);
      return (loaded.default ?? loaded)(globalConfig, config, environment, runtime, file, ...others);
    };
  };
}

function followEnvironment(environment, file) {
  start();
  const { handleTestEvent } = environment;
  environment.handleTestEvent = function followAndHandle(event, state) {
    if (event.name === 'test_started') takeCounts();
    if (event.name === 'test_done') {
      const titles = [];
      for (let each = event.test; each.parent; each = each.parent) titles.unshift(each.name);
      endTest(file, titles, event.test.errors.length > 0, event.test.errors.flat()[0]);
    }
    return handleTestEvent?.call(this, event, state);
  };
}

module.exports = { followJest, followMocha, followNodeTest, followVitest, start };
