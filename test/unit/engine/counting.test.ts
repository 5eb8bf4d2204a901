import { describe, expect, test } from '@jest/globals';
import { Engine } from '../../../src/engine/engine.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { Ledger } from '../../../src/ledger/ledger.js';
import { gateException, gatePolicy, requestFor, staticEngineOf } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { engineOf, judge, make, NEVER, policyOf, said, yaml } from './helpers.js';

const pod = (key, body) => make('Pod', key, body);
const inPhase = (key, phase) => pod(key, { status: { phase } });
const waiting = [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }];
const crashing = (key, lists = ['containerStatuses']) =>
  pod(key, { status: { phase: 'Running', ...Object.fromEntries(lists.map((list) => [list, waiting])) } });
const using = (key, ...amounts) =>
  pod(key, { spec: { containers: amounts.map((memory) => ({ resources: { limits: { memory } } })) } });
const namespaces = [
  make('Namespace', 'a', { labels: { project: 'x' }, annotations: { max: '2' } }),
  make('Namespace', 'b', { labels: { project: 'x' } }),
];
const PROJECT = 'per: [namespaceObject.metadata.labels.project]';
const SUM = 'sum: "containers[*].resources.limits.memory"';

describe('limit', () => {
  test.each([
    ['max: 2', [pod('b/1')], pod('a/new'), ''],
    ['max: 1', [pod('b/1')], pod('a/new'), 'the cluster 1/1'],
    ['max: 0', [], pod('a/new'), 'the cluster 0/0'],
    ['max: 1', [pod('a/new')], pod('a/new'), ''],
    ['max: 1', [inPhase('a/1', 'Succeeded'), inPhase('a/2', 'Failed')], pod('a/new'), ''],
    ['per: [namespace], max: 1', [pod('b/1')], pod('a/new'), ''],
    [`${PROJECT}, max: 1`, [pod('b/1')], pod('a/new'), 'x 1/1'],
    [`${PROJECT}, max: 0`, [], pod('c/new'), ''],
    ['podStates: [Pending], max: 1', [inPhase('a/1', 'Running')], pod('a/new'), ''],
    [
      'podStates: [Pending], max: 1',
      [inPhase('a/1', 'Pending')],
      inPhase('a/new', 'Running'),
      'the cluster 1/1',
    ],
    ['podStates: [Failed], max: 0', [inPhase('a/1', 'Failed')], pod('a/new'), 'the cluster 1/0'],
    [
      'podStates: [CrashLoopBackOff, Running], max: 1',
      [crashing('a/1', ['containerStatuses', 'initContainerStatuses'])],
      pod('a/new'),
      '',
    ],
    [
      'podStates: [CrashLoopBackOff], max: 1',
      [crashing('a/1'), crashing('a/2', ['initContainerStatuses'])],
      pod('a/new'),
      'the cluster 2/1',
    ],
    ['of: {kinds: [Service]}, per: [namespace], max: 0', [make('Service', 'a/s')], pod('a/new'), 'a 1/0'],
    ['of: {kinds: [Service]}, per: [namespace], max: 1', [make('Service', 'a/s')], pod('a/new'), ''],
    ['of: {excludeNamespaces: [b]}, max: 1', [pod('b/1')], pod('a/new'), ''],
    ['max: "{{ namespaceObject.metadata.annotations.max ?? 1 }}"', [pod('a/1')], pod('a/new'), ''],
    [
      'max: "{{ namespaceObject.metadata.annotations.max ?? 1 }}"',
      [pod('a/1')],
      pod('b/new'),
      'the cluster 1/1',
    ],
    [`${SUM}, max: 2Gi`, [using('a/1', '1Gi', '512Mi')], using('a/new', '512Mi', undefined), ''],
    [`${SUM}, max: 2Gi`, [using('a/1', '1Gi', '512Mi')], using('a/new', '513Mi'), 'the cluster 1536Mi/2Gi'],
    [`${SUM}, max: 2G`, [using('a/1', '1500M')], using('a/new', '1G'), 'the cluster 1.5G/2G'],
    [
      `${SUM}, max: "{{ params.max ?? 1500m }}"`,
      [using('a/1', 1)],
      using('a/new', 1),
      'the cluster 1000m/1500m',
    ],
    [`${SUM}, max: 1`, [using('a/1', 5)], pod('a/new'), ''],
    [`${SUM}, max: 1`, [using('a/1', 5)], using('a/1', 4), '', using('a/1', 5)],
    [`${SUM}, max: 5`, [using('a/1', 4)], using('a/1', 5), '', using('a/1', 4)],
    [`${SUM}, max: 5`, [using('a/1', 4)], using('a/1', 6), 'the cluster 4/5', using('a/1', 4)],
    [`${SUM}, max: 5`, [using('a/1', 'bad')], using('a/1', 1), '', using('a/1', 'bad')],
    ['podStates: [Pending], max: 0', [pod('a/1')], pod('a/1'), '', pod('a/1')],
  ])('{%s} (row %#)', async (limit, stored, object, denial, oldObject = undefined) => {
    const policy = policyOf(`{message: "{{ group }} {{ current }}/{{ max }}", limit: {${limit}}}`);
    expect(await judge(policy, object, { inventory: [...stored, ...namespaces], oldObject })).toEqual(
      denial ? [denial] : [],
    );
  });

  test.each([
    [
      'podStates: [Pending], per: [namespace], max: 1',
      pod('a/1'),
      'namespace a has 1 Pending pod, and the maximum is 1',
    ],
    ['podStates: [CrashLoopBackOff], max: 0', crashing('a/1'), 'until you scale down or delete'],
    [`${SUM}, max: 5`, pod('a/1'), 'evaluation: containers[*].resources.limits.memory is "-1"'],
  ])('{%s} explains itself', async (limit, stored, text) => {
    const lines = await judge(policyOf(`{limit: {${limit}}}`), using('a/new', '-1'), { inventory: [stored] });
    expect(lines).toEqual([expect.stringContaining(text)]);
  });

  test('counts what the match selects, excepted objects included', async () => {
    const documents = [
      policyOf('{match: {namespaces: [a]}, limit: {max: 1}}'),
      gateException('e', '{policies: [{name: p}], match: {names: [vip]}}'),
    ];
    expect(await judge(documents, pod('a/new'), { inventory: [pod('b/1')] })).toEqual([]);
    expect(await judge(documents, pod('a/new'), { inventory: [pod('a/vip')] })).toHaveLength(1);
    expect(await judge(documents, pod('a/vip'), { inventory: [pod('a/1')] })).toEqual([]);
  });
});

