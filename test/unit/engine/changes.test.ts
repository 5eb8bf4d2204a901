import { describe, expect, test } from '@jest/globals';
import { InventoryView } from '../../../src/engine/inventory-view.js';
import { StoredObjects } from '../../../src/engine/stored-objects.js';
import { generatedBy } from '../../../src/policy/marks.js';
import { runsIn } from '../../../src/policy/policy.js';
import { policySet, staticEngineOf } from '../../support/policies.js';
import { judge, make, mutated, policyOf, said, yaml } from './helpers.js';

describe('mutate', () => {
  const pod = make(
    'Pod',
    'a/b',
    '{annotations: {dots: "2"}, spec: {priority: 1, containers: [{name: a, args: [x]}, {name: b}]}}',
  );

  test.each([
    ['{mutate: {merge: {spec: {priority: 2}}}}', '{priority: 2}'],
    ['{mutate: {defaults: {spec: {priority: 2, hostname: h}}}}', '{hostname: h}'],
    ['{mutate: {merge: {spec: {priority: "{{ object.metadata.annotations.dots }}"}}}}', '{priority: 2}'],
    [
      '{mutate: {patch: [{op: copy, from: /spec/hostname, path: /spec/subdomain}], defaults: {spec: {hostname: d}}, merge: {spec: {hostname: m}}}}',
      '{hostname: m, subdomain: m}',
    ],
    [
      '{mutate: {merge: {spec: {containers: [{name: a, args: [z]}, {name: c}]}}}}',
      '{containers: [{name: a, args: [z]}, {name: b}, {name: c}]}',
    ],
    [
      '{mutate: {patch: [{op: add, path: /spec/dnsConfig/searches/-, value: s}]}}',
      '{dnsConfig: {searches: [s]}}',
    ],
    ['{mutate: {patch: [{op: add, path: /spec/containers/0/args/-, value: x}]}}', '{}'],
    [
      '{forEach: {path: "containers[*]", as: c}, mutate: {defaults: {args: ["{{ c.name }}"]}}}',
      '{containers: [{name: a, args: [x]}, {name: b, args: [b]}]}',
    ],
    [
      '{forEach: {path: "containers[*]", as: c}, when: [{path: c.name, equals: b}], mutate: {merge: {tty: true}}}',
      '{containers: [{name: a, args: [x]}, {name: b, tty: true}]}',
    ],
  ])('%s', async (rule, changes) => {
    const { object, verdict } = await mutated(policyOf(rule), pod);
    expect([object.spec, said(verdict)]).toEqual([{ ...pod.spec, ...yaml(changes) }, []]);
  });

  test('runs by policy name, and variables see the object as mutated so far', async () => {
    const append = (name) =>
      policyOf(
        `{variables: [{name: v, cel: "object.spec.?hostname.orValue('') + '${name}'"}], mutate: {merge: {spec: {hostname: "{{ variables.v }}"}}}}`,
        {},
        name,
      );
    const twice = append('a');
    twice.spec.variables = twice.spec.rules[0].variables;
    twice.spec.rules = ['first', 'second'].map((name) => ({ name, mutate: twice.spec.rules[0].mutate }));
    expect((await mutated([append('b'), twice], pod)).object.spec.hostname).toBe('aab');
  });

  test.each([
    [
      '{action: Warn, mutate: {merge: {spec: {priority: 2}}}}',
      {},
      ['would be changed: replace /spec/priority = 2'],
      true,
    ],
    ['{mutate: {merge: {spec: {priority: 2}}}}', { oldObject: pod }, [], true],
    [
      '{mutate: {merge: {spec: {priority: 2}}, patch: [{op: replace, path: /spec/hostname, value: h}]}}',
      {},
      [expect.stringMatching(/^evaluation/)],
      false,
    ],
  ])('%s changes nothing', async (rule, more, lines, allowed) => {
    const { object, verdict } = await mutated(policyOf(rule), pod, more);
    expect([object, said(verdict), verdict.allowed]).toEqual([pod, lines, allowed]);
  });
});

