import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { admissionsOn, VALIDATING } from '../../support/admissions.js';
import { NAMESPACE, projectPath } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { configMap } from '../../support/fixtures/objects.js';
import { isAllowed } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gateException } from '../../support/policies.js';
import { startPrometheus, type Prometheus } from '../../support/prometheus.js';
import { startTallygate, type Replica, type Tallygate } from '../../support/tallygate.js';

const ALERTS = projectPath('manifests/chart/monitoring/alerts.yaml');
const [{ rules }] = parse(readFileSync(ALERTS, 'utf8')).groups;
const { panels } = JSON.parse(readFileSync(projectPath('manifests/chart/monitoring/dashboard.json'), 'utf8'));
const DOCS = ['metrics', 'alerts']
  .map((page) => readFileSync(projectPath(`docs/${page}.md`), 'utf8'))
  .join('');

const POLICY = `
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata: {name: maps}
spec:
  match: {namespaces: [default]}
  rules:
    - name: few
      match: {kinds: [ConfigMap]}
      limit: {per: [namespace], max: 3}
    - name: faulty
      match: {kinds: [ConfigMap], names: [faulty]}
      require: [{cel: object.data.absent == 'a'}]
    - name: steered
      match: {kinds: [Pod]}
      placement: {avoidNodes: {conditions: {Ready: 'False'}}, steer: true}
`;

// The chart does not let Tallygate read Secrets.
const FORBIDDEN_POLICY = {
  apiVersion: 'tallygate.dev/v1alpha1',
  kind: 'GatePolicy',
  metadata: { name: 'secrets' },
  spec: { match: { kinds: ['Secret'] }, rules: [{ name: 'few', limit: { max: 1 } }] },
};

