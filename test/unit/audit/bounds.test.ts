import { afterEach, expect, test } from '@jest/globals';
import { Summary } from '../../../src/audit/summary.js';
import { auditCluster } from '../../support/audits.js';
import { configMap, pod } from '../../support/fixtures/objects.js';
import { startFakeApiServer } from '../../support/network/fake-api-server.js';
import { gatePolicy, policySet } from '../../support/policies.js';

const MIB = 2 ** 20;
let server;
afterEach(() => server?.stop());

/** Audits as `serve` does, with this much memory. An item that is text is sent as it is. */
async function audit(policies, byPlural, bytes, settings = {}) {
  server = await startFakeApiServer(({ path, response }) => {
    const items = (byPlural[path.split('/').at(-1)] ?? []).map((item) =>
      typeof item === 'string' ? item : JSON.stringify(item),
    );
    response.end(`{"metadata":{},"items":[${items.join(',')}]}`);
  });
  const outcome = await auditCluster(policies, server, undefined, { memoryBytes: () => bytes, ...settings });
  const errors = outcome.results.filter(({ isError }) => isError);
  return { ...outcome, errors, lists: server.calls.map(({ path }) => path.split('/').at(-1)) };
}

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const bulky = (namespace, index) =>
  configMap(namespace, `m${index}`, { data: { text: `${index}`.padEnd(100_000) } });
const onPods = (name, spec) => gatePolicy(name, { match: { kinds: ['Pod'] }, ...spec });
const counting = onPods('few', { rules: [{ name: 'count', limit: { per: ['namespace'], max: 1 } }] });
const looking = onPods('looks', {
  variables: [{ name: 'map', lookup: { kind: 'ConfigMap', name: '{{ object.metadata.name }}' } }],
  rules: [{ name: 'text', require: [{ path: 'variables.map.data.text', exists: true }] }],
});

test('a policy that reads more than fits is incomplete, and the others are audited', async () => {
  const configmaps = many(100, (index) => bulky(`n${index}`, index));
  const { found, gaps } = await audit(
    [looking, counting],
    { configmaps, pods: [pod('a', 'x'), pod('a', 'y')] },
    4 * MIB,
  );
  expect(found).toEqual(['few/count Pod a/x']);
  expect(gaps).toEqual([
    { policy: 'looks', rule: 'text', kind: 'Pod', reason: expect.stringContaining('does not fit') },
  ]);
});

test('so is one whose objects are let go while it is being applied', async () => {
  const unique = onPods('own', { rules: [{ name: 'name', unique: { keys: ['object.metadata.name'] } }] });
  const configmaps = many(35, (index) => bulky(`n${index}`, index));
  const pods = many(3000, (index) => pod(`n${index % 35}`, `m${index}`));
  const { errors, gaps } = await audit([looking, unique], { configmaps, pods }, 4 * MIB);
  expect(errors).toEqual([]);
  expect(gaps.map(({ policy, kind }) => [policy, kind])).toEqual([['looks', 'Pod']]);
});

test('a namespace that holds too much has errors, and the audit is complete', async () => {
  const configmaps = [...many(100, (index) => bulky('careless', index)), bulky('tidy', 0)];
  const pods = [pod('careless', 'm99'), pod('tidy', 'm0'), pod('tidy', 'lacking')];
  const { found, errors, gaps } = await audit([looking], { configmaps, pods }, 4 * MIB);
  expect({ found, gaps }).toEqual({
    found: ['looks/text Pod careless/m99', 'looks/text Pod tidy/lacking'],
    gaps: [],
  });
  expect(errors.map(({ resource }) => resource.namespace)).toEqual(['careless']);
});

const noting = onPods('few', {
  rules: [
    {
      name: 'count',
      when: [{ cel: 'object.spec.note != ""' }],
      limit: { per: ['namespace'], max: 1 },
    },
  ],
});

test.each([
  [64, ['pods']],
  [4, ['pods', 'pods']],
])('in %d MiB, what waits for the end of a list takes the lists %j', async (mebibytes, expected) => {
  const pods = many(100, (index) =>
    pod(`n${index >> 1}`, `p${index}`, { spec: { note: `${index}`.padEnd(100_000) } }),
  );
  const { found, gaps, lists } = await audit([noting], { pods }, mebibytes * MIB);
  expect({ found: found.length, gaps, lists }).toEqual({ found: 50, gaps: [], lists: expected });
});

test('an object nested as deeply as the API server allows spoils nothing else', async () => {
  const deep = JSON.stringify(pod('careless', 'deep', { spec: { note: 'here' } })).replace(
    '"here"',
    '['.repeat(9990) + ']'.repeat(9990),
  );
  const pods = [deep, ...['x', 'y'].map((name) => pod('tidy', name, { spec: { note: 'n' } }))];
  const { found, gaps } = await audit([noting], { pods }, 64 * MIB);
  expect({ found, gaps }).toEqual({ found: ['few/count Pod tidy/x'], gaps: [] });
});

test("a namespace's slow objects get a share of the time, with a rest after each", async () => {
  // Rules read the clock every thousand steps or so, and here that takes 20 ms.
  let now = 0;
  let rested = 0;
  const clock = {
    now: () => 0,
    monotonic: () => (now += 20),
    after(milliseconds, callback) {
      rested += milliseconds;
      setImmediate(callback);
      return () => undefined;
    },
  };
  const policy = onPods('slow', {
    rules: [{ name: 'all', require: [{ cel: 'object.spec.list.all(n, n >= 0)' }] }],
  });
  const slow = (namespace, name) => pod(namespace, name, { spec: { list: many(5000, Number) } });
  const pods = [
    ...many(200, (index) => slow('careless', `p${index}`)),
    pod('careless', 'plain', { spec: { list: [-1] } }),
    slow('tidy', 'one'),
  ];
  const { errors, results } = await audit([policy], { pods }, 64 * MIB, { clock });
  expect(errors.length).toBeGreaterThan(50);
  expect(errors.length).toBeLessThan(200);
  expect(new Set(errors.map(({ resource }) => resource.namespace))).toEqual(new Set(['careless']));
  expect(results.filter(({ isError }) => !isError)).toMatchObject([{ resource: { name: 'plain' } }]);
  expect(rested).toBeGreaterThan(10_000);
});

test('a brief summary holds nothing by namespace, and no long text', () => {
  const summary = new Summary(policySet([counting]).rules, 'brief');
  const long = 'x'.repeat(100_000);
  for (let index = 0; index < 100; index++)
    summary.add({
      policy: 'few',
      rule: 'count',
      message: long,
      resource: { namespace: `n${index}`, name: long },
    });
  const { violations, namespaces, rules } = summary.policies.get('few');
  expect([violations, namespaces.size]).toEqual([100, 0]);
  expect(JSON.stringify(rules.get('count').violationSample).length).toBeLessThan(6000);
});