describe('placement', () => {
  const avoiding = (nodes, more = '') =>
    policyOf(
      `{match: {where: [{path: object.metadata.labels.app, equals: a}]}, placement: {avoidNodes: {${nodes}}, ${more}}}`,
    );
  const unready = 'conditions: {Ready: "False"}';
  const bad = make(
    'Node',
    'bad',
    '{labels: {pool: a}, status: {conditions: [{type: Ready, status: "False"}]}}',
  );
  const pod = (app, nodeName) => make('Pod', 'a/p', { labels: { app }, spec: { nodeName } });
  const binding = (name) => make('Binding', 'a/p', { target: { name } });
  const denial = ['this pod may not run on node bad: its Ready is False'];

  test.each([
    ['conditions: {Ready: false, Other: "True"}', true],
    ['conditions: {Ready: "True"}', false],
    [`${unready}, selector: {matchLabels: {pool: b}}`, false],
    ['selector: {matchLabels: {pool: a}}', true],
    ['where: [{path: node.metadata.labels.pool, equals: "{{ object.metadata.labels.app }}"}]', true],
  ])('{%s} avoids the node: %s', async (nodes, isAvoided) => {
    expect(await judge(avoiding(nodes), pod('a', 'bad'), { inventory: [bad] })).toHaveLength(
      Number(isAvoided),
    );
  });

  test.each([
    ['pods/binding', binding('bad'), { subResource: 'binding' }, 'a', denial],
    ['bindings', binding('bad'), {}, 'a', denial],
    ['a Binding of another pod', binding('bad'), {}, 'b', []],
    ['a Binding to another node', binding('good'), {}, 'a', []],
    ['an update that makes a bound pod match', pod('a', 'bad'), { oldObject: pod('b', 'bad') }, 'b', denial],
    ['an update of a pod that is there', pod('a', 'bad'), { oldObject: pod('a', 'bad') }, 'a', []],
  ])('%s', async (_, object, more, app, lines) => {
    expect(await judge(avoiding(unready), object, { inventory: [bad, pod(app)], ...more })).toEqual(lines);
  });

  test('steers by a required affinity, once, and not under Warn', async () => {
    const policy = avoiding(unready, 'steer: true');
    const [steering] = policySet([policy]).rules[0].controllers;
    const { object } = await mutated(policy, pod('a'));
    expect(object.spec.affinity.nodeAffinity).toEqual({
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: steering.label, operator: 'DoesNotExist' }] }],
      },
    });
    expect((await mutated(policy, object)).object).toEqual(object);
    expect([steering.keyOf(bad), steering.keyOf(make('Node', 'good'))]).toEqual(['', undefined]);

    policy.spec.action = 'Warn';
    expect((await mutated(policy, pod('a'))).object).toEqual(pod('a'));
    expect(runsIn(policySet([policy]).rules[0], 'control')).toBe(false);
  });

  test("narrows each of a pod's own node terms, but for an empty one, which fits no node", async () => {
    const policy = avoiding(unready, 'steer: true');
    const away = { key: policySet([policy]).rules[0].controllers[0].label, operator: 'DoesNotExist' };
    const zone = { key: 'zone', operator: 'In', values: ['a'] };
    const matchFields = [{ key: 'metadata.name', operator: 'In', values: ['n'] }];
    const affinity = (...nodeSelectorTerms) => ({
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
    });
    const given = pod('a');
    const spec = { ...given.spec, affinity: affinity({ matchExpressions: [zone] }, { matchFields }, {}) };
    expect((await mutated(policy, { ...given, spec })).object.spec.affinity).toEqual(
      affinity({ matchExpressions: [zone, away] }, { matchFields, matchExpressions: [away] }, {}),
    );
  });
});

describe('generate', () => {
  const policy =
    policyOf(`{match: {kinds: [Deployment]}, when: [{none: "variables.budgets[*]", exists: true}],
    variables: [{name: budgets, lookup: {kind: PodDisruptionBudget, namespace: "{{ namespace }}"}}],
    generate: {object: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: "{{ object.metadata.name }}"}}}}`);
  const budget = make('PodDisruptionBudget', 'a/web');
  const generated = make('PodDisruptionBudget', 'a/web', {
    annotations: { 'tallygate.dev/generated-by': 'p/r' },
  });

  test.each([
    ['no budget', [], budget],
    ["a team's own budget", [budget], undefined],
    ['the budget that it made', [generated], budget],
  ])('beside %s', (_, stored, wanted) => {
    const { policies, inventory } = staticEngineOf([policy], stored);
    const storedObjects = new StoredObjects(policies, { view: new InventoryView(inventory) }, 0);
    const hides = (other) => generatedBy(other) !== undefined;
    expect(storedObjects.companionOf(make('Deployment', 'a/web'), policies.rules[0], hides)).toEqual(wanted);
  });
});
