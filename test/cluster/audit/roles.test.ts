import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { eventually } from '../../support/eventually.js';
import { ingress, namespace } from '../../support/fixtures/objects.js';
import { minimalReportCrds } from '../../support/fixtures/report-crds.js';
import { crdsServed } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { parseMetrics, sumOf } from '../../support/replica.js';
import { startTallygate } from '../../support/tallygate.js';

const hosts = (except = []) =>
  gatePolicy('hosts', {
    runAt: ['Background'],
    match: { kinds: ['Ingress'] },
    rules: [{ name: 'host', unique: { keys: ['object.spec.rules[*].host'], except } }],
  });
const report = {
  apiVersion: 'openreports.io/v1alpha1',
  kind: 'Report',
  metadata: { namespace: 'a', name: 'tallygate' },
};

describeCluster("audit in serve, with the chart's permissions", () => {
  const plane = useControlPlane();
  let tallygate;
  const auditStatus = async () => (await ok(plane.api.get(hosts()))).status.audit;
  const watchesOnIngresses = async () =>
    sumOf(parseMetrics(await ok(plane.api.get('/metrics'))), 'apiserver_longrunning_requests', {
      resource: 'ingresses',
      verb: 'WATCH',
    });
  let watchesBefore;

  beforeAll(async () => {
    for (const crd of minimalReportCrds) await ok(plane.api.create(crd));
    await crdsServed(plane, minimalReportCrds);
    await ok(plane.api.create(namespace('a')));
    for (const name of ['one', 'two']) await ok(plane.api.create(ingress('a', name, ['example.com'])));
    watchesBefore = await watchesOnIngresses();
    // So long an interval that every run here is caused by a change.
    tallygate = await startTallygate(plane, {
      replicas: 0,
      values: { audit: { separate: true, interval: '24h' } },
    });
  });
  afterAll(() => tallygate.stop());

  test('a webhook replica neither watches for a Background rule nor audits', async () => {
    const replica = await tallygate.startReplica({ args: ['--role=webhook'] });
    await tallygate.applyPolicy(hosts());
    expect(await watchesOnIngresses()).toBe(watchesBefore);
    expect(
      (await replica.metrics())
        .filter(({ name }) => name === 'tallygate_index_objects')
        .map(({ labels }) => labels.kind),
    ).not.toContain('Ingress.networking.k8s.io');
    expect(await auditStatus()).toBeUndefined();
  });

  test('an audit replica reports, without a watch', async () => {
    const replica = await tallygate.startReplica({ deployment: 'tallygate-audit' });
    await eventually(async () => expect((await ok(plane.api.get(report))).summary.fail).toBe(2));
    expect(await auditStatus()).toMatchObject({ violations: 2 });
    expect(await replica.metric('tallygate_audit_violations', { policy: 'hosts' })).toBe(2);
    expect(await watchesOnIngresses()).toBe(watchesBefore);
    await replica.stop();
  });

  test('a replica with both roles takes over without rewriting, and audits a changed policy at once', async () => {
    const before = [await ok(plane.api.get(report)), await auditStatus()];
    const replica = await tallygate.startReplica({ args: ['--role=all', '--audit-interval=24h'] });
    await replica.waitUntil('an audit', () =>
      replica.metric('tallygate_audit_last_success_timestamp_seconds'),
    );
    expect([await ok(plane.api.get(report)), await auditStatus()]).toEqual(before);

    await tallygate.applyPolicy(hosts(['example.com']));
    await eventually(async () => (await plane.api.get(report)).status === 404);
    expect(await auditStatus()).toEqual({
      violations: 0,
      observedGeneration: 2,
      lastRun: expect.any(String),
      matches: {
        observedGeneration: 2,
        idle: 1,
        rules: [
          {
            name: 'host',
            matched: 2,
            excepted: 0,
            inNoGroup: 0,
            warning: 'every object that it matched claims no key',
          },
        ],
      },
    });
    await tallygate.waitForCondition('hosts', 'Enforced');
  });
});
