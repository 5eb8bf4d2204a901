import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { Postponed, TaskQueue } from '../../../src/controllers/task-queue.js';
import { times } from '../../support/admissions.js';
import { Timeline } from '../../support/timeline.js';

/** A controller that always finds the same tasks to do. */
function controller(wanted) {
  const clock = new Timeline();
  const [runs, failures] = [[], []];
  const tasks = () =>
    wanted().map(({ key, group = key, inputs = '', run = async () => undefined }) => ({
      ...{ key, group, inputs },
      run: () => (runs.push([key, clock.monotonic()]), run()),
      onFailure: (message) => failures.push(message),
    }));
  const plan = () => queue.replace(tasks());
  const queue = new TaskQueue({ clock, isElected: () => true, onChange: plan });
  async function pass(milliseconds) {
    plan();
    for (let left = milliseconds; left >= 0; left -= 250) {
      await nextTurn();
      if (left > 0) await clock.runFor(250);
    }
  }
  return { runs, failures, pass, failureOf: () => queue.failureOf(tasks()[0]) };
}

const gapsOf = (runs) => runs.slice(1).map(([, at], index) => at - runs[index][1]);

test('a failure is reported once, and tried again at doubling intervals, or at once with new inputs', async () => {
  const task = { key: 'a', inputs: '1', run: () => Promise.reject(new Error('refused')) };
  const { runs, failures, pass, failureOf } = controller(() => [task]);
  await pass(200_000);
  expect(gapsOf(runs)).toEqual([250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000]);
  expect([failures, failureOf()]).toEqual([['refused'], 'refused']);
  task.inputs = '2';
  expect(failureOf()).toBeUndefined();
  await pass(0);
  expect(runs).toHaveLength(12);
});

test('a postponed task is tried again, and is no failure', async () => {
  const { runs, failures, pass } = controller(() => [
    { key: 'a', run: () => Promise.reject(new Postponed()) },
  ]);
  await pass(1000);
  expect([runs.length, failures]).toEqual([3, []]);
});

test('a task that is undone each time settles at one run in 5 s', async () => {
  const { runs, pass } = controller(() => [{ key: 'a' }]);
  await pass(60_000);
  expect(gapsOf(runs).slice(0, 12)).toEqual(times(12, () => 250));
  expect(gapsOf(runs).slice(-8)).toEqual(times(8, () => 5000));
});

test('a group whose tasks hang, or are many, holds up no other', async () => {
  const done = new Set();
  const finishing = (group, at) => ({
    group,
    key: `${group} ${at}`,
    run: async () => done.add(`${group} ${at}`),
  });
  const all = [
    ...times(20, (at) => ({ group: 'hung', key: `hung ${at}`, run: () => new Promise(() => undefined) })),
    ...times(10, (group) => times(20, (at) => finishing(`busy-${group}`, at))).flat(),
    finishing('quiet', 0),
  ];
  const { runs, pass } = controller(() => all.filter(({ key }) => !done.has(key)));
  await pass(0);
  const keys = runs.map(([key]) => key);
  expect([done.size, keys.filter((key) => key.startsWith('hung'))]).toEqual([201, ['hung 0']]);
  expect(keys.indexOf('quiet 0')).toBe(11);
});
