import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import {
  admissionsOn,
  conditionOf,
  labelPolicy,
  leaderOf,
  MUTATING,
  PATIENT,
  VALIDATING,
} from '../../support/admissions.js';
import { findObject } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { configMap, pod } from '../../support/fixtures/objects.js';
import { startRefusingProxy } from '../../support/network/refusing-proxy.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const ENFORCER_OFF = 'admissions.enforcer/disabled';
const NOT_AKS = { key: 'kubernetes.azure.com/managedby', operator: 'NotIn', values: ['aks'] };

const DEFAULTS = gatePolicy('defaults', {
  match: { kinds: ['Secret'] },
  rules: [{ name: 'r', mutate: { defaults: { metadata: { labels: { owner: 'nobody' } } } } }],
});

describeCluster('on a cluster that has views on webhook configurations', () => {
  const plane = useControlPlane();
  const { addNamespaces, dryRun } = admissionsOn(plane);
  let tallygate: Tallygate;
  let proxy: Awaited<ReturnType<typeof startRefusingProxy>>;
  let vet: (configuration) => string | undefined = () => undefined;

  const startReplica = () => tallygate.startReplica({ args: [`--kubeconfig=${proxy.kubeconfig}`] });
  const enforcedOn = (policy: string) =>
    Promise.all(tallygate.replicas.map((replica) => replica.metric('tallygate_policy_enforced', { policy })));
  const withReason = (name: string, reason: string, message = /./) =>
    eventually(async () => {
      const policy = await ok(plane.api.get(gatePolicy(name)));
      expect(conditionOf(policy)).toMatchObject({
        status: 'False',
        reason,
        message: expect.stringMatching(message),
      });
      return policy;
    });

  beforeAll(async () => {
    tallygate = await startTallygate(plane, {
      replicas: 0,
      values: { ...PATIENT, audit: { interval: '0' } },
    });
    proxy = await startRefusingProxy(plane, tallygate.account, (configuration) => vet(configuration));
    await Promise.all([startReplica(), startReplica(), addNamespaces('maps', 'pods', 'mixed')]);
    await tallygate.applyPolicy(labelPolicy('maps', ['ConfigMap']));
    await tallygate.applyPolicy(DEFAULTS);
  });
  afterEach(() => {
    vet = () => undefined;
  });
  afterAll(async () => {
    await tallygate?.stop();
    proxy?.stop();
  });

  test("no entry can be sent requests from the control plane's namespaces, as GKE asks", async () => {
    for (const configuration of [VALIDATING, MUTATING]) {
      for (const { namespaceSelector } of (await ok(plane.api.get(configuration))).webhooks) {
        const values = expect.arrayContaining(['kube-system', 'kube-node-lease']);
        expect(namespaceSelector.matchExpressions).toEqual([
          { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values },
        ]);
      }
    }
  });

  test.each([VALIDATING, MUTATING])("the $kind keeps AKS's enforcer off", async (configuration) => {
    expect(findObject(tallygate.objects, configuration.kind).metadata.annotations[ENFORCER_OFF]).toBe('true');
    await ok(
      plane.api.patch(configuration, { metadata: { annotations: { [ENFORCER_OFF]: null, theirs: 'kept' } } }),
    );
    await eventually(async () =>
      expect((await ok(plane.api.get(configuration))).metadata.annotations).toEqual({
        [ENFORCER_OFF]: 'true',
        theirs: 'kept',
      }),
    );
  });

  test('a rule that is rejected affects only its policy, under any leader', async () => {
    vet = ({ webhooks }) =>
      webhooks.some(({ rules }) => rules.some(({ resources }) => resources.includes('persistentvolumes')))
        ? "pairs are not allowed in webhook rules: ('','persistentvolumes')"
        : undefined;
    const untouched = await tallygate.waitForCondition('maps', 'Enforced');
    await ok(plane.api.create(labelPolicy('mixed', ['PersistentVolume', 'Pod'])));
    await withReason(
      'mixed',
      'Rejected',
      /CREATE persistentvolumes, UPDATE persistentvolumes, so .*pairs are not allowed/,
    );

    await tallygate.applyPolicy(labelPolicy('pods', ['Pod']));
    expect(await dryRun(pod('pods', 'bare'))).toBe('denied by pods/label');
    expect(await dryRun(pod('mixed', 'bare'))).toBe('denied by mixed/label');
    expect(await ok(plane.api.get(untouched))).toEqual(untouched);
    expect(await enforcedOn('mixed')).toEqual([0, 0]);
    await eventually(async () => expect(await enforcedOn('pods')).toEqual([1, 1]));
    expect(await tallygate.metric('tallygate_webhook_rejected_rules')).toBe(2);

    // The next leader finds out for itself.
    await (await leaderOf(tallygate.replicas)).stop();
    await startReplica();
    await tallygate.applyPolicy(labelPolicy('services', ['Service']));
    await withReason('mixed', 'Rejected');

    // The rule is tried again after 30 s, which a unit test of the registrations shows on an injected clock.
    await tallygate.deletePolicies('mixed', 'pods', 'services');
  });

  test('a refusal of every configuration is blamed on no rule, and what is registered stays', async () => {
    vet = () => 'webhooks are frozen';
    await ok(plane.api.create(labelPolicy('frozen', ['LimitRange'])));
    await withReason('frozen', 'NotRegistered', /can't be written: webhooks are frozen/);
    expect(conditionOf(await ok(plane.api.get(gatePolicy('maps')))).status).toBe('True');
    vet = () => undefined;
    await tallygate.waitForCondition('frozen', 'Enforced');
  });

  test('a rule that the cluster drops without a word is not taken for registered', async () => {
    vet = ({ webhooks }) => {
      for (const { rules } of webhooks)
        for (const rule of rules) rule.resources = rule.resources.filter((name) => name !== 'endpoints');
      return undefined;
    };
    await ok(plane.api.create(labelPolicy('dropped', ['Endpoints'])));
    await withReason('dropped', 'NotRegistered', /stored without a rule that it needs/);
    await tallygate.waitForCondition('maps', 'Enforced');
    await tallygate.deletePolicies('dropped');
  });

  test('a fight slows down, shows in status and in a metric, and is forgotten when it ends', async () => {
    const editedAt: number[] = [];
    const enforce = async () => {
      const stored = await ok(plane.api.get(VALIDATING));
      const selectors = stored.webhooks.map(({ namespaceSelector }) => namespaceSelector.matchExpressions);
      if (selectors[0].some(({ key }) => key === NOT_AKS.key)) return;
      for (const selector of selectors) selector.push(NOT_AKS);
      if ((await plane.api.replace(stored)).status === 200) editedAt.push(performance.now());
    };
    await eventually(
      async () => {
        await enforce();
        return editedAt.length === 6;
      },
      { intervalMs: 50 },
    );
    expect(editedAt[5] - editedAt[4]).toBeGreaterThan(1500);

    await withReason(
      'maps',
      'Contested',
      /keeps changing its ValidatingWebhookConfiguration \(namespaceSelector\)/,
    );
    const validate = { webhook: 'validate' };
    expect(await tallygate.metric('tallygate_webhook_contested', validate)).toBe(1);
    expect(await tallygate.metric('tallygate_webhook_foreign_edits_total', validate)).toBeGreaterThanOrEqual(
      5,
    );
    expect(conditionOf(await ok(plane.api.get(DEFAULTS))).status).toBe('True');
    expect(await dryRun(configMap('maps', 'bare'))).toBe('denied by maps/label');

    await tallygate.waitForCondition('maps', 'Enforced');
    expect(await tallygate.metric('tallygate_webhook_contested')).toBe(0);
  });

  test('the switch-off shows on every replica, and status says how to come back', async () => {
    await eventually(async () => expect(await enforcedOn('defaults')).toEqual([1, 1]));
    await ok(plane.api.delete(MUTATING));
    const { message } = conditionOf(
      await withReason('defaults', 'NotRegistered', /switched off.*helm upgrade/),
    );
    expect(message).not.toMatch(/forbidden|cannot create/);
    await eventually(async () => expect(await enforcedOn('defaults')).toEqual([0, 0]));

    await ok(plane.api.create(MUTATING));
    await eventually(async () => expect(await enforcedOn('defaults')).toEqual([1, 1]));
  });
});
