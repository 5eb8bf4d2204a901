import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { runSuites } from '../../../src/offline/run-suites.js';
import { projectPath } from '../../support/chart.js';
import { hasFirstRelease } from '../../support/fixtures/first-release.js';
import { make, policyOf } from '../engine/helpers.js';

const scratch = mkdtempSync(join(tmpdir(), 'tallygate-released-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const pod = (name, memory = '1536Mi') =>
  make('Pod', `a/${name}`, {
    labels: { team: 'x', app: 'y' },
    spec: { nodeName: 'n', containers: [{ name: 'c', image: 'nginx', resources: { requests: { memory } } }] },
    status: { phase: 'Pending' },
  });

async function passes(rule, expected, more = {}) {
  const suite = {
    apiVersion: 'tallygate.dev/v1alpha1',
    kind: 'GateTest',
    metadata: { name: 'released' },
    policies: [policyOf(rule)],
    inventory: [pod('old'), make('Node', 'n', { labels: { pool: 'gpu' } })],
    cases: [{ name: 'case', object: pod('new', '2500M'), expect: expected }],
    ...more,
  };
  const file = join(scratch, 'released.test.yaml');
  writeFileSync(file, JSON.stringify(suite));
  return (await runSuites([file])).passed;
}

const MEMORY = 'per: [namespace], sum: "workloadContainers[*].resources.requests.memory"';

// Each whole message as 86b6ba8 gave it. A suite matches by `includes`, so the whole stands for every part.
test.each([
  [
    `{limit: {${MEMORY}, max: 2Gi}}`,
    'namespace a has a total of 1536Mi for workloadContainers[*].resources.requests.memory in its Pod objects, this would add 2500000000, and the maximum is 2Gi',
  ],
  [
    '{limit: {per: [object.metadata.labels.team, object.metadata.labels.app], max: 1}}',
    'team, app x, y has 1 Pod objects, and the maximum is 1',
  ],
  [
    '{limit: {per: [namespaceObject.metadata.name], podStates: [Pending], max: 1}}',
    'name a has 1 Pending pods, and the maximum is 1',
  ],
  [
    '{limit: {of: {kinds: [Node]}, max: 0}}',
    'the cluster has 1 Node objects, and the maximum is 0; nothing new is admitted there until you scale down or delete some of them',
  ],
  [`{limit: {${MEMORY}, max: 2Gi}, message: "{{ current }} of {{ max }}"}`, '1536Mi of 2Gi'],
  [
    '{placement: {avoidNodes: {selector: {matchLabels: {pool: gpu}}}}}',
    'this pod may not run on node n: the policy avoids it',
  ],
  ['{unique: {keys: [object.metadata.labels.app]}}', '"y" is already taken by Pod a/old'],
  [
    '{require: [{every: "containers[*].image", equals: x}]}',
    'spec.containers[0].image is "nginx", but must be "x"',
  ],
  [
    '{require: [{any: [{not: {path: object.spec.nodeName, exists: true}}]}]}',
    'none of the alternatives holds: it must not be so that object.spec.nodeName must be set',
  ],
  ['{action: Warn, mutate: {merge: {spec: {priority: 2}}}}', 'would be changed: add /spec/priority = 2'],
])('a suite for %s still matches the message of the first release', async (rule, message) => {
  expect(await passes(rule, { message: `p/r: ${message}` })).toBe(true);
  expect(await passes(rule, { message: `p/r: ${message}!` })).toBe(false);
});

test('a suite matches a warning by its earlier words or by its present ones', async () => {
  const rule = `{limit: {${MEMORY}, max: 4Gi, warnAt: 50%}}`;
  const warnings = [
    'a total of 4110612736 for workloadContainers[*]',
    'a total of about 3.83Gi in memory requests',
  ];
  expect(await passes(rule, { allowed: true, warnings })).toBe(true);
});

test('the earlier words are marked too when a default is at fault', async () => {
  const rule = '{limit: {per: [object.spec.schedulerName], max: 0}}';
  const message =
    'has 1 Pod objects, and the maximum is 0; ask for a higher maximum (due to what Kubernetes fills in)';
  expect(await passes(rule, { message }, { serverDefaults: true })).toBe(true);
});

(hasFirstRelease() ? test : test.skip)("the first release's own suites match every message", async () => {
  const archive = join(scratch, 'policies.tar');
  execFileSync('git', ['archive', `--output=${archive}`, '86b6ba8', 'policies'], { cwd: projectPath('') });
  execFileSync('tar', ['-xf', archive, '-C', scratch]);
  const { suites } = await runSuites(['tests', 'library'].map((name) => join(scratch, 'policies', name)));
  const cases = suites.flatMap((suite) => suite.cases);
  expect(cases).toHaveLength(254);
  // That one expects a preferred affinity, which kept no pod off a node and was corrected to a required one.
  expect(cases.filter(({ failure }) => failure.length > 0).map(({ name }) => name)).toEqual([
    'steers a new pod away',
  ]);
});
