import { once } from 'node:events';
import { expect, test } from '@jest/globals';
import { manageControllers } from '../../../src/controllers/manager.js';
import { memoryCluster } from '../replica/memory-cluster.js';

/** A controller that notes the signal of each run, and ends a run when `ending` has resolved. */
function recording(ending = Promise.resolve()) {
  const signals = [];
  return {
    async run(signal) {
      signals.push(signal);
      await once(signal, 'abort');
      await ending;
    },
    aborted: () => signals.map(({ aborted }) => aborted),
  };
}

async function managed(cluster, name, controllers) {
  const started = await cluster.start(name);
  manageControllers(started.installation, started.replica.elections.audit, controllers);
  await cluster.pass();
  return started;
}

test('controllers run on the elected replica only, and move with the election', async () => {
  const cluster = memoryCluster();
  const [first, second] = [recording(), recording()];
  const a = await managed(cluster, 'a', { first });
  await managed(cluster, 'b', { second });
  await cluster.pass(20_000);
  expect([first.aborted(), second.aborted()]).toEqual([[false], []]);
  await a.replica.stop();
  await cluster.pass();
  expect([first.aborted(), second.aborted()]).toEqual([[true], [false]]);
});

test('a controller that is slow to end never runs twice at once, and holds up no other', async () => {
  const cluster = memoryCluster();
  let end;
  const [slow, quick] = [recording(new Promise((resolve) => (end = resolve))), recording()];
  const { link } = await managed(cluster, 'a', { slow, quick });
  link.isCut = true;
  await cluster.pass(14_000);
  link.isCut = false;
  await cluster.pass(10_000);
  expect([slow.aborted(), quick.aborted()]).toEqual([[true], [true, false]]);
  end();
  await cluster.pass();
  expect(slow.aborted()).toEqual([true, false]);
});

test('a controller that fails is aborted, logged and run again', async () => {
  const cluster = memoryCluster();
  const signals = [];
  const flaky = {
    async run(signal) {
      if (signals.push(signal) < 3) throw new Error('a bug');
      await once(signal, 'abort');
    },
  };
  const { logs } = await managed(cluster, 'a', { flaky });
  await cluster.pass(1000);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, false]);
  expect(logs).toContainEqual({ error: 'a bug', msg: "can't run the flaky controller" });
});

test('a moment without the election starts a new term, so a write that was dropped in it is made again', async () => {
  const cluster = memoryCluster();
  const controller = recording();
  const { replica } = await managed(cluster, 'a', { controller });
  const { own } = replica.membership;
  const { renewedAt } = own;
  own.renewedAt = -Infinity;
  expect(replica.elections.audit.isElected()).toBe(false);
  own.renewedAt = renewedAt;
  await cluster.pass();
  expect(controller.aborted()).toEqual([true, false]);
});
