import { expect, test } from '@jest/globals';
import { GATE_POLICIES, NODES } from '../../../src/kube/resources.js';
import { sleep } from '../../../src/util/clock.js';
import { times } from '../../support/admissions.js';
import { gatePolicy } from '../../support/policies.js';
import { refusal } from '../replica/memory-api-server.js';
import { memoryCluster } from '../replica/memory-cluster.js';

const AVOIDING = gatePolicy(
  'avoiding',
  '{match: {kinds: [Pod]}, rules: [{name: r, placement: {steer: true, avoidNodes: {selector: {matchLabels: {pool: spot}}}}}]}',
);
const COUNTING = gatePolicy(
  'counting',
  '{match: {kinds: [Pod]}, rules: [{name: r, limit: {per: [node.metadata.name], max: 100, steer: true}}]}',
);

/** A leader whose patches of nodes take a second each. */
async function start(nodes: number) {
  const cluster = memoryCluster();
  const { server } = cluster;
  for (const name of times(nodes, (at) => `n${at}`))
    server.put(NODES, { metadata: { name, labels: { pool: 'spot' } } });
  const { client, clock } = (await cluster.start('a')).installation;
  const { patch, request } = client;
  client.request = async (method, path, options) =>
    path.endsWith('reviews') ? { status: { allowed: true } } : request(method, path, options);
  client.patch = async (resource, namespace, name, body) => {
    if (resource !== NODES) return patch(resource, namespace, name, body);
    await sleep(clock, 1000);
    const labels = Object.entries({
      ...server.get(NODES, '', name).metadata.labels,
      ...body.metadata.labels,
    });
    const kept = Object.fromEntries(labels.filter(([, value]) => value !== null));
    return server.put(NODES, { metadata: { name, labels: kept } });
  };
  const labelled = () => server.list(NODES).filter(({ metadata }) => Object.keys(metadata.labels).length > 1);
  return { ...cluster, client, clock, labelled };
}

test('a rule that is deleted while nodes are being labelled leaves no label behind', async () => {
  const { server, apply, until, pass, labelled } = await start(30);
  apply(AVOIDING);
  await until(() => labelled().length > 0);
  server.remove(GATE_POLICIES, '', 'avoiding');
  await pass(20_000);
  expect(labelled()).toEqual([]);
});

test('passes that fail keep to their share of the time, however often pods change', async () => {
  const { server, client, clock, apply, until, pass, labelled } = await start(1);
  for (const policy of [COUNTING, AVOIDING]) apply(policy);
  await until(() => labelled().length > 0);
  await pass(2000);

  let lists = 0;
  const { stream } = client;
  client.stream = async function* (path, options) {
    if (!path.endsWith('/nodes') || options.query.watch) return yield* stream(path, options);
    lists++;
    await sleep(clock, 500);
    throw refusal(500);
  };
  server.remove(GATE_POLICIES, '', 'avoiding');
  for (const name of times(90, String)) {
    server.put({ plural: 'pods' }, { metadata: { namespace: 'shop', name }, spec: { nodeName: 'n0' } });
    await pass(100);
  }
  expect(lists).toBe(2);
});
