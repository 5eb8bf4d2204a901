import { describe, expect, test } from '@jest/globals';
import { builtinCatalog, objectMetaShape, shapeOf } from '../../../src/k8s/builtins.js';
import { BINDING, NODE, POD } from '../../../src/k8s/kinds.js';

const at = (kind, path) =>
  path
    .split('.')
    .reduce(
      (shape, step) => (step === '*' ? (shape.items ?? shape.values) : shape.fields.get(step)),
      shapeOf(kind),
    );

const AUTOSCALER = { group: 'autoscaling', kind: 'HorizontalPodAutoscaler' };

describe('the catalog', () => {
  test('knows scope, verbs and subresources', () => {
    expect(builtinCatalog.find(POD)).toMatchObject({
      plural: 'pods',
      namespaced: true,
      subresources: expect.arrayContaining(['binding', 'ephemeralcontainers', 'exec', 'resize']),
    });
    expect(builtinCatalog.find(NODE).namespaced).toBe(false);
    expect(builtinCatalog.find(BINDING).verbs).toEqual(['create']);
  });

  test('prefers the version that the API server prefers', () => {
    expect(builtinCatalog.find(AUTOSCALER).version).toBe('v2');
    expect(at(AUTOSCALER, 'spec.metrics').type).toBe('list');
    expect(at({ ...AUTOSCALER, version: 'v1' }, 'spec.metrics')).toBeUndefined();
  });
});

describe('shapes', () => {
  test.each([
    [POD, 'spec.containers', { type: 'list', mergeKeys: ['name'] }],
    [POD, 'spec.containers.*.ports', { mergeKeys: ['containerPort', 'protocol'] }],
    [POD, 'spec.containers.*.ports', { mergeKeyDefaults: new Map([['protocol', 'TCP']]) }],
    [POD, 'spec.tolerations', { mergeKeys: [] }],
    [POD, 'spec.containers.*.resources.limits.*', { scalar: 'quantity' }],
    [POD, 'spec.containers.*.livenessProbe.httpGet.port', { scalar: 'int-or-string' }],
    [POD, 'metadata.managedFields.*.fieldsV1', { type: 'any' }],
    [{ group: 'autoscaling', kind: 'Scale' }, 'spec.replicas', { scalar: 'integer', format: 'int32' }],
    [{ group: 'policy', kind: 'Eviction' }, 'deleteOptions.dryRun.*', { scalar: 'string' }],
    [{ group: '', kind: 'PodExecOptions' }, 'command.*', { scalar: 'string' }],
  ])('%j at %s', (kind, path, expected) => {
    expect(at(kind, path)).toMatchObject(expected);
  });

  test('a type can contain itself', () => {
    const definition = { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' };
    const root = 'spec.versions.*.schema.openAPIV3Schema';
    expect(at(definition, `${root}.properties.*.not`)).toBe(at(definition, root));
  });

  test('every kind links all the way down and shares its metadata', () => {
    const shapes = new Set(builtinCatalog.resources.map(shapeOf));
    for (const shape of shapes) expect(shape.fields.get('metadata')).toBe(objectMetaShape);
    for (const shape of shapes) {
      for (const child of shape.fields?.values() ?? [shape.items ?? shape.values ?? shape]) shapes.add(child);
    }
    expect(shapes.size).toBeGreaterThan(400);
  });

  test('an unknown kind or version has none', () => {
    expect(shapeOf({ group: 'example.com', kind: 'Pod' })).toBeUndefined();
    expect(shapeOf({ ...POD, version: 'v9' })).toBeUndefined();
  });
});
