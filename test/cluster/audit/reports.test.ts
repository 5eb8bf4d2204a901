import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { BackgroundAudit } from '../../../src/controllers/audit/background-audit.js';
import { connect } from '../../../src/kube/connect.js';
import { discover } from '../../../src/kube/discovery.js';
import { readInstalledPolicies } from '../../../src/replica/policies/installed-policies.js';
import { systemClock } from '../../../src/util/clock.js';
import { createAll } from '../../bench/fixtures.js';
import { observed } from '../../support/audits.js';
import { eventually } from '../../support/eventually.js';
import { configMap, namespace, pod } from '../../support/fixtures/objects.js';
import { minimalReportCrds, publishedReportCrds } from '../../support/fixtures/report-crds.js';
import { crdsServed, installCrds } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { parseMetrics, sumOf } from '../../support/replica.js';

const MANAGED_BY = 'app.kubernetes.io/managed-by';
const OWNED = { metadata: { labels: { owner: 'me' } } };
const require = [{ path: 'object.metadata.labels.owner', exists: true }];
const policy = gatePolicy('owners', {
  severity: 'high',
  match: { namespaces: ['a', 'b', 'c', 'taken*'] },
  rules: [
    { name: 'pods', match: { kinds: ['Pod'] }, require },
    { name: 'maps', match: { kinds: ['ConfigMap'] }, action: 'Warn', require },
    { name: 'spaces', match: { kinds: ['Namespace'], names: ['a'] }, require },
    { name: 'count', match: { kinds: ['Pod'] }, limit: { per: ['namespace'], max: 1 } },
    {
      name: 'fails',
      match: { kinds: ['Pod'], names: ['odd'] },
      require: [{ cel: 'object.metadata.labels.x == "y"' }],
    },
    { name: 'who', match: { kinds: ['Pod'], excludeUsers: ['root'] }, require },
    { name: 'reports', match: { kinds: ['Report.openreports.io'], names: ['tallygate'] }, require },
  ],
});
const report = (namespace, name = 'tallygate') => ({
  apiVersion: 'openreports.io/v1alpha1',
  kind: 'Report',
  metadata: { namespace, name },
});

