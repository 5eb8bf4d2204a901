import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parseObjects } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { bundled, disruptionBudget } from '../../support/fixtures/bundled.js';
import { deployment } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate } from '../../support/tallygate.js';

// The tests are the steps of one policy's life, in order.
describeCluster('generation', () => {
  const plane = useControlPlane({ controllerManager: true });
  let tallygate;
  beforeAll(async () => {
    tallygate = await startTallygate(plane, {
      values: { rbac: { generate: [{ apiGroups: ['policy'], resources: ['poddisruptionbudgets'] }] } },
    });
  });
  afterAll(() => tallygate?.stop());

  function policy(edit = (rule) => rule) {
    const [object] = parseObjects(bundled('default-disruption-budget'));
    edit(object.spec.rules[0]);
    return object;
  }
  const deploy = (name) => ok(plane.api.create(deployment('default', name, 0)));
  const budget = (name, app = '', terms = {}) => disruptionBudget('default', name, app, terms);
  const stored = (name) => ok(plane.api.get(budget(name)));
  const untilGone = (name) => eventually(async () => (await plane.api.get(budget(name))).status === 404);
  let serial = 0;
  /** A new Deployment's budget shows that a whole pass has been made since. */
  async function afterPass() {
    for (const name of [`marker-${serial++}`, `marker-${serial++}`]) {
      await deploy(name);
      await eventually(() => stored(`${name}-default`));
    }
  }

  test('a budget appears for existing and new Deployments, owned by each', async () => {
    const existing = await deploy('existing');
    await tallygate.applyPolicy(policy());
    await deploy('new');
    expect(await eventually(() => stored('existing-default'))).toMatchObject({
      metadata: { ownerReferences: [{ kind: 'Deployment', uid: existing.metadata.uid }] },
      spec: { maxUnavailable: 1, selector: { matchLabels: { app: 'existing' } } },
    });
    await eventually(() => stored('new-default'));
    await ok(plane.api.delete(deployment('default', 'new')));
    await untilGone('new-default');
  });

  test("a team's own budget is neither doubled nor replaced, even under the generated name", async () => {
    await ok(plane.api.create(budget('theirs', 'covered', { minAvailable: 3 })));
    await ok(plane.api.create(budget('clash-default', 'something-else', { minAvailable: 7 })));
    await afterPass();
    await Promise.all(['covered', 'clash'].map(deploy));
    await afterPass();
    expect((await plane.api.get(budget('covered-default'))).status).toBe(404);
    const { metadata, spec } = await stored('clash-default');
    expect([metadata.generation, metadata.ownerReferences, spec.minAvailable]).toEqual([1, undefined, 7]);
  });

  test('it gives way to a budget that the team adds later, and returns when that goes', async () => {
    await ok(plane.api.create(budget('later', 'existing', { minAvailable: 1 })));
    await untilGone('existing-default');
    await ok(plane.api.delete(budget('later')));
    await eventually(() => stored('existing-default'));
  });

  test('it follows an edit that drops a field and renames the rule, and undoes a change by hand', async () => {
    const { uid } = (await stored('existing-default')).metadata;
    const edited = policy((rule) => {
      rule.name = 'renamed';
      rule.generate.object.spec = { minAvailable: '50%', selector: rule.generate.object.spec.selector };
    });
    await tallygate.applyPolicy(edited);
    const isAsEdited = async () => {
      const { metadata, spec } = await stored('existing-default');
      expect([metadata.uid, spec.minAvailable, spec.maxUnavailable]).toEqual([uid, '50%', undefined]);
    };
    await eventually(isAsEdited);
    await ok(plane.api.patch(budget('existing-default'), { spec: { minAvailable: 9 } }));
    await eventually(isAsEdited);
  });

  test('it survives a rule that fails to evaluate, and a rule under Warn', async () => {
    const { uid } = (await stored('existing-default')).metadata;
    await tallygate.applyPolicy(
      policy((rule) => rule.when.push({ cel: "object.metadata.name != 'existing' || object.spec.paused" })),
    );
    await afterPass();
    expect(
      await tallygate.metric('tallygate_rule_errors_total', { policy: 'default-disruption-budget' }),
    ).toBeGreaterThan(0);
    await tallygate.applyPolicy(policy((rule) => (rule.action = 'Warn')));
    await tallygate.applyPolicy(policy());
    await afterPass();
    expect((await stored('existing-default')).metadata.uid).toBe(uid);
  });

  test('it survives a broken edit that got in while Tallygate was down', async () => {
    const { uid } = (await stored('existing-default')).metadata;
    await tallygate.replicas[0].stop();
    await ok(plane.api.apply(policy((rule) => (rule.when = [{ path: 'objct.x', exists: true }]))));
    await tallygate.startReplica();
    await tallygate.waitForCondition('default-disruption-budget', 'Accepted', 'False');
    await afterPass();
    expect((await stored('existing-default')).metadata.uid).toBe(uid);
  });

  test("it goes with a policy that is deleted while Tallygate is down, and the teams' own stay", async () => {
    await tallygate.replicas[0].stop();
    await ok(plane.api.delete(policy()));
    await tallygate.startReplica();
    const names = async () =>
      (await ok(plane.api.list(budget('')))).items.map(({ metadata }) => metadata.name);
    await eventually(async () => expect(await names()).toEqual(['clash-default', 'theirs']));
  });
});
