// Sees the calls that tests make to one function, and tries both of its versions on copies of inputs near them.
'use strict';

// Taken now, since tests may mock them.
const { appendFileSync } = require('fs');
const { inspect, types } = require('util');
const vm = require('vm');
const { cpuUsage, uptime } = process;

const MAX_INPUTS_A_CALL = 20;
const MAX_DEPTH = 2;
const MAX_ITEMS = 3;
const MAX_LENGTH = 1000;
const BUDGET_SECONDS = 1.5;
const QUICK_MILLISECONDS = 50;
const HANG_MILLISECONDS = 500;

const { name } = require('./plan.json');

const seen = new Set();
const meant = new Set();
let secondsLeft = BUDGET_SECONDS;
// While there is one, calls go straight to it: they are the function's own.
let running;
let context;

function record(kind, fields) {
  appendFileSync(`${__dirname}/records.jsonl`, `${JSON.stringify({ kind, ...fields })}\n`);
}

function show(value) {
  return inspect(value, { breakLength: Infinity, compact: true, maxArrayLength: 10, maxStringLength: 60 }).slice(0, 100);
}

// Jest's tests have an `Object` of their own, so prototypes cannot be compared.
function isTable(value) {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(Object.getPrototypeOf(value) ?? {}) === null;
}

// Throws for what a try could change and no copy can stand for.
function copy(value) {
  if (Array.isArray(value)) return value.map(copy);
  if (isTable(value)) return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, copy(each)]));
  if (Object(value) === value) throw new TypeError('not plain data');
  return value;
}

function reshaped(items) {
  const same = items.map(() => items[0]);
  return [[], items.slice(0, 1), items.slice(0, -1), items.slice(1), [...items].reverse(), [...items, items.at(-1)], same];
}

function near(value, depth = 0) {
  if (typeof value === 'boolean') return [!value];
  if (typeof value === 'number') return [0, value - 1, value + 1, 1, 0 - value].filter((each) => each !== value);
  if (value?.length === 0 || value?.length > MAX_LENGTH) return [];
  if (typeof value === 'string') return reshaped([...value]).map((each) => each.join(''));
  if (!Array.isArray(value) && !isTable(value)) return [];
  const keys = Object.keys(value).slice(0, depth < MAX_DEPTH ? MAX_ITEMS : 0);
  const inside = keys.flatMap((key) => near(value[key], depth + 1).map((each) => Object.assign(copy(value), { [key]: each })));
  // Rows of a table have one length.
  return Array.isArray(value) && depth === 0 ? [...reshaped(value), ...inside] : inside;
}

// Each differs in one argument. The arguments take turns, so that the first few calls vary them all.
function nearCalls(input) {
  return input
    .flatMap((value, index) => near(value).map((each, turn) => [turn, Object.assign([...input], { [index]: each })]))
    .sort((a, b) => a[0] - b[0])
    .slice(0, MAX_INPUTS_A_CALL)
    .map(([, call]) => call);
}

function errorName(error) {
  return String(error?.name ?? typeof error);
}

// What it `returned`, or its `error`, which is empty for a hang. With neither, nothing is known.
function attempt(version, input, timeout = QUICK_MILLISECONDS) {
  context ??= vm.createContext();
  context.run = () => version(...copy(input));
  running = version;
  const began = cpuUsage();
  try {
    const result = vm.runInContext('run()', context, { timeout });
    if (!types.isPromise(result)) return { returned: show(result) };
    result.catch(() => {});
    return {};
  } catch (error) {
    if (error?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') {
      // On a busy machine the time can pass with no work done.
      return cpuUsage(began).user / 1000 > timeout / 10 ? { error: '' } : {};
    }
    // Nothing tells an error of the engine from one that the code throws.
    return { error: errorName(error), message: String(error?.message ?? error).slice(0, 120), is_deliberate: true };
  }
}

function explore(old, changed, input) {
  const deadline = uptime() + secondsLeft;
  try {
    const fresh = new Map(nearCalls(copy(input)).map((each) => [`${name}(${each.map(show).join(', ')})`, each]));
    // What is near a refused or a slow input is refused or slow too.
    if (!('returned' in attempt(changed, input))) return;
    for (const [call, each] of fresh) {
      if (seen.has(call) || uptime() > deadline) continue;
      seen.add(call);
      record('tried');
      const first = attempt(changed, each);
      const before = 'error' in first ? attempt(old, each) : {};
      // Again, since one try may have left something that the next one found.
      const after = 'returned' in before ? attempt(changed, each, HANG_MILLISECONDS) : {};
      if ('error' in after && after.error === first.error) record('fault', { call, before: before.returned, ...after });
    }
  } catch {
    // The input cannot be copied.
  } finally {
    secondsLeft = deadline - uptime();
  }
}

// On `process`, because Jest gives its tests new globals but a copy of that.
process.ariesNearby = (old, changed, receiver, input) => {
  if (running) return running.apply(receiver, input);
  try {
    if (secondsLeft > 0) explore(old, changed, input);
    running = changed;
    return changed.apply(receiver, input);
  } catch (error) {
    if (!meant.has(errorName(error))) record('meant', { error: errorName(error) });
    meant.add(errorName(error));
    throw error;
  } finally {
    running = undefined;
  }
};