// Each test goes on from where the last one left the cluster.
describeCluster('monitoring', () => {
  const plane = useControlPlane();
  const { askReplica, secretData } = admissionsOn(plane);
  let tallygate: Tallygate;
  let replica: Replica;
  let prometheus: Prometheus;

  const write = (name: string, dryRun = true) => plane.api.create(configMap('default', name), { dryRun });

  beforeAll(async () => {
    tallygate = await startTallygate(plane, {
      replicas: 0,
      values: { audit: { interval: '2s' }, rbac: { steering: true } },
    });
    replica = await tallygate.startReplica({ proxied: true });
    await tallygate.applyPolicy(POLICY);
    const target = (address: string) => ({ static_configs: [{ targets: [address] }] });
    prometheus = await startPrometheus(plane.directory, {
      global: { scrape_interval: '1s', evaluation_interval: '1s' },
      rule_files: [ALERTS],
      scrape_configs: [
        { job_name: 'tallygate', ...target(`127.0.0.1:${replica.metricsPort}`) },
        {
          job_name: 'apiserver',
          ...target(new URL(plane.server).host),
          scrape_interval: '3s',
          scheme: 'https',
          bearer_token: plane.token,
          tls_config: { ca_file: join(plane.directory, 'apiserver.crt') },
        },
      ],
    });
  });
  afterAll(() => Promise.all([prometheus?.stop(), tallygate?.stop()]));

  /** Pending counts too: the tests don't wait out each rule's `for`. */
  const activeAlerts = async () => (await prometheus.get('alerts')).alerts;

  /** Repeats `provoke`, since a rate needs a counter to rise between scrapes. */
  const alerted = (name: string, provoke: () => unknown = () => undefined, severity?: string) =>
    eventually(
      async () => {
        await provoke();
        return (
          (await activeAlerts()).find(
            ({ labels }) => labels.alertname === name && labels.severity === (severity ?? labels.severity),
          ) ?? false
        );
      },
      { what: name, intervalMs: 250, timeoutMs: 120_000 },
    );

  /** For an alert that one error is enough for, which waits out no `for`. */
  const fired = (name: string) =>
    eventually(
      async () =>
        (await activeAlerts()).find(({ labels, state }) => labels.alertname === name && state === 'firing') ??
        false,
      { what: name, intervalMs: 250 },
    );

  /** The rule's own query with another threshold, for a state that takes too long to bring about. */
  async function holdsWith(name: string, threshold: RegExp, replacement: string) {
    const { expr } = rules.find(({ alert }) => alert === name);
    expect(await prometheus.query(expr)).toEqual([]);
    await eventually(async () => (await prometheus.query(expr.replace(threshold, replacement))).length > 0, {
      what: name,
    });
  }

  test('raises no alert while all is well', async () => {
    await eventually(async () => {
      expect(await prometheus.query('tallygate_policy_enforced == 1')).toHaveLength(1);
      expect(await activeAlerts()).toEqual([]);
    });
    const [group] = (await prometheus.get('rules')).groups;
    expect(group.rules.map(({ name, health }) => [name, health])).toEqual(
      rules.map(({ alert }) => [alert, 'ok']),
    );
  });

  test('alerts on a rule that fails, a full limit and a missing permission', async () => {
    await write('faulty');
    const failing = await fired('TallygateRuleErrors');
    expect(failing.annotations.summary).toBe('maps/faulty fails on some objects.');

    for (const name of ['a', 'b', 'c']) await ok(write(name, false));
    expect((await alerted('TallygateLimitNearlyFull')).annotations.summary).toMatch(
      /default.* 100% of maps\/few/,
    );

    await ok(plane.api.create(FORBIDDEN_POLICY));
    expect((await alerted('TallygatePolicyNotEnforced')).labels.policy).toBe('secrets');
    await tallygate.deletePolicies('secrets');
  });

  test('has data for every query of the dashboard', async () => {
    replica.proxy?.cut();
    await eventually(async () => (await replica.metric('tallygate_watch_restarts_total')) > 0);
    replica.proxy?.resume();

    const queries = panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));
    expect(queries.length).toBeGreaterThan(15);
    for (const query of queries) {
      const expr = query.replaceAll('$job', 'tallygate').replaceAll('$__rate_interval', '1m');
      const hasData = async () => {
        await write('one-too-many');
        return (await prometheus.query(expr)).some(({ value: [, value] }) => Number.isFinite(Number(value)));
      };
      await eventually(hasData, { what: expr });
    }
  });

  test('documents every metric and alert', async () => {
    const exposed = [...(await replica.get('/metrics')).text.matchAll(/^# TYPE (tallygate_\w+)/gm)].map(
      ([, name]) => name,
    );
    const documented = (pattern: RegExp) => [...DOCS.matchAll(pattern)].map(([, name]) => name).sort();
    expect(documented(/^\| `(tallygate_\w+)`/gm)).toEqual(exposed.sort());
    expect(documented(/^\| `(Tallygate\w+)`/gm)).toEqual(rules.map(({ alert }) => alert).sort());
  });

  test.each([
    ['TallygateSlow', /> 0\.5$/m, '> 0'],
    ['TallygateCertificateExpiring', /< 7 \*/, '< 366 *'],
    ['TallygateAuditStale', /> 3600$/, '> 0'],
    ['TallygateNoLeader', /== 0$/, '== 1'],
    ['TallygateIndexIncomplete', /> 0$/, '== 0'],
    ['TallygateIndexNearlyFull', /> 0\.8$/m, '> 0'],
    ['TallygateContested', /== 1$/, '== 0'],
    ['TallygateWritesFailing', /> 0$/, '== 0'],
    ['TallygateDeletionHeld', /> 0$/, '== 0'],
  ])('%s is quiet only because of its threshold', holdsWith);

  test('alerts on an exception that is about to expire, and on none that has or is far from it', async () => {
    const inDays = { gone: -1, soon: 2, later: 4 };
    for (const [name, days] of Object.entries(inDays)) {
      const expires = new Date(Date.now() + days * 86_400_000).toISOString();
      await tallygate.applyPolicy(
        gateException(name, { policies: [{ name: 'maps' }], match: { names: [name] }, expires }),
      );
    }
    await eventually(async () =>
      expect(await prometheus.query('tallygate_exception_expired')).toHaveLength(3),
    );
    expect((await alerted('TallygateExceptionExpiring')).labels.exception).toBe('soon');
    const { expr } = rules.find(({ alert }) => alert === 'TallygateExceptionExpiring');
    expect(await prometheus.query(expr)).toHaveLength(1);
  });

  test('alerts when the ledger cannot be written', async () => {
    await ok(plane.api.delete(configMap('default', 'c')));
    const role = tallygate.objects.find(({ kind }) => kind === 'Role');
    const readOnly = role.rules.map((rule) =>
      rule.resources.includes('gateledgers')
        ? { ...rule, verbs: rule.verbs.filter((verb) => verb !== 'update') }
        : rule,
    );
    await ok(plane.api.apply({ ...role, rules: readOnly }));
    await eventually(
      async () =>
        !(await isAllowed(plane, {
          verb: 'update',
          group: 'tallygate.dev',
          resource: 'gateledgers',
          namespace: NAMESPACE,
        })),
    );

    // Straight to the replica, since the API server would repeat a call that gets a 429.
    const path = `/validate/${(await secretData()).token}`;
    expect((await askReplica(replica, configMap('default', 'c'), { path })).status.code).toBe(429);
    await fired('TallygateLedgerFailing');
    expect((await fired('TallygateCannotDecide')).labels).toMatchObject({ rule: 'few', severity: 'warning' });
    expect(await replica.metric('tallygate_rule_errors_total', { reason: 'unavailable' })).toBe(1);
    await alerted('TallygateCannotDecide', () => write('c', false), 'critical');
  });

  test('alerts on the switch-off', async () => {
    await ok(plane.api.delete(VALIDATING));
    expect((await alerted('TallygateSwitchedOff')).labels.webhook).toBe('validate');
    expect((await alerted('TallygatePolicyNotEnforced')).labels.policy).toBe('maps');
    await ok(plane.api.create(VALIDATING));
    await tallygate.waitForCondition('maps', 'Enforced');
  });

  test('alerts when the only replica loses the API server, and is scraped but not ready', async () => {
    replica.proxy?.cut();
    expect((await alerted('TallygateWatchStale')).annotations.summary).toMatch(/has lost its watch on \w+/);
    await alerted('TallygateDown');
    await alerted('TallygateReplicaDown');
    expect(await prometheus.query('up{job="tallygate"} == 1')).toHaveLength(1);
  });

  test('alerts when the webhook is down', async () => {
    await replica.kill();
    await eventually(async () => expect(await prometheus.query('tallygate_ready')).toEqual([]));
    await alerted('TallygateDown');
    await alerted('TallygateReplicaDown');
    await write('d');
    await fired('TallygateUnreachable');
    await alerted('TallygateUnreachable', () => write('d'), 'critical');
  });
});
