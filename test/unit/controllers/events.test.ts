import { expect, test } from '@jest/globals';
import { EventRecorder } from '../../../src/controllers/events/event-recorder.js';
import { WorkloadEvents } from '../../../src/controllers/events/workload-events.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { parseRequest } from '../../../src/k8s/review.js';
import { EVENTS } from '../../../src/kube/resources.js';
import { tally, times } from '../../support/admissions.js';
import { gatePolicy, staticEngineOf } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { MemoryApiServer, refusal } from '../replica/memory-api-server.js';

function scene() {
  const clock = new Timeline();
  const server = new MemoryApiServer(clock);
  const [results, logged] = [[], []];
  const logger = { warn: (fields) => logged.push(fields) };
  // Its own `patch` knows only status.
  const connect = (by) => {
    const client = server.connect(by);
    const patch = (resource, namespace, name, { metadata, ...fields }) => {
      const stored = server.get(resource, namespace, name);
      if (stored?.metadata.uid !== metadata.uid) throw refusal(404);
      return client.replace(resource, { ...stored, ...fields });
    };
    return { ...client, patch };
  };
  const replica = (name) =>
    new EventRecorder({
      client: connect(name),
      clock,
      logger,
      replica: name,
      counted: (result) => results.push(result),
    });
  /** A queue starts on a later turn of the event loop. */
  const runFor = async (milliseconds) => {
    await clock.runFor(0);
    await clock.runFor(milliseconds);
  };
  return {
    clock,
    server,
    results,
    logged,
    replica,
    runFor,
    recorder: replica('one'),
    events: () => server.list(EVENTS),
  };
}

const about = (namespace, name, more = {}) => ({
  about: { apiVersion: 'apps/v1', kind: 'Deployment', namespace, name, uid: `${namespace}-${name}` },
  reason: 'PolicyDenied',
  topic: 'p/r',
  message: 'no',
  ...more,
});

test('what happens again and again is one Event, written at once and then twice a minute', async () => {
  const { recorder, runFor, server, events } = scene();
  for (let second = 0; second < 100; second++) {
    recorder.record(about('a', 'web', { message: `no ${second}` }));
    await runFor(1000);
  }
  await runFor(60_000);
  expect(events()).toMatchObject([{ count: 100, message: 'no 99', type: 'Warning' }]);
  expect(server.writes.map(({ at }) => Math.floor(at / 30_000))).toEqual([0, 1, 2, 3, 4]);
});

test("a namespace's flood is cut off, is written at five a second, and holds up no other", async () => {
  const { recorder, runFor, server, results } = scene();
  for (const name of times(1000, String)) recorder.record(about('flood', name));
  recorder.record(about('quiet', 'web'));
  await runFor(999);
  expect(server.writes.map(({ object }) => object.metadata.namespace)).toEqual([
    'flood',
    'quiet',
    'flood',
    'flood',
    'flood',
  ]);
  await runFor(60_000);
  expect(tally(results)).toEqual({ ok: 65, dropped: 936 });
});

test('an Event that has expired is made again', async () => {
  const { recorder, runFor, server, events } = scene();
  recorder.record(about('a', 'web'));
  await runFor(60_000);
  server.remove(EVENTS, 'a', events()[0].metadata.name);
  recorder.record(about('a', 'web', { count: 3 }));
  await runFor(1000);
  expect(events()).toMatchObject([{ count: 3 }]);
});

test.each([
  [403, { forbidden: 2 }],
  [503, { error: 6 }],
])('after a %i it gives up, and complains once', async (status, counts) => {
  const { recorder, runFor, server, results, logged } = scene();
  server.admit = () => {
    throw refusal(status);
  };
  for (const name of ['web', 'db']) recorder.record(about('a', name));
  await runFor(300_000);
  expect([tally(results), logged.length]).toEqual([counts, 1]);
});

test('what happens once is said once by two replicas, however many there are of it', async () => {
  const { recorder, replica, runFor, events } = scene();
  for (const each of [recorder, replica('two')])
    for (const name of times(100, String)) each.record(about(undefined, name, { isOnce: true }));
  await runFor(60_000);
  expect(tally(events().map(({ metadata }) => metadata.namespace))).toEqual({ default: 100 });
});

test('what happens once is not counted again when its replica is elected a second time', async () => {
  const { recorder, runFor, events } = scene();
  for (let term = 0; term < 2; term++) {
    recorder.record(about(undefined, 'e', { isOnce: true }));
    await runFor(60_000);
  }
  expect(events()).toMatchObject([{ count: 1 }]);
});

test('nothing is kept or read of a Binding whose name or uid no pod can have', async () => {
  const { clock, recorder, runFor } = scene();
  const read = [];
  const client = { get: async (_, __, name) => void read.push(name) };
  const workloads = new WorkloadEvents({ client, clock, recorder, catalog: () => builtinCatalog });
  const rules = [{ name: 'r', require: [{ cel: 'false' }] }];
  const { engine } = staticEngineOf([gatePolicy('p', { match: { kinds: ['Binding'] }, rules })]);
  for (const [name, uid] of [
    ['n'.repeat(253), 'u'.repeat(36)],
    ['n'.repeat(254), 'u'],
    ['n', 'u'.repeat(37)],
  ]) {
    const object = { apiVersion: 'v1', kind: 'Binding', metadata: { namespace: 'a', name, uid } };
    const request = parseRequest({ operation: 'CREATE', object });
    workloads.decided(request, await engine.validate(request));
  }
  await runFor(1000);
  expect(read).toEqual(['n'.repeat(253)]);
});