const ingress = (key, ...hosts) => make('Ingress', key, { spec: { rules: hosts.map((host) => ({ host })) } });
const HOSTS = 'keys: ["object.spec.rules[*].host"]';

describe('unique', () => {
  const onIngresses = '{match: {kinds: [Ingress], excludeNamespaces: [free]}}';
  const hostname = 'compare: Hostname';

  test.each([
    ['', ingress('a/1', 'x.io'), ingress('a/2', 'y.io', 'x.io'), 'x.io a/1'],
    ['', ingress('a/1', 'x.io'), ingress('a/2', 'X.io'), ''],
    ['', ingress('a/1', 'x.io'), ingress('a/1', 'x.io', 'x.io'), ''],
    ['', ingress('a/1', undefined), ingress('a/2', undefined), ''],
    ['', ingress('free/1', 'x.io'), ingress('a/2', 'x.io'), 'x.io free/1'],
    ['', ingress('a/1', 'x.io'), ingress('free/2', 'x.io'), ''],
    ['', ingress('a/1', 'x.io'), ingress('a/2', 'x.io', 'y.io'), '', ingress('a/2', 'x.io')],
    ['', ingress('a/1', 'x.io'), ingress('a/2', 'x.io', 'y.io'), 'x.io a/1', ingress('a/2', 'y.io')],
    [hostname, ingress('a/1', 'x.io'), ingress('a/2', 'X.io.'), 'X.io. a/1'],
    [hostname, ingress('a/1', '*.x.io'), ingress('a/2', 'a.x.io'), 'a.x.io a/1'],
    [hostname, ingress('a/1', 'a.x.io'), ingress('a/2', '*.x.io'), '*.x.io a/1'],
    [hostname, ingress('a/1', '*.x.io'), ingress('a/2', 'x.io', 'a.b.x.io'), ''],
    [hostname, ingress('a/1', 'a.x.io'), ingress('a/2', 'b.x.io'), ''],
    [`${hostname}, except: [A.x.io]`, ingress('a/1', 'a.x.io'), ingress('a/2', 'a.x.io', '*.x.io'), ''],
    ['except: ["*.io"]', ingress('a/1', 'x.io'), ingress('a/2', 'x.io'), 'x.io a/1'],
    ['owner: namespace', ingress('a/1', 'x.io'), ingress('a/2', 'x.io'), ''],
    ['owner: namespace', ingress('a/1', 'x.io'), ingress('b/2', 'x.io'), 'x.io a/1'],
    ['owner: object.metadata.labels.team', ingress('a/1', 'x.io'), ingress('a/2', 'x.io'), 'x.io a/1'],
    ['per: [namespace]', ingress('a/1', 'x.io'), ingress('b/2', 'x.io'), ''],
    ['of: {namespaces: [b]}', ingress('a/1', 'x.io'), ingress('b/2', 'x.io'), ''],
  ])('{%s} (row %#)', async (fields, stored, object, denial, oldObject = undefined) => {
    const policy = policyOf(
      `{message: "{{ key }} {{ holder }}", unique: {${HOSTS}, ${fields}}}`,
      onIngresses,
    );
    expect(await judge(policy, object, { inventory: [stored], oldObject })).toEqual(denial ? [denial] : []);
  });

  test('takes compound keys from a CEL variable', async () => {
    const rule = `{variables: [{name: pairs, cel: "object.spec.rules.map(r, [r.host, namespace])"}], unique: {keys: ["variables.pairs[*]"]}}`;
    const inventory = [ingress('a/1', 'x.io')];
    expect(await judge(policyOf(rule, onIngresses), ingress('b/2', 'x.io'), { inventory })).toEqual([]);
    expect(await judge(policyOf(rule, onIngresses), ingress('a/2', 'x.io'), { inventory })).toEqual([
      '["x.io","a"] is already taken by Ingress a/1',
    ]);
  });

  test('an explanation gives each rule its own notes', async () => {
    const rules = [yaml(`{name: first, unique: {${HOSTS}}}`), { name: 'second', ...NEVER }];
    const engine = engineOf(gatePolicy('p', { ...yaml(onIngresses), rules }));
    const { explanations } = await engine.validate(requestFor(ingress('a/1', 'x.io')), { explain: true });
    expect(explanations.map(({ notes }) => notes)).toEqual([['"x.io" is free'], ['false is false']]);
  });
});

