import { expect, test } from '@jest/globals';
import { gateException, requestFor, staticEngineOf } from '../../../support/policies.js';
import { StoredObjects, rulesAuditing } from '../../../../src/engine/stored-objects.js';
import { InventoryView } from '../../../../src/engine/inventory-view.js';
import { judge, make, policyOf, said } from '../../engine/helpers.js';

const SECRET = make('Secret', 'a/s');
const DELETED = { metadata: { deletionTimestamp: '2027-01-01T00:00:00Z' } };
const VOLUME = { volumes: [{ secret: { secretName: 's' } }] };
const pod = (spec = VOLUME, more = {}) => make('Pod', 'a/p', { spec, ...more });
const guarding = (reference = {}, match = {}) =>
  policyOf({ match, reference: { to: 'Secret', ...reference } });
const deleting = (documents, inventory, target = SECRET, more = {}) =>
  judge(documents, target, { inventory, operation: 'DELETE', oldObject: target, ...more });
const IN_USE = ['Secret s is in use by Pod a/p; delete that first, or have it stop naming this'];
const inContainer = (fields) => ({ initContainers: [fields] });

test.each([
  ['Secret', VOLUME],
  ['Secret', { volumes: [{ projected: { sources: [{ secret: { name: 's' } }] } }] }],
  ['Secret', { volumes: [{ csi: { nodePublishSecretRef: { name: 's' } } }] }],
  ['Secret', { imagePullSecrets: [{ name: 's' }] }],
  ['Secret', inContainer({ env: [{ valueFrom: { secretKeyRef: { name: 's' } } }] })],
  ['ConfigMap', inContainer({ envFrom: [{ configMapRef: { name: 's', optional: false } }] })],
  ['PersistentVolumeClaim', { volumes: [{ persistentVolumeClaim: { claimName: 's' } }] }],
  ['ServiceAccount', { serviceAccountName: 's' }],
])('a %s is kept by %j, in a pod and in a CronJob', async (to, spec) => {
  const policy = guarding({ to }, { kinds: ['Pod', 'CronJob'] });
  const cronJob = make('CronJob', 'a/c', { spec: { jobTemplate: { spec: { template: { spec } } } } });
  expect(await deleting(policy, [pod(spec)], make(to, 'a/s'))).toEqual([expect.stringContaining('Pod a/p')]);
  expect(await deleting(policy, [cronJob], make(to, 'a/s'))).toEqual([
    expect.stringContaining('CronJob a/c'),
  ]);
});

test('a cluster-scoped target is kept from any namespace', async () => {
  const target = { ...make('PriorityClass', 'high'), apiVersion: 'scheduling.k8s.io/v1' };
  const lines = await deleting(
    guarding({ to: 'PriorityClass' }),
    [pod({ priorityClassName: 'high' })],
    target,
  );
  expect(lines).toEqual([expect.stringContaining('Pod a/p')]);
});

test.each([
  ['is optional', [pod({ volumes: [{ secret: { secretName: 's', optional: true } }] })]],
  ['is from a finished pod', [pod(VOLUME, { status: { phase: 'Succeeded' } })]],
  ['is from a terminating pod', [pod(VOLUME, DELETED)]],
  ['is in a terminating namespace', [pod(), make('Namespace', 'a', DELETED)]],
])('a reference that %s keeps nothing', async (_, inventory) => {
  expect(await deleting(guarding(), inventory)).toEqual([]);
});

test('selectors pick referrers and not targets, while users and exceptions are about the DELETE', async () => {
  const policy = guarding({}, { objectSelector: { matchLabels: { tier: 'web' } }, excludeUsers: ['admin'] });
  const inventory = [pod(VOLUME, { labels: { tier: 'web' } })];
  const exception = gateException('e', {
    policies: [{ name: 'p' }],
    match: { kinds: ['Secret'], names: ['s'] },
  });
  expect(await deleting(policy, inventory)).toEqual(IN_USE);
  expect(await deleting(policy, [pod()])).toEqual([]);
  expect(await deleting(policy, inventory, SECRET, { userInfo: { username: 'admin' } })).toEqual([]);
  expect(await deleting([policy, exception], inventory)).toEqual([]);
});

test('names are read from any kind', async () => {
  const policy = guarding({ names: ['object.spec.tls[*].secretName'] }, { kinds: ['Ingress'] });
  const inventory = [make('Ingress', 'a/web', { spec: { tls: [{ secretName: 's' }, {}] } })];
  expect(await deleting(policy, inventory)).toEqual([expect.stringContaining('Ingress a/web')]);
});

test('mustExist denies a new name that is missing or being deleted, lets an old one stay, and an audit finds it', async () => {
  const policy = guarding({ mustExist: true });
  const missing = [`Secret "s" doesn't exist; create it first, or correct the name`];
  expect(await judge(policy, pod(), { inventory: [SECRET] })).toEqual([]);
  expect(await judge(policy, pod(), { inventory: [make('Secret', 'b/s')] })).toEqual(missing);
  expect(await judge(policy, pod(), { inventory: [make('Secret', 'a/s', DELETED)] })).toEqual(missing);
  expect(await judge(policy, pod(VOLUME, { labels: { a: 'b' } }), { oldObject: pod() })).toEqual([]);
  expect(await judge(guarding(), pod())).toEqual([]);

  const { policies, inventory, engine } = staticEngineOf([policy]);
  const { violations } = await engine.validate(requestFor(pod()));
  expect(violations[0].field).toBe('spec.volumes[0].secret.secretName');
  const rules = rulesAuditing(policies, { group: '', version: 'v1', kind: 'Pod' });
  expect(
    said(new StoredObjects(policies, { view: new InventoryView(inventory) }, 0).audit(pod(), rules)),
  ).toEqual(missing);
});

test('a status that a new workload brings along hides no name', async () => {
  const policy = guarding({ mustExist: true }, { kinds: ['Job'] });
  const status = { conditions: [{ type: 'Complete', status: 'True' }] };
  const job = {
    ...make('Job', 'a/j', { spec: { template: { spec: VOLUME } }, status }),
    apiVersion: 'batch/v1',
  };
  expect(await judge(policy, job)).toHaveLength(1);
});
