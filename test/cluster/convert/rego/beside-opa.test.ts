import { expect, test } from '@jest/globals';
import { describeCluster } from '../../../support/plane/cluster.js';
import { Random } from '../../../support/random.js';
import { acceptedByOpa, besideOpa, importedTemplate } from './beside-opa.js';
import { BUILTIN_TEMPLATES, builtinRequests } from './builtin-table.js';
import { LIMITS, LOOKUPS, PLACEMENTS, UNIQUES } from './cluster-templates.js';
import { generatedWorld } from './generated-cluster.js';
import { generatedOperations, generatedRequests } from './generated-objects.js';
import {
  GENERATED_PARAMETERS,
  generatedPod,
  generatedRego,
  generatedSample,
  POD_PATHS,
  SAMPLE_PATHS,
  times,
} from './generated-rego.js';
import { TEAM_CLUSTER_TEMPLATES } from './team-cluster-templates.js';
import { OPERATION_TEMPLATES, TEAM_TEMPLATES, TEMPLATE_STRINGS } from './team-templates.js';

const SEED = Number(process.env.TALLYGATE_TEST_SEED ?? 1);

const CLUSTER_TEMPLATES = { ...LIMITS, ...UNIQUES, ...LOOKUPS, ...PLACEMENTS, ...TEAM_CLUSTER_TEMPLATES };

async function expectAsOpa(templates, worlds) {
  const { differences, oneSided } = await besideOpa(templates, worlds);
  expect(differences).toEqual([]);
  expect(oneSided).toEqual([]);
}

const narrowingOf = ({ name, by, namespace }) =>
  name ? 'name' : by ? 'by' : namespace ? 'namespace' : 'all';

describeCluster(`imported Rego beside opa, from seed ${SEED}`, () => {
  test.each([
    ['Pod', POD_PATHS, generatedPod],
    ['example.com/Sample', SAMPLE_PATHS, generatedSample],
  ])('generated programs about a %s', async (kind, paths, make) => {
    const random = new Random(SEED);
    const templates = await acceptedByOpa(
      times(150, () => ({
        rego: generatedRego(random, paths),
        kinds: [kind],
        parameters: GENERATED_PARAMETERS,
      })),
    );
    const { differences, oneSided } = await besideOpa(templates, [
      { requests: times(25, (at) => ({ object: make(random, at) })) },
    ]);
    expect(differences).toEqual([]);
    expect(templates.length - oneSided.length).toBeGreaterThan(10);
  });

  test('each built-in, with awkward arguments', async () => {
    await expectAsOpa(BUILTIN_TEMPLATES, [{ requests: builtinRequests(new Random(SEED), 120) }]);
  });

  test.each([
    ['templates as teams write them', Object.values(TEAM_TEMPLATES), generatedRequests],
    ['deletions and connections', Object.values(OPERATION_TEMPLATES), generatedOperations],
    ['template strings', TEMPLATE_STRINGS, generatedRequests],
  ])('%s', async (_, templates, make) => {
    const random = new Random(SEED);
    const inventory = ['x', 'y'].map((name) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, namespace: 'a' },
    }));
    await expectAsOpa(templates, [{ inventory, requests: times(40, () => make(random)).flat() }]);
  });

  test('templates that read the inventory', async () => {
    const random = new Random(SEED);
    await expectAsOpa(
      Object.values(CLUSTER_TEMPLATES),
      times(16, () => generatedWorld(random)),
    );
  });

  test.each(Object.entries(CLUSTER_TEMPLATES))('the rules for %s', (_, template) => {
    const { becomes, mayAlsoBe = [], lookups = [] } = template;
    const { variables = [], rules } = importedTemplate(template).policy.spec;
    const types = rules.map((rule) => ['limit', 'unique', 'placement', 'require'].find((type) => rule[type]));
    expect([...new Set(types)].filter((type) => !mayAlsoBe.includes(type))).toEqual(becomes);
    const all = [...variables, ...rules.flatMap((rule) => rule.variables ?? [])];
    expect(all.flatMap(({ lookup }) => (lookup ? narrowingOf(lookup) : []))).toEqual(lookups);
  });
});