describe('holds', () => {
  /** An engine whose watch never shows what it admits. */
  function lagging(...documents) {
    const clock = new Timeline();
    const { policies, inventory } = staticEngineOf(documents, namespaces, clock);
    const writes = [];
    const store = { read: async () => undefined, write: async (contents) => writes.push(contents) };
    let ids = 0;
    const ledger = new Ledger({
      store,
      clock,
      watches: inventory,
      readVersion: async () => 0n,
      mayGrant: () => false,
      newId: () => `${ids++}`,
    });
    const engine = new Engine({
      policies: () => policies,
      catalog: () => builtinCatalog,
      inventory,
      clock,
      ledger,
    });
    return { writes, admit: (object, more, options) => engine.validate(requestFor(object, more), options) };
  }
  const one = '{limit: {max: 1}}';

  test.each([
    ['an admission', [policyOf(one)], {}, {}, 1],
    ['a dry run', [policyOf(one)], { dryRun: true }, {}, 0],
    ['an untrusted call', [policyOf(one)], {}, { isTrusted: false }, 0],
    ['Local', [policyOf(one, '{consistency: Local}')], {}, {}, 0],
    ['a denial', [policyOf('{limit: {max: 0}}')], {}, {}, 0],
    ["another policy's denial", [policyOf(one), policyOf(NEVER, {}, 'q')], {}, {}, 0],
    [
      'a second limit that is full',
      [policyOf(one), policyOf('{limit: {per: [namespace], max: 0}}', {}, 'q')],
      {},
      {},
      0,
    ],
    ['an update that adds nothing', [policyOf(one)], { oldObject: pod('a/1') }, {}, 0],
    ['two rules that count the same', [policyOf(one), policyOf('{limit: {max: 9}}', {}, 'q')], {}, {}, 1],
    ['a write that "when" skips', [policyOf('{when: [{cel: "false"}], limit: {max: 1}}')], {}, {}, 1],
    [
      'an ignored error in "when"',
      [policyOf('{when: [{cel: object.nothing}], limit: {max: 1}}', '{failurePolicy: Ignore}')],
      {},
      {},
      1,
    ],
    [
      'an ignored error in max',
      [policyOf('{limit: {max: "{{ object.metadata.name }}x"}}', '{failurePolicy: Ignore}')],
      {},
      {},
      1,
    ],
    ['an error that fails closed', [policyOf('{when: [{cel: object.nothing}], limit: {max: 1}}')], {}, {}, 0],
  ])('%s', async (_, documents, more, options, claims) => {
    const { admit, writes } = lagging(...documents);
    await admit(pod('a/1'), more, options);
    expect(writes.map(({ holds }) => holds[0].claims.length)).toEqual(claims ? [claims] : []);
  });

  test('a burst is decided in one write, and a denial by holds alone stays true once they are stored', async () => {
    const { admit, writes } = lagging(policyOf('{limit: {max: 10}}'));
    const verdicts = await Promise.all(Array.from({ length: 200 }, (_, at) => admit(pod(`a/${at}`))));
    expect([verdicts.filter(({ allowed }) => allowed).length, writes.length]).toEqual([10, 1]);
    expect(said(verdicts[199])[0]).toMatch(
      /\(10 of that had only just been admitted\).*; delete some of them.*stops counting within 40 s$/,
    );
    expect((await admit(pod('a/0'))).allowed).toBe(true);
  });

  test('an object with more claims than can be held is refused in words', async () => {
    const { admit } = lagging(policyOf(`{unique: {${HOSTS}}}`, '{match: {kinds: [Ingress]}}'));
    const hosts = Array.from({ length: 10_000 }, (_, at) => `h${at}.io`);
    expect(said(await admit(ingress('a/1', ...hosts)))).toEqual([
      expect.stringMatching(/10000 new claims.*in steps/),
    ]);
  });
});
