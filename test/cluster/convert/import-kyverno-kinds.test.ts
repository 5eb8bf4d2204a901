import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { eventually } from '../../support/eventually.js';
import { fromKyverno } from '../../support/fixtures/kyverno.js';
import { configMap, customKind, namespace } from '../../support/fixtures/objects.js';
import { matching, named, resourceRule, validating } from '../../support/fixtures/vap.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate } from '../../support/tallygate.js';

describeCluster("Kyverno's CEL-based kinds, imported", () => {
  const plane = useControlPlane();
  let tallygate;

  async function install(kind, name, spec, condition = 'Enforced') {
    const { policies, failures } = fromKyverno({
      apiVersion: 'policies.kyverno.io/v1',
      kind,
      metadata: { name },
      spec,
    });
    expect(failures).toEqual([]);
    await ok(plane.api.create(policies[0]));
    await tallygate.waitForCondition(policies[0], condition);
  }

  beforeAll(async () => {
    await ok(plane.api.create(namespace('shop')));
    await ok(plane.api.create(configMap('shop', 'source', { data: { a: '1' } })));
    tallygate = await startTallygate(plane);
    await tallygate.grant({ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] });
  });
  afterAll(() => tallygate?.stop());

  test('a resource that is named by its plural is judged once its CRD is installed', async () => {
    await install(
      'ValidatingPolicy',
      'widgets',
      {
        ...matching(resourceRule('example.com', 'widgets')),
        ...validating('false'),
      },
      'Accepted',
    );
    await ok(plane.api.create(customKind('Widget')));
    const widget = {
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { namespace: 'shop', name: 'one' },
    };
    await eventually(async () => expect((await plane.api.create(widget, { dryRun: true })).status).toBe(403));
  });

  test('a later mutation is made though an earlier one undoes the match condition', async () => {
    const label = (key) => ({
      patchType: 'ApplyConfiguration',
      applyConfiguration: {
        expression: `Object{metadata: Object.metadata{labels: {'${key}': object.metadata.name}}}`,
      },
    });
    await install('MutatingPolicy', 'labels', {
      ...matching(resourceRule('', 'configmaps', 'CREATE', { resourceNames: ['bare'] })),
      matchConditions: named({ unlabelled: '!has(object.metadata.labels)' }),
      mutations: [label('a'), label('b')],
    });
    const { metadata } = await ok(plane.api.create(configMap('shop', 'bare')));
    expect(metadata.labels).toEqual({ a: 'bare', b: 'bare' });
  });

  test('objects are made and copied for a new Namespace', async () => {
    const made =
      "{'apiVersion': dyn('v1'), 'kind': dyn('ConfigMap'), 'metadata': dyn({'name': 'owner'}), 'data': dyn({'of': object.metadata.name})}";
    await install('GeneratingPolicy', 'companions', {
      ...matching(resourceRule('', 'namespaces', 'CREATE')),
      matchConditions: named({ team: "object.metadata.name.startsWith('team-')" }),
      variables: named({ source: "resource.Get('v1', 'configmaps', 'shop', 'source')" }),
      generate: [{ expression: `generator.Apply(object.metadata.name, [${made}, variables.source])` }],
    });
    await ok(plane.api.create(namespace('team-a')));
    const dataOf = async (name) => (await ok(plane.api.get(configMap('team-a', name)))).data;
    await eventually(async () =>
      expect([await dataOf('owner'), await dataOf('source')]).toEqual([{ of: 'team-a' }, { a: '1' }]),
    );
  });
});
