import { describe, expect, test } from '@jest/globals';
import { loadGate } from '../../../../src/index.js';
import { pod } from '../../../support/fixtures/objects.js';
import { gatePolicy } from '../../../support/policies.js';

const BEFORE = {
  containers: [
    { name: 'a', image: 'a', args: ['1'] },
    { name: 'b', image: 'b' },
  ],
  tolerations: [{ key: 'old' }],
};
const [A, B] = BEFORE.containers;

async function mutated(mutate, params = {}, spec = BEFORE) {
  const policy = gatePolicy('one', { match: { kinds: ['Pod'] }, params, rules: [{ name: 'rule', mutate }] });
  const gate = await loadGate({ policies: [policy] });
  const { object, errors } = await gate.check(pod('shop', 'web', { spec }));
  return errors[0]?.message ?? object.spec;
}

describe('strategicMerge', () => {
  test.each([
    [
      'moves a merged item to the front',
      { containers: [{ name: 'b', tty: true }] },
      { containers: [{ ...B, tty: true }, A] },
    ],
    ['puts a new item first', { containers: [{ name: 'c' }] }, { containers: [{ name: 'c' }, A, B] }],
    [
      'replaces a list without a merge key',
      { tolerations: [{ key: 'new' }] },
      { tolerations: [{ key: 'new' }] },
    ],
    ['deletes an item', { containers: [{ name: 'a', $patch: 'delete' }] }, { containers: [B] }],
    ['replaces a keyed list if told to', { containers: [{ $patch: 'replace' }, B] }, { containers: [B] }],
    [
      'replaces one item if that is told to, and keeps the others',
      { containers: [{ name: 'a', image: 'new', $patch: 'replace' }] },
      { containers: [{ name: 'a', image: 'new' }, B] },
    ],
    ['removes a field', { tolerations: null }, { tolerations: undefined }],
  ])('%s', async (_, spec, changed) => {
    expect(await mutated({ strategicMerge: { spec } })).toEqual({ ...BEFORE, ...changed });
  });
});

describe('of two fields that exclude each other, the new one stays although its item has moved', () => {
  const PLAIN = { name: 'PLAIN', value: 'a' };
  const TOKEN = { name: 'TOKEN', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } };
  const SET = { name: 'TOKEN', value: 'b' };
  const withEnv = (...env) => ({ containers: [{ name: 'a', env }] });

  test.each([
    ['strategicMerge', { spec: withEnv(SET) }, [SET, PLAIN]],
    [
      'patch',
      [
        { op: 'add', path: '/spec/containers/0/env/1/value', value: 'b' },
        { op: 'remove', path: '/spec/containers/0/env/0' },
      ],
      [SET],
    ],
  ])('%s', async (field, edit, env) => {
    expect(await mutated({ [field]: edit }, {}, withEnv(PLAIN, TOKEN))).toEqual(withEnv(...env));
  });
});

describe('a mutation that is one template', () => {
  test('applies a list of objects in turn', async () => {
    const steps = [{ spec: { hostname: 'first', priority: 1 } }, { spec: { hostname: 'second' } }];
    expect(await mutated({ merge: '{{ params.steps }}' }, { steps })).toEqual({
      ...BEFORE,
      hostname: 'second',
      priority: 1,
    });
  });

  test('gives operations, which may count from the end or be optional', async () => {
    const steps = [
      { op: 'remove', path: '/spec/containers/-1' },
      { op: 'remove', path: '/spec/absent', optional: true },
    ];
    expect(await mutated({ patch: '{{ params.steps }}' }, { steps })).toEqual({ ...BEFORE, containers: [A] });
  });

  test.each([
    ['merge', 'must be an object or a list of them'],
    ['patch', 'must be a list of RFC 6902 operations'],
  ])('fails if %s gets something else', async (field, message) => {
    expect(await mutated({ [field]: '{{ object.spec.containers[0].args }}' })).toContain(message);
  });
});
