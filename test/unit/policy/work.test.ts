import { describe, expect, test } from '@jest/globals';
import { times } from '../../support/admissions.js';
import { judge, make, mutated, policyOf, said } from '../engine/helpers.js';

// Work that is the product of two sizes which a tenant chooses must run out of steps, even where it finds nothing.

const TOO_LARGE = [expect.stringMatching(/^evaluation: .*too large/)];
const EACH = 'forEach: {path: "containers[*]", as: c}';

const named = (count) => times(count, (at) => ({ name: `n${at}` }));
const mapOf = (count) => Object.fromEntries(times(count, (at) => [`k${at}`, '1']));
const pod = (spec, more = {}) => ({ ...make('Pod', 'a/p', more), spec });

describe('a condition for each container', () => {
  const spec = (count) => ({
    containers: named(count).map((container) => ({ ...container, resources: { limits: {} } })),
    volumes: named(count),
    nodeSelector: mapOf(count),
    resources: { limits: mapOf(count) },
  });

  test.each([
    'none: "object.spec.volumes[?(@.hostPath)]", exists: true',
    'none: "object.spec.volumes[*].projected.sources[*]", exists: true',
    'none: "object.spec.volumes[1:].projected.sources[*]", exists: true',
    'none: "object.spec.nodeSelector.*.*~", exists: true',
    'path: c.resources.limits, notEquals: "{{ object.spec.resources.limits }}"',
    'path: c.resources.limits, notIn: ["{{ object.spec.resources.limits }}"]',
  ])('%s', async (condition) => {
    const policy = policyOf(`{${EACH}, require: [{${condition}}]}`);
    expect(await judge(policy, pod(spec(100)))).toEqual([]);
    expect(await judge(policy, pod(spec(3500)))).toEqual(TOO_LARGE);
  });

  test('a short range of a long list costs little', async () => {
    const policy = policyOf(`{${EACH}, require: [{every: "containers[-2:].name", exists: true}]}`);
    expect(await judge(policy, pod(spec(3500)))).toEqual([]);
  });
});

describe('a lookup', () => {
  const selectorOf = (count) => ({
    matchExpressions: times(count, (at) => ({ key: `k${at}`, operator: 'DoesNotExist' })),
  });
  const budget = (count) => make('PodDisruptionBudget', 'a/b', { spec: { selector: selectorOf(count) } });
  const looking = (kind, lookup, rule = '') =>
    policyOf(
      `{${rule} variables: [{name: v, lookup: {${lookup}}}], require: [{cel: "variables.v.size() > 0"}]}`,
      { match: { kinds: [kind] } },
    );

  test("by the request's selector", async () => {
    const policy = looking('PodDisruptionBudget', 'kind: Pod, selector: "{{ object.spec.selector }}"');
    const inventory = times(1000, (at) => make('Pod', `a/p${at}`));
    expect(await judge(policy, budget(10), { inventory })).toEqual([]);
    expect(await judge(policy, budget(10_000), { inventory })).toEqual(TOO_LARGE);
  });

  test('by the selectors that are stored', async () => {
    const lookup = 'kind: PodDisruptionBudget, selecting: {container: "{{ c.name }}"}';
    const policy = looking('Pod', lookup, `${EACH},`);
    const object = pod({ containers: named(5000) });
    expect(await judge(policy, object, { inventory: [budget(10)] })).toEqual([]);
    expect(await judge(policy, object, { inventory: [budget(2000)] })).toEqual(TOO_LARGE);
  });
});

describe('a mutation that copies from the object', () => {
  const outcome = async (rule, object) => said((await mutated(policyOf(`{${rule}}`), object)).verdict);

  test.each(['merge', 'defaults'])('%s of a list, whose items are matched with each other', async (field) => {
    const rule = `mutate: {${field}: {spec: {initContainers: [{name: i, env: "{{ containers[0].env }}"}]}}}`;
    const withEnv = (count) => pod({ containers: [{ name: 'c', env: named(count) }] });
    expect(await outcome(rule, withEnv(1000))).toEqual([]);
    expect(await outcome(rule, withEnv(5000))).toEqual(TOO_LARGE);
  });

  const LARGE = '"{{ object.metadata.annotations.a }}"';
  test.each([
    `merge: {workingDir: ${LARGE}}`,
    `strategicMerge: {workingDir: ${LARGE}}`,
    `defaults: {workingDir: ${LARGE}}`,
    `patch: [{op: add, path: /workingDir, value: ${LARGE}}]`,
  ])('%s into each container', async (edit) => {
    const annotations = { a: 'a'.repeat(200_000) };
    const withContainers = (count) => pod({ containers: named(count) }, { annotations });
    expect(await outcome(`${EACH}, mutate: {${edit}}`, withContainers(10))).toEqual([]);
    expect(await outcome(`${EACH}, mutate: {${edit}}`, withContainers(1000))).toEqual(TOO_LARGE);
  });
});
