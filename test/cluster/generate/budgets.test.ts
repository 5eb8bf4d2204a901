import { beforeAll, expect, test } from '@jest/globals';
import { times } from '../../support/admissions.js';
import { parseObjects } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { bundled, disruptionBudget } from '../../support/fixtures/bundled.js';
import { deployment } from '../../support/fixtures/objects.js';
import { useGeneration } from '../../support/generation.js';
import { describeCluster } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';

// The tests are the steps of one policy's life, in order.
describeCluster('the bundled default-disruption-budget', () => {
  const cluster = useGeneration();
  const { plane, standing } = cluster;
  let tallygate;
  beforeAll(() => {
    tallygate = cluster.tallygate();
  });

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

  const budgetsIn = async (name) =>
    (await ok(plane.api.list(disruptionBudget(name, '', '', {})))).items.map(({ metadata }) => metadata.name);
  function limitedTo(namespace, name, suffix = 'default') {
    const copy = policy(
      (rule) => (rule.generate.object.metadata.name = `{{ object.metadata.name }}-${suffix}`),
    );
    copy.spec.match.namespaces = [namespace];
    return { ...copy, metadata: { name } };
  }

  test('beside a copy that uses another name, each Deployment gets one budget, and writes stop', async () => {
    await cluster.createNamespace('twins');
    await tallygate.applyPolicy(limitedTo('twins', 'first'));
    await tallygate.applyPolicy(limitedTo('twins', 'second', 'other'));
    await Promise.all(times(10, (at) => cluster.create(deployment('twins', `app-${at}`, 0))));
    await standing('first', { made: 10 });
    await standing('second', {});
    expect(await cluster.writesWhileIdle()).toEqual([]);
    const written = cluster.writes().filter(({ namespace }) => namespace === 'twins');
    expect(written.map(({ name }) => name).sort()).toEqual(times(10, (at) => `app-${at}-default`));
  });

  test.each([
    ['both exist', [['web', 'web-canary'], []], 'web-default'],
    ['the canary comes later', [['web'], ['web-canary']], 'web-default'],
    ['the canary comes first', [['web-canary'], ['web']], 'web-canary-default'],
  ])("a canary's pods never get a second budget when %s", async (_, [before, after], only) => {
    const namespace = `canary-${serial++}`;
    function deployTrack(name) {
      const labels = { app: 'web', ...(name !== 'web' && { track: 'canary' }) };
      const object = deployment(namespace, name, 0, { spec: { selector: { matchLabels: labels } } });
      object.spec.template.metadata.labels = labels;
      return cluster.create(object);
    }
    await cluster.createNamespace(namespace);
    for (const name of before) await deployTrack(name);
    await tallygate.applyPolicy(limitedTo(namespace, namespace));
    await standing(namespace, { made: 1 });
    for (const name of after) await deployTrack(name);
    await cluster.create(deployment(namespace, 'zeta', 0));
    await standing(namespace, { made: 2 });
    const written = cluster.writes().filter((write) => write.namespace === namespace);
    expect(written.map(({ name }) => name)).toEqual([only, 'zeta-default']);
  });

  test('of two budgets that an edit brings over the same pods, one stays', async () => {
    const overlapping = (name, matchLabels) => {
      const object = deployment('edited', name, 0, { spec: { selector: { matchLabels } } });
      object.spec.template.metadata.labels = matchLabels;
      return cluster.create(object);
    };
    await cluster.createNamespace('edited');
    await overlapping('a', { app: 'a' });
    await overlapping('b', { track: 'b' });
    await tallygate.applyPolicy(limitedTo('edited', 'edited'));
    await standing('edited', { made: 2 });
    const labels = { app: 'a', track: 'b' };
    await ok(plane.api.patch(deployment('edited', 'b'), { spec: { template: { metadata: { labels } } } }));
    await standing('edited', { made: 1 });
    expect(await budgetsIn('edited')).toEqual(['a-default']);
    expect(
      cluster.logs('deleted a generated object').filter(({ policy }) => policy === 'edited'),
    ).toHaveLength(1);
  });
});
