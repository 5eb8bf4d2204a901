import { expect, test } from '@jest/globals';
import { SecretToken } from '../../../src/certs/secret-token.js';
import { SECRETS } from '../../../src/kube/resources.js';
import { refusal } from '../replica/memory-api-server.js';
import { memoryCluster, NAMESPACE } from '../replica/memory-cluster.js';

function start(cluster, name) {
  const { installation, logs } = cluster.processOf(name);
  const secret = new SecretToken({ ...installation, name: 'shared', onChange() {} });
  const started = { secret, logs };
  secret.start().then(
    () => (started.outcome = 'started'),
    (error) => (started.outcome = error.message),
  );
  return started;
}

test('replicas that start together agree on one token, and put it back when the Secret is deleted', async () => {
  const cluster = memoryCluster();
  const both = [start(cluster, 'a'), start(cluster, 'b')];
  await cluster.until(() => both.every(({ outcome }) => outcome === 'started'));
  expect(both[0].secret.token()).toBe(both[1].secret.token());
  const { data } = cluster.server.get(SECRETS, NAMESPACE, 'shared');
  cluster.server.remove(SECRETS, NAMESPACE, 'shared');
  await cluster.pass();
  expect(cluster.server.get(SECRETS, NAMESPACE, 'shared').data).toEqual(data);
});

test('a start waits out an API server that fails, but not one that keeps refusing', async () => {
  const cluster = memoryCluster();
  let status = 500;
  cluster.server.admit = () => {
    throw refusal(status);
  };
  const a = start(cluster, 'a');
  await cluster.pass(60_000);
  expect(a.outcome).toBeUndefined();
  expect(a.logs[0]).toMatchObject({ secret: `${NAMESPACE}/shared`, msg: "can't update the shared Secret" });
  expect(a.logs.length).toBeLessThan(50);
  status = 403;
  await cluster.until(() => a.outcome);
  expect(a.outcome).toContain('Tallygate needs get, list, watch and update');
});
