import { beforeAll, expect, test } from '@jest/globals';
import { eventually } from '../../support/eventually.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { gateException, gatePolicy } from '../../support/policies.js';

describeCluster('the CRDs', () => {
  const plane = useControlPlane();

  async function kubectl(args: string[], object?) {
    const { code, stdout, stderr } = await plane.kubectl(args, { input: JSON.stringify(object) ?? '' });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout;
  }
  const apply = async (object) => JSON.parse(await kubectl(['apply', '-f', '-', '-o', 'json'], object));
  const setStatus = (name: string, status) =>
    kubectl(['patch', name, '--subresource=status', '--type=merge', '-p', JSON.stringify({ status })]);
  const table = async (...args: string[]) =>
    (await kubectl(['get', ...args]))
      .trim()
      .split('\n')
      .map((line) => line.split(/ +/));

  beforeAll(async () => {
    await kubectl(['apply', '-f', 'manifests/crds']);
    await kubectl(['wait', '--for=condition=Established', '--timeout=120s', '-f', 'manifests/crds']);
  });

  test('keep what is misspelt, at every level, for Tallygate to report', async () => {
    const condition = {
      path: 'object.x',
      equal: 1,
      in: [1, 'a', { b: [] }],
      any: [{ not: { exist: true } }],
    };
    const spec = {
      acton: 'Warn',
      action: 'deny',
      match: { knds: ['Pod'], objectSelector: { matchLabel: {}, matchLabels: { a: true } } },
      rules: [{ nam: 'r', require: [condition], limit: { max: '1Gi', maximum: 1 } }],
    };
    expect(await apply({ ...gatePolicy('typos', spec), sepc: {} })).toMatchObject({ spec, sepc: {} });
  });

  test('describe nested fields to kubectl explain', async () => {
    await eventually(async () => {
      expect(await kubectl(['explain', 'gatepolicy.spec.rules.require.atMost'])).toContain('this or below');
      expect(await kubectl(['explain', 'gateexception.spec.match'])).toContain('excludeUsers');
    });
  });

  test("show a policy's status in columns", async () => {
    await apply(gatePolicy('shown', { rules: [] }));
    await setStatus('gatepolicy/shown', {
      action: 'Deny',
      enforcedReplicas: '2/3',
      conditions: [{ type: 'Enforced', status: 'False', reason: 'Syncing' }],
      audit: { violations: 7 },
      warnings: 2,
    });
    expect(await table('gatepolicy/shown', '-o', 'wide')).toEqual([
      ['NAME', 'ACTION', 'ENFORCED', 'REPLICAS', 'VIOLATIONS', 'WARNINGS', 'IDLE', 'AGE', 'REASON'],
      ['shown', 'Deny', 'False', '2/3', '7', '2', expect.any(String), 'Syncing'],
    ]);
  });

  test('show when an exception expires', async () => {
    await apply(gateException('backfill', { reason: 'Backfill', expires: '2099-01-31T00:00:00Z' }));
    await setStatus('gateexception/backfill', {
      conditions: [{ type: 'Accepted', status: 'True' }],
      policies: 'a,b',
      warnings: 0,
      expired: false,
    });
    expect(await table('gateexceptions')).toEqual([
      ['NAME', 'POLICY', 'ACCEPTED', 'WARNINGS', 'EXPIRED', 'EXPIRES', 'REASON', 'AGE'],
      ['backfill', 'a,b', 'True', '0', 'false', '2099-01-31T00:00:00Z', 'Backfill', expect.any(String)],
    ]);
  });

  test('store a ledger in a namespace', async () => {
    const spec = { format: 1, uid: 'u', floors: { 'Ingress.networking.k8s.io': '12' }, holds: '[]' };
    const ledger = {
      apiVersion: 'tallygate.dev/v1alpha1',
      kind: 'GateLedger',
      metadata: { name: 'l' },
      spec,
    };
    expect(await apply(ledger)).toMatchObject({ metadata: { namespace: 'default' }, spec });
  });
});
