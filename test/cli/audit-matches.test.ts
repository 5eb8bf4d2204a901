import { expect, test } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';
import { runTallygate, useDirectories } from '../support/command.js';
import { pod } from '../support/fixtures/objects.js';
import { gateException, gatePolicy } from '../support/policies.js';
import { deploymentOf } from '../support/reports/images.js';

const PASSES = 'require: [{cel: "true"}]';
const directoryWith = useDirectories();
const cwd = directoryWith({
  'p.yaml': [
    gatePolicy(
      'live',
      `{match: {kinds: [Pod]}, rules: [
      {name: all, ${PASSES}},
      {name: some, when: [{path: namespace, equals: a}], mutate: {merge: {kind: Pod}}},
      {name: team, limit: {per: [object.metadata.labels.team], max: 9}},
      {name: who, match: {users: [root]}, ${PASSES}}]}`,
    ),
    gatePolicy(
      'dead',
      `{match: {kinds: [Pod]}, rules: [
      {name: selector, match: {objectSelector: {matchLabels: {team: red}}}, ${PASSES}},
      {name: per, unique: {per: [object.metadata.labels.taem], keys: [object.metadata.name]}},
      {name: excused, match: {namespaces: [b]}, ${PASSES}}]}`,
    ),
    gateException(
      'e',
      '{policies: [{name: live, rules: [team]}, {name: dead, rules: [excused]}], match: {namespaces: [b]}}',
    ),
  ],
});
const input = toYaml([pod('a', 'one', { labels: { team: 'blue' } }), pod('a', 'two'), pod('b', 'three')]);
const audit = (...flags: string[]) =>
  runTallygate(['audit', '-p', 'p.yaml', '-i', '-', ...flags], { cwd, input });

test('the text has a row for each rule, names the idle ones, and does not call their policy clean', async () => {
  const { code, stdout } = await audit('--strict');
  expect(code).toBe(0);
  expect(stdout.split('\n').slice(0, 12)).toEqual([
    'RULE           MATCHED  EXCEPTED  IN NO GROUP',
    'dead/selector        0         0            0',
    'dead/per             3         0            3',
    'dead/excused         1         1            0',
    'live/all             3         0            0',
    'live/some            2         0            0',
    'live/team            3         1            1',
    '',
    'clean: live',
    'idle: dead/selector: it matched no object',
    'idle: dead/per: every object that it matched is in no group',
    'idle: dead/excused: every object that it matched is excepted',
  ]);
});

test.each(['object', 'workload'])('JSON has the counts, by %s', async (grouping) => {
  const { rules } = JSON.parse((await audit('-o', 'json', '--group-by', grouping)).stdout);
  expect([rules.length, rules[0], rules.at(-1)]).toEqual([
    6,
    {
      policy: 'dead',
      rule: 'selector',
      matched: 0,
      excepted: 0,
      inNoGroup: 0,
      warning: 'it matched no object',
    },
    { policy: 'live', rule: 'team', matched: 3, excepted: 1, inNoGroup: 1 },
  ]);
});

test('the page has them', async () => {
  const [, facts] = /class="facts">(.*?)<\/script>/.exec((await audit('-o', 'html')).stdout);
  expect(JSON.parse(facts).rules[1]).toEqual({
    cells: ['dead/per', '3', '0', '3'],
    warning: 'every object that it matched is in no group',
  });
});

test.each([
  ['unique: {keys: [object.spec.hots]}', 'every object that it matched claims no key'],
  ['unique: {keys: [object.spec.host]}', undefined],
  [
    'unique: {per: [object.spec.host], keys: [object.spec.hots]}',
    'every object that it matched claims no key or is in no group',
  ],
  ...[PASSES, 'mutate: {defaults: {port: 1}}'].flatMap((body) => [
    [
      `forEach: {path: "object.spec.prots[*]", as: one}, ${body}`,
      'every object that it matched has no element for forEach',
    ],
    [`forEach: {path: "object.spec.ports[*]", as: one}, ${body}`, undefined],
    [`forEach: {path: "object.spec.ports[*]", as: one}, when: [{cel: "false"}], ${body}`, undefined],
  ]),
  ['limit: {sum: object.spec.szie, max: 9}', 'every object that it matched is in a group whose sum is 0'],
  ['limit: {sum: object.spec.size, per: [object.metadata.name], max: 9}', undefined],
  [
    'limit: {of: {kinds: [Pod]}, podStates: [CrashLooping], sum: podResources.requests.cpu, max: 9}',
    undefined,
  ],
])('on a kind without a schema, the warning for %s is: %s', async (body, warning) => {
  const widget = (name, spec) => ({
    apiVersion: 'example.com/v1',
    kind: 'Widget',
    metadata: { namespace: 'a', name },
    spec,
  });
  const policy = gatePolicy('w', `{match: {kinds: [Widget.example.com]}, rules: [{name: r, ${body}}]}`);
  const { stdout } = await runTallygate(['audit', '-p', 'w.yaml', '-i', '-', '-o', 'json'], {
    cwd: directoryWith({ 'w.yaml': [policy] }),
    input: toYaml([
      widget('bare', {}),
      widget('full', { host: 'a.example.com', size: 1, ports: [{ port: 80 }] }),
    ]),
  });
  expect(JSON.parse(stdout).rules.map((rule) => [rule.matched, rule.warning])).toEqual([[2, warning]]);
});

test("a forEach is idle by its own elements, be they only in a workload's template", async () => {
  const rules = ['containers', 'initContainers'].map(
    (list) => `{name: ${list.toLowerCase()}, forEach: {path: "object.spec.${list}[*]", as: one}, ${PASSES}}`,
  );
  const policy = gatePolicy(
    'w',
    `{match: {kinds: [Deployment, Pod], podTemplates: true}, rules: [${rules}]}`,
  );
  const { stdout } = await runTallygate(['audit', '-p', 'w.yaml', '-i', '-', '-o', 'json'], {
    cwd: directoryWith({ 'w.yaml': [policy] }),
    input: toYaml([deploymentOf('a', 'web', { app: 'nginx' })]),
  });
  expect(JSON.parse(stdout).rules.map((rule) => [rule.matched, rule.warning])).toEqual([
    [1, undefined],
    [1, 'every object that it matched has no element for forEach'],
  ]);
});

test('no rule is called idle when objects could not be read', async () => {
  const broken = `${input}---\n{ broken\n`;
  const { code, stdout } = await runTallygate(['audit', '-p', 'p.yaml', '-i', '-'], { cwd, input: broken });
  expect([code, stdout.includes('dead/selector  '), stdout.includes('idle:')]).toEqual([2, true, false]);
});
