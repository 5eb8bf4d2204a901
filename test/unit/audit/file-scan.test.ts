import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Spool } from '../../../src/audit/spool.js';
import { ALL_FIELDS } from '../../../src/k8s/field-set.js';
import { auditObjects } from '../../support/audits.js';
import { sceneObjects, scenePolicies, sceneViolations } from '../../support/fixtures/audit-scene.js';
import { configMap, deployment, namespace, pod } from '../../support/fixtures/objects.js';
import { gateException, gatePolicy, policySet } from '../../support/policies.js';

const onPods = (name, rule, match = {}) =>
  gatePolicy(name, { match: { kinds: ['Pod'], ...match }, rules: [{ name: 'r', ...rule }] });
const needsOwner = onPods('owner', { require: [{ path: 'object.metadata.labels.owner', exists: true }] });

describe('an audit of files', () => {
  test('reports every type of rule, and skips those that need a request', async () => {
    const { found, results, skipped, gaps, objects } = await auditObjects(scenePolicies, sceneObjects);
    expect(found).toEqual(sceneViolations);
    expect(results.find(({ rule }) => rule === 'count')).toMatchObject({
      group: 'x',
      message: 'project x has 3 Pod objects, and the maximum is 2',
    });
    expect(results.find(({ rule }) => rule === 'inherit').message).toContain('"gold"');
    expect(results.find(({ rule }) => rule === 'class').field).toBe('spec.template.spec.hostname');
    expect(skipped).toEqual([
      { policy: 'pods', rule: 'requester', reason: 'it reads the request' },
      { policy: 'pods', rule: 'old', reason: 'it reads the old object' },
    ]);
    expect({ gaps, objects }).toEqual({ gaps: [], objects: 13 });
  });

  test('finds the same in any order', async () => {
    const anyMember = (lines) => lines.map((line) => line.replace(/^(pods\/count) .*/, '$1'));
    const orders = fc.shuffledSubarray(sceneObjects, { minLength: sceneObjects.length });
    const property = fc.asyncProperty(orders, async (objects) => {
      expect(anyMember((await auditObjects(scenePolicies, objects)).found)).toEqual(
        anyMember(sceneViolations),
      );
    });
    await fc.assert(property, { seed: 5, numRuns: 15 });
  });

  test('judges a template after a mutation that runs only at admission and looks something up', async () => {
    const mutation = onPods('stamp', {
      runAt: ['Admission'],
      mutate: {
        merge: { metadata: { labels: { owner: '{{ namespaceObject.metadata.labels.owner ?? "none" }}' } } },
      },
    });
    const check = onPods(
      'check',
      { require: [{ path: 'object.metadata.labels.owner', equals: 'me' }] },
      { podTemplates: true },
    );
    const objects = [
      deployment('a', 'web'),
      deployment('b', 'web'),
      namespace('a', { labels: { owner: 'me' } }),
    ];
    const { found, skipped } = await auditObjects([mutation, check], objects);
    expect(found).toEqual(['check/r Deployment b/web']);
    expect(skipped).toEqual([{ policy: 'stamp', rule: 'r', reason: 'its runAt leaves out Background' }]);
  });

  test.each([
    ['2999-01-01T00:00:00Z', []],
    ['2001-01-01T00:00:00Z', ['owner/r Pod a/p']],
  ])('an exception by namespace label that expires at %s', async (expires, expected) => {
    const match = { namespaceSelector: { matchLabels: { free: 'yes' } } };
    const exception = gateException('e', { policies: [{ name: 'owner' }], match, reason: 'trial', expires });
    const objects = [pod('a', 'p'), namespace('a', { labels: { free: 'yes' } })];
    expect((await auditObjects([needsOwner, exception], objects)).found).toEqual(expected);
  });

  test('an object that a rule cannot finish is an error, and the scan goes on', async () => {
    const quadratic = onPods('pairs', {
      require: [
        { every: 'containers[*]', as: 'c', satisfies: [{ every: 'containers[*].name', exists: true }] },
      ],
    });
    const containers = Array.from({ length: 5000 }, (_, index) => ({ name: `c${index}` }));
    const objects = [pod('a', 'huge', { labels: { owner: 'me' }, spec: { containers } }), pod('a', 'plain')];
    const { results } = await auditObjects([quadratic, needsOwner], objects);
    expect(results).toMatchObject([
      { isError: true, policy: 'pairs', message: expect.stringContaining('too large') },
      { isError: false, policy: 'owner', resource: { name: 'plain' } },
    ]);
  });

  test('a bad document leaves every rule incomplete, and keeps what was found', async () => {
    const limit = onPods('limit', { limit: { max: 0 } });
    const nameless = { ...configMap('a', ''), metadata: {} };
    const { found, gaps } = await auditObjects([needsOwner, limit], [pod('a', 'p'), nameless]);
    expect(found).toEqual(['owner/r Pod a/p']);
    expect(gaps.map(({ policy }) => policy)).toEqual(['limit', 'owner']);
    expect(gaps[0].reason).toBe('objects.yaml:1:1: the object has no metadata.name; add one');
  });
});

test('only admission asks for whole pods and workloads', () => {
  const replicas = gatePolicy('replicas', {
    match: { kinds: ['Deployment'] },
    rules: [{ name: 'r', require: [{ path: 'object.spec.replicas', atMost: 1 }] }],
  });
  const set = policySet([
    replicas,
    onPods('nodes', { placement: { avoidNodes: { conditions: { A: 'False' } } } }),
  ]);
  const keptWhole = (phase) =>
    set
      .requirements(phase)
      .filter(({ fields }) => fields === ALL_FIELDS)
      .map(({ source }) => source.kind.kind);
  expect(keptWhole('admission')).toEqual(['Pod', 'Deployment']);
  expect(keptWhole('audit')).toEqual([]);
});

test('a spool gives back in order what overflowed to disk', () => {
  const items = Array.from({ length: 30_000 }, (_, index) => [
    index,
    `é\u2028\n😀${'x'.repeat(index % 200)}`,
  ]);
  const spool = new Spool();
  for (const item of items) spool.push(item);
  expect(JSON.stringify([...spool.drain()])).toBe(JSON.stringify(items));
});
