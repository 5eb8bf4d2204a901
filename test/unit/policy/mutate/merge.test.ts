import { describe, expect, test } from '@jest/globals';
import { shapeAt, shapeOf } from '../../../../src/k8s/builtins.js';
import { POD } from '../../../../src/k8s/kinds.js';
import { applyDefaults, merge } from '../../../../src/policy/rules/mutate/merge.js';
import { checkShape } from '../../../../src/policy/rules/mutate/shape.js';
import { EvaluationError } from '../../../../src/util/errors.js';

const pod = shapeOf(POD);
const spec = shapeAt(pod, ['spec']);
const container = shapeAt(pod, ['spec', 'containers', 0]);

describe('merge', () => {
  const udp = { containerPort: 53, protocol: 'UDP', name: 'dns' };
  const tcp = { containerPort: 53, protocol: 'TCP' };

  test.each([
    [
      'an absent protocol is TCP',
      'ports',
      [udp, tcp],
      [{ containerPort: 53, hostPort: 1 }],
      [udp, { ...tcp, hostPort: 1 }],
    ],
    ['so it is in the target', 'ports', [{ containerPort: 53 }], [tcp], [tcp]],
    [
      'another protocol is another port',
      'ports',
      [{ containerPort: 53 }],
      [udp],
      [{ containerPort: 53 }, udp],
    ],
    ['a key is converted before it is matched', 'ports', [tcp], [{ containerPort: '53' }], [tcp]],
    [
      'without the key, the name matches',
      'ports',
      [tcp, udp],
      [{ name: 'dns', hostPort: 1 }],
      [tcp, { ...udp, hostPort: 1 }],
    ],
    [
      'the key outranks the name',
      'volumeMounts',
      [{ name: 'v', mountPath: '/a' }],
      [{ name: 'v', mountPath: '/b' }],
      [
        { name: 'v', mountPath: '/a' },
        { name: 'v', mountPath: '/b' },
      ],
    ],
    [
      'a repeated name is set everywhere',
      'env',
      [{ name: 'A' }, { name: 'A' }],
      [{ name: 'A', value: 1 }],
      [
        { name: 'A', value: '1' },
        { name: 'A', value: '1' },
      ],
    ],
    [
      'keyless items are appended once',
      'envFrom',
      [{ prefix: 'a' }],
      [{ prefix: 'a' }, { prefix: 'b' }],
      [{ prefix: 'a' }, { prefix: 'b' }],
    ],
    ['no items leave objects alone', 'ports', [tcp], [], [tcp]],
    ['scalars are replaced', 'args', ['a', 'b'], ['c', 1], ['c', '1']],
    ['no scalars clear them', 'args', ['a'], [], []],
  ])('%s', (_, field, before, items, after) => {
    expect(merge({ [field]: before }, { [field]: items }, container)).toEqual({ [field]: after });
  });

  test('null removes a field, and creates nothing on the way', () => {
    expect(merge({ a: { b: 1, c: 2 } }, { a: { b: null }, d: { e: null }, f: {} }, undefined)).toEqual({
      a: { c: 2 },
      f: {},
    });
  });

  test('what is untouched keeps its identity', () => {
    const before = { containers: [{ name: 'a' }, { name: 'b' }], volumes: [] };
    const after = merge(before, { containers: [{ name: 'b', image: 'x' }] }, spec);
    expect(after.containers[0]).toBe(before.containers[0]);
    expect(after.volumes).toBe(before.volumes);
    expect(before.containers[1]).toEqual({ name: 'b' });
  });

  test('an equal quantity is no change', () => {
    const before = { resources: { limits: { cpu: '500m' } } };
    expect(merge(before, { resources: { limits: { cpu: 0.5 } } }, container)).toBe(before);
  });

  test('scalars take the type of their field', () => {
    const fields = { nodeSelector: { gpu: true }, priority: '7', hostPID: 'false', overhead: { cpu: 1 } };
    expect(merge({}, fields, spec)).toEqual({
      nodeSelector: { gpu: 'true' },
      priority: 7,
      hostPID: false,
      overhead: { cpu: '1' },
    });
  });

  test.each([
    [{ priority: 'high' }, 'spec.priority must be an integer, not "high"'],
    [{ priority: 2 ** 31 }, 'spec.priority must be a 32-bit integer'],
    [{ tolerations: { key: 'a' } }, 'spec.tolerations must be a list, not an object'],
    [{ tolerations: ['a'] }, 'spec.tolerations[0] must be an object, not "a"'],
    [{ overhead: { cpu: '1 core' } }, 'spec.overhead.cpu must be a quantity'],
    [{ nodeSelector: { 'a/b': [] } }, "spec.nodeSelector['a/b'] must be a string, not a list"],
  ])('refuses %j', (fields, message) => {
    const attempt = () => merge({}, { spec: fields }, pod);
    expect(attempt).toThrow(EvaluationError);
    expect(attempt).toThrow(message);
  });

  test('__proto__ and constructor are ordinary keys', () => {
    const text = '{"__proto__":{"a":1},"constructor":{"b":2}}';
    expect(JSON.stringify(merge({}, JSON.parse(text), undefined))).toBe(text);
  });
});

test('defaults fill only what is missing', () => {
  const before = { args: ['a'], tty: false, image: null, env: [{ name: 'A', value: '' }] };
  const fields = { args: ['b'], tty: true, image: 'x', env: [{ name: 'A', value: 'a' }, { name: 'B' }] };
  expect(applyDefaults(before, fields, container)).toEqual({
    ...before,
    image: 'x',
    env: [...before.env, { name: 'B' }],
  });
  expect(applyDefaults(before, { tty: null }, container)).toBe(before);
});

describe('checkShape', () => {
  test('judges only what changed', () => {
    const before = { priority: 'wrong already', containers: [{ name: 1 }] };
    const withFirst = (item) => ({ ...before, containers: [item, ...before.containers] });
    expect(() => checkShape(before, withFirst({ name: 'a', unknown: 1 }), spec)).not.toThrow();
    expect(() => checkShape(before, withFirst({ tty: 'yes' }), spec)).toThrow(
      'containers[0].tty must be true or false',
    );
  });

  test('knows formats that fail to decode', () => {
    const secret = shapeOf({ group: '', kind: 'Secret' });
    expect(() => checkShape({}, { data: { a: 'YQ==' } }, secret)).not.toThrow();
    expect(() => checkShape({}, { data: { a: 'plain text' } }, secret)).toThrow('data.a must be base64');
    expect(() => checkShape({}, { metadata: { deletionTimestamp: 'now' } }, secret)).toThrow(
      'must be a time',
    );
  });
});