describeCluster('the results of a background audit', () => {
  const plane = useControlPlane();
  let admin;
  const stored = (object) => ok(plane.api.get(object));

  /** One run by a new instance, as after a restart. */
  async function run(connection = admin) {
    const { catalog } = await discover(admin);
    const { set } = await readInstalledPolicies(admin, catalog);
    const { client, writes } = observed(connection);
    const registry = new Registry();
    const { promise, log, warnings } = firstLog();
    const audit = new BackgroundAudit({
      client,
      namespace: 'default',
      registry,
      clock: systemClock,
      intervalMs: 3_600_000,
      logger: { debug: log, info: log, warn: log, error: log },
      catalog: () => catalog,
      policies: () => set,
    });
    const term = new AbortController();
    void audit.run(term.signal);
    const logged = await promise;
    const samples = parseMetrics(await registry.metrics());
    term.abort();
    const metric = (name) => sumOf(samples, `tallygate_audit_${name}`);
    const unwritten = (object, reason) => sumOf(samples, 'tallygate_audit_unwritten', { object, reason });
    return { writes, logged, warnings, metric, unwritten };
  }

  function firstLog() {
    let log;
    const warnings = [];
    const promise = new Promise((resolve) => {
      log = (fields, message) =>
        message.includes('not written') ? warnings.push(...fields.reasons) : resolve({ ...fields, message });
    });
    return { promise, log, warnings };
  }

  beforeAll(async () => {
    await installCrds(plane);
    await createAll(plane.api, [
      ...minimalReportCrds,
      policy,
      ...['a', 'b', 'c', 'taken'].map((name) => namespace(name)),
    ]);
    await crdsServed(plane, minimalReportCrds);
    const maps = Array.from({ length: 130 }, (_, index) => configMap('a', `map-${index}`));
    await createAll(plane.api, [
      ...maps,
      pod('a', 'one'),
      pod('a', 'odd'),
      pod('b', 'two'),
      configMap('c', 'map'),
    ]);
    admin = await connect({ kubeconfig: plane.kubeconfig });
    await eventually(
      async () =>
        (await discover(admin)).catalog.resources.filter(({ group }) => group === 'openreports.io').length ===
        2,
    );
  });
  afterAll(() => admin.close());

  test('go to status, metrics and one capped report for each namespace', async () => {
    const conditions = [{ type: 'Accepted', status: 'True' }];
    await ok(plane.api.patch(policy, { status: { conditions } }, { subresource: 'status' }));
    const { logged, metric } = await run();
    expect(logged).toMatchObject({ message: 'audited the cluster', violations: 136, errors: 1 });
    expect(['violations', 'errors', 'incomplete'].map(metric)).toEqual([136, 1, 0]);
    expect(metric('last_success_timestamp_seconds')).toBeGreaterThan(0);

    const { status } = await stored(policy);
    expect(status).toMatchObject({
      conditions,
      audit: {
        violations: 136,
        errors: 1,
        observedGeneration: 1,
        skipped: ['who: it depends on the requester'],
      },
    });
    expect(status.audit.lastRun).toMatch(/^\d{4}-.*:\d\dZ$/);
    expect(status.audit.sample.map(({ rule }) => rule)).toEqual(['pods', 'maps', 'spaces', 'count', 'pods']);

    expect(status.audit.matches).toMatchObject({ observedGeneration: 1, idle: 1 });
    expect(status.audit.matches.rules.slice(0, 2)).toEqual([
      { name: 'reports', matched: 0, excepted: 0, inNoGroup: 0, warning: 'it matched no object' },
      { name: 'pods', matched: 3, excepted: 0, inNoGroup: 0 },
    ]);

    const { items } = await ok(plane.api.list(report(undefined)));
    expect(items.map(({ metadata }) => metadata.namespace)).toEqual(['a', 'b', 'c']);
    expect(items[0].summary).toEqual({ pass: 0, skip: 0, fail: 3, warn: 130, error: 1 });
    expect(items[0].results).toHaveLength(100);
    const { uid } = (await stored(pod('b', 'two'))).metadata;
    expect(items[1].results).toMatchObject([
      { policy: 'owners', rule: 'pods', result: 'fail', severity: 'high', resources: [{ name: 'two', uid }] },
    ]);
    expect((await stored({ ...report(undefined), kind: 'ClusterReport' })).results).toMatchObject([
      { rule: 'spaces' },
    ]);
  });

  test('counts that a replica of an earlier release left behind are replaced, and are no new result', async () => {
    const { matches } = (await stored(policy)).status.audit;
    const lastRun = '2020-01-01T00:00:00Z';
    for (const left of [null, { observedGeneration: 0, idle: 9, rules: [{ name: 'gone' }] }]) {
      await ok(
        plane.api.patch(policy, { status: { audit: { lastRun, matches: left } } }, { subresource: 'status' }),
      );
      await run();
      expect((await stored(policy)).status.audit).toMatchObject({ lastRun, matches });
    }
  });

  test('are not written again when nothing changed', async () => {
    const { writes, logged } = await run();
    expect({ writes, violations: logged.violations }).toEqual({ writes: [], violations: 136 });
  });

  test('are put right after an edit, and removed when clean', async () => {
    await ok(
      plane.api.patch(report('b'), {
        metadata: { labels: { theirs: 'kept' } },
        results: [],
      }),
    );
    await ok(plane.api.patch(configMap('c', 'map'), OWNED));
    expect((await run()).writes).toEqual([
      'PATCH /apis/tallygate.dev/v1alpha1/gatepolicies/owners/status',
      'PUT /apis/openreports.io/v1alpha1/namespaces/b/reports/tallygate',
      'DELETE /apis/openreports.io/v1alpha1/namespaces/c/reports/tallygate',
    ]);
    expect(await stored(report('b'))).toMatchObject({
      metadata: { labels: { theirs: 'kept' } },
      results: [{ rule: 'pods' }],
    });
  });

  test('stand for a kind that could not be read, while the rest moves on', async () => {
    const user = plane.user('no-maps');
    const resources = 'pods,namespaces,gatepolicies,gatepolicies/status,reports,clusterreports,leases';
    await plane.kubectl(['create', 'clusterrole', 'no-maps', '--verb=*', `--resource=${resources}`]);
    await plane.kubectl([
      'create',
      'clusterrolebinding',
      'no-maps',
      '--clusterrole=no-maps',
      '--user=no-maps',
    ]);
    await eventually(() => ok(user.api.get('/api/v1/pods')));
    const client = await connect({ kubeconfig: user.kubeconfig });

    const { writes, logged, metric } = await run(client);
    expect(writes).toEqual(['PATCH /apis/tallygate.dev/v1alpha1/gatepolicies/owners/status']);
    expect(logged.message).toBe('the audit is incomplete');
    expect(['incomplete', 'last_success_timestamp_seconds'].map(metric)).toEqual([1, 0]);
    expect((await stored(policy)).status.audit.incomplete).toEqual([
      expect.stringContaining("ConfigMap can't be listed"),
    ]);

    for (const fixed of [pod('a', 'one'), pod('b', 'two')]) await ok(plane.api.patch(fixed, OWNED));
    await run(client);
    client.close();
    expect((await stored(report('a'))).summary).toMatchObject({ fail: 2, warn: 130 });
    expect((await stored(report('b'))).results).toEqual([]);

    await run();
    expect((await plane.api.get(report('b'))).status).toBe(404);
    expect((await stored(policy)).status.audit).not.toHaveProperty('incomplete');
  });

  const PATH = '/apis/openreports.io/v1alpha1/namespaces';
  const createAs = (manager, object) =>
    ok(
      plane.api.request(
        'POST',
        `${PATH}/${object.metadata.namespace}/reports?fieldManager=${manager}`,
        object,
      ),
    );
  /** As version 0.1.0 writes one, and as a tenant can. */
  const unsealed = (namespace, annotations = {}) => ({
    ...report(namespace),
    metadata: { ...report(namespace).metadata, labels: { [MANAGED_BY]: 'tallygate' }, annotations },
    summary: { fail: 1 },
    results: [{ source: 'tallygate', message: 'mine' }],
  });
  const expectSuccess = ({ logged, metric }) => {
    expect(logged.message).toBe('audited the cluster');
    expect(metric('last_success_timestamp_seconds')).toBeGreaterThan(0);
  };

  test("never touch another's report, however like ours, and succeed all the same", async () => {
    await createAll(plane.api, [namespace('taken-too')]);
    await createAll(plane.api, [configMap('taken', 'map'), configMap('taken-too', 'map')]);
    const { annotations } = (await stored(report('a'))).metadata;
    await ok(plane.api.delete(report('a')));
    const key = await ok(
      plane.api.get('/apis/coordination.k8s.io/v1/namespaces/default/leases/tallygate-reports'),
    );
    await eventually(() => Date.now() > Date.parse(key.metadata.creationTimestamp) + 1000);
    // With violations: a forgery with our seal, and a plain one. With none: a forgery, and another name.
    const theirs = [unsealed('a', annotations), report('taken'), unsealed('b'), report('b', 'scanner')];
    const before = await Promise.all(theirs.map((object) => createAs('tallygate', object)));

    const outcome = await run();
    expectSuccess(outcome);
    expect(outcome.unwritten('report', 'taken')).toBe(2);
    expect(outcome.warnings[1]).toContain('Report taken/tallygate: someone else made it');
    expect(await Promise.all(theirs.map(stored))).toEqual(before);
    expect((await stored(report('taken-too'))).summary.warn).toBe(1);

    for (const object of theirs) await ok(plane.api.delete(object));
    expect((await run()).unwritten('report', 'taken')).toBe(0);
  });

  test('stay ours without their label, and get it back', async () => {
    await ok(plane.api.patch(report('taken-too'), { metadata: { labels: null } }));
    await run();
    expect((await stored(report('taken-too'))).metadata.labels).toEqual({ [MANAGED_BY]: 'tallygate' });
  });

  test('take over what version 0.1.0 wrote, before an upgrade or in a rollback', async () => {
    const { summary, results } = await stored(report('a'));
    for (const name of ['a', 'taken']) await ok(plane.api.delete(report(name)));
    await createAs('tallygate', { ...unsealed('a'), summary, results });
    expect((await run()).writes).toContain(`PUT ${PATH}/a/reports/tallygate`);

    await ok(plane.api.delete(report('taken')));
    await createAs('tallygate', unsealed('taken'));
    await createAs('tallygate', unsealed('b'));
    const labelled = await createAs('kubectl-create', unsealed('c'));
    await ok(plane.api.delete('/apis/coordination.k8s.io/v1/namespaces/default/leases/tallygate-reports'));
    expect((await run()).metric('unwritten')).toBe(0);
    expect((await stored(report('taken'))).results).toMatchObject([{ rule: 'maps' }]);
    expect((await plane.api.get(report('b'))).status).toBe(404);
    expect(await stored(report('c'))).toEqual(labelled);
    expect((await run()).writes).toEqual([]);
  });

  test('that admission refuses are counted, and the rest succeed', async () => {
    const rule = (apiGroups, resources, operations) => ({
      apiGroups,
      apiVersions: ['*'],
      resources,
      operations,
    });
    const name = 'refuse';
    const admission = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
    const binding = {
      ...admission,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: name, validationActions: ['Deny'] },
    };
    const resourceRules = [
      rule(['openreports.io'], ['reports'], ['UPDATE']),
      rule(['tallygate.dev'], ['gatepolicies/status'], ['UPDATE']),
    ];
    const validations = [{ expression: "has(request.namespace) && request.namespace != 'taken'" }];
    await createAll(plane.api, [
      {
        ...admission,
        kind: 'ValidatingAdmissionPolicy',
        spec: { matchConstraints: { resourceRules }, validations },
      },
      binding,
    ]);
    const isRefused = async () =>
      (await plane.api.patch(report('taken'), { metadata: { labels: { at: `${Date.now()}` } } })).status ===
      422;
    await eventually(isRefused);
    // It is made anew, and is left with the seal of a report that has no uid yet.
    await ok(plane.api.delete(report('taken')));
    await createAll(plane.api, [configMap('taken-too', 'more')]);

    const outcome = await run();
    expectSuccess(outcome);
    expect([outcome.unwritten('report', 'refused'), outcome.unwritten('status', 'refused')]).toEqual([1, 1]);
    expect((await stored(report('taken-too'))).summary.warn).toBe(2);

    await ok(plane.api.delete(binding));
    await eventually(async () => !(await isRefused()));
    await createAll(plane.api, [configMap('taken', 'more')]);
    expect((await run()).metric('unwritten')).toBe(0);
    expect((await stored(report('taken'))).summary.warn).toBe(2);
  });

  test('are no success if Tallygate lacks the permission to write them', async () => {
    const user = plane.user('reader');
    const resources = 'pods,configmaps,namespaces,gatepolicies,reports,clusterreports,leases';
    await plane.kubectl(['create', 'clusterrole', 'reader', '--verb=get,list', `--resource=${resources}`]);
    await plane.kubectl(['create', 'clusterrolebinding', 'reader', '--clusterrole=reader', '--user=reader']);
    await eventually(() => ok(user.api.get('/api/v1/pods')));
    await ok(plane.api.delete(report('taken')));
    const client = await connect({ kubeconfig: user.kubeconfig });
    const { logged, metric } = await run(client);
    client.close();
    expect(logged.reasons).toEqual([expect.stringContaining('cannot create resource "reports"')]);
    expect(metric('last_success_timestamp_seconds')).toBe(0);
  });

  (publishedReportCrds.length > 0 ? test : test.skip)(
    'are accepted whole by the published CRDs of both formats',
    async () => {
      for (const crd of minimalReportCrds) await ok(plane.api.delete(crd));
      for (const crd of publishedReportCrds) await eventually(() => ok(plane.api.create(crd)));
      await crdsServed(plane, publishedReportCrds);
      const kinds = [
        report('a'),
        { ...report(undefined), kind: 'ClusterReport' },
        { ...report('a'), apiVersion: 'wgpolicyk8s.io/v1alpha2', kind: 'PolicyReport' },
        { ...report(undefined), apiVersion: 'wgpolicyk8s.io/v1alpha2', kind: 'ClusterPolicyReport' },
      ];
      const reports = await eventually(async () => {
        expect((await run()).logged.message).toBe('audited the cluster');
        return Promise.all(kinds.map(stored));
      });
      expect(reports.map(({ results }) => results.length)).toEqual([100, 1, 100, 1]);
      // A field that the schema had pruned would make the report differ, and be written again.
      expect((await run()).writes).toEqual([]);
    },
  );
});
