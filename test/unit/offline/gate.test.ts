import { expect, test } from '@jest/globals';
import { InputError, loadGate } from '../../../src/index.js';
import { deployment, ingress, pod } from '../../support/fixtures/objects.js';
import { gatePolicy } from '../../support/policies.js';

const claim = (namespace: string) => ingress(namespace, 'web', ['new.example.com']);

test('takes policies and inventory from files', async () => {
  const gate = await loadGate({ policies: ['policies'], inventory: ['examples/inventory.yaml'] });
  expect(await gate.check(pod('batch', 'one-more'))).toMatchObject({
    allowed: false,
    violations: [{ rule: 'pending' }],
  });
  expect(await gate.check(pod('shop', 'web'))).toMatchObject({
    allowed: true,
    object: { spec: { containers: [{ resources: { requests: { cpu: '100m' } } }] } },
  });
});

test('stores what is applied, and not what is only checked', async () => {
  const gate = await loadGate({ policies: ['policies/unique-ingress-hosts.yaml'] });
  await gate.check(claim('a'));
  expect((await gate.apply(claim('b'))).allowed).toBe(true);
  expect((await gate.check(claim('a'))).allowed).toBe(false);
  await gate.apply(claim('b'), { operation: 'DELETE' });
  expect((await gate.check(claim('a'))).allowed).toBe(true);
  gate.store(claim('c'));
  expect((await gate.check(claim('a'))).violations[0].message).toContain('c/web');
});

test('judges a Scale as its workload', async () => {
  const policy = gatePolicy(
    'p',
    '{match: {kinds: [Deployment]}, rules: [{name: r, require: [{path: object.spec.replicas, atMost: 3}]}]}',
  );
  const gate = await loadGate({ policies: [policy], inventory: [deployment('a', 'web')] });
  const scale = {
    apiVersion: 'autoscaling/v1',
    kind: 'Scale',
    metadata: { namespace: 'a', name: 'web' },
    spec: { replicas: 4 },
  };
  expect(await gate.check(scale, { parent: 'Deployment' })).toMatchObject({
    errors: [],
    violations: [{ field: 'spec.replicas' }],
  });
});

test('refuses a broken policy, or none', async () => {
  const broken = loadGate({ policies: [gatePolicy('p', { rulse: [] })] });
  await expect(broken).rejects.toThrow(/policies\[0\].*did you mean "rules"/);
  await expect(loadGate({ policies: [] })).rejects.toThrow(InputError);
});
