import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { parseDocuments } from '../../../src/files/documents.js';
import { deepEqual } from '../../../src/util/json.js';
import { toYaml } from '../../../src/util/yaml-output.js';
import { useDirectories } from '../../support/command.js';
import {
  generatedKyvernoPod,
  generatedSample,
  podConditions,
  podLoop,
  podMutation,
  podPattern,
  samplePattern,
} from '../../support/fixtures/generated-kyverno.js';
import { JMESPATH_SPEC, JMESPATH_TABLE } from '../../support/fixtures/jmespath-table.js';
import { clusterPolicy, importedGate, ruleOn, withoutEmpty } from '../../support/fixtures/kyverno.js';
import { describeCluster } from '../../support/plane/cluster.js';
import { tool } from '../../support/plane/tools.js';
import { Random } from '../../support/random.js';

const SEED = Number(process.env.TALLYGATE_TEST_SEED ?? 1);
const [POLICIES, OBJECTS] = [80, 20];

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

describeCluster(`imported policies beside kyverno apply, from seed ${SEED}`, () => {
  const directoryWith = useDirectories();

  async function kyvernoApply(policies, objects) {
    const cwd = directoryWith({ 'policies.yaml': toYaml(policies), 'objects.yaml': toYaml(objects) });
    mkdirSync(join(cwd, 'out'));
    const args = [
      'apply',
      'policies.yaml',
      '-r',
      'objects.yaml',
      '-o',
      'out',
      '-p',
      '--output-format',
      'json',
      '--continue-on-fail',
    ];
    const env = { HOME: cwd, KUBECONFIG: join(cwd, 'none') };
    // It exits with 1 if a rule fails.
    const { stdout, stderr } = await promisify(execFile)(await tool('kyverno'), args, {
      cwd,
      env,
      maxBuffer: 2 ** 28,
    }).catch((error) => error);
    const report = /^\{.*/m.exec(stdout)?.[0];
    if (!report && !stdout.includes('Mutation')) throw new Error(stdout + stderr);
    const refused = (report ? JSON.parse(report).results : []).filter(
      ({ result }) => result === 'fail' || result === 'error',
    );
    const mutated = ({ metadata: { name } }) => {
      const path = join(cwd, 'out', `${name}-mutated.yaml`);
      return existsSync(path) ? parseDocuments(readFileSync(path), path).at(-1)?.value : undefined;
    };
    return {
      refusals: new Set(refused.map(({ policy, resources }) => `${policy} ${resources[0].name}`)),
      mutated,
    };
  }

  const anyOf = (pattern) => (random) => ({ validate: { anyPattern: [pattern(random), pattern(random)] } });
  test.each([
    [
      'patterns on a custom kind',
      'example.com/v1/Sample',
      generatedSample,
      (random) => ({ validate: { pattern: samplePattern(random) } }),
    ],
    ['anyPattern on a custom kind', 'example.com/v1/Sample', generatedSample, anyOf(samplePattern)],
    [
      'patterns on pods',
      'Pod',
      generatedKyvernoPod,
      (random) => ({ validate: { pattern: podPattern(random) } }),
    ],
    ['anyPattern on pods', 'Pod', generatedKyvernoPod, anyOf(podPattern)],
    [
      'conditions',
      'Pod',
      generatedKyvernoPod,
      (random) => ({ validate: { deny: { conditions: podConditions(random) } } }),
    ],
    ['loops', 'Pod', generatedKyvernoPod, (random) => ({ validate: { foreach: [podLoop(random)] } })],
  ])('%s refuse the same objects', async (_, kind, makeObject, makeRule) => {
    const random = new Random(SEED);
    const policies = times(POLICIES, (at) => clusterPolicy(`p${at}`, [ruleOn(kind, makeRule(random))]));
    const objects = times(OBJECTS, (at) => makeObject(random, `o${at}`));
    const [{ refusals }, gate] = await Promise.all([kyvernoApply(policies, objects), importedGate(policies)]);

    const differences = new Map();
    for (const object of objects) {
      const { violations, errors } = await gate.check(object);
      for (const { metadata, spec } of policies) {
        const here = [...violations, ...errors].find(({ policy }) => policy === metadata.name)?.message;
        if ((here !== undefined) !== refusals.has(`${metadata.name} ${object.metadata.name}`))
          differences.set(
            metadata.name,
            JSON.stringify({ rule: spec.rules[0].validate, here: here?.slice(0, 80) ?? 'admitted', object }),
          );
      }
    }
    expect([...differences.values()]).toEqual([]);
    expect(refusals.size / (POLICIES * OBJECTS)).toBeGreaterThan(0.1);
    expect(refusals.size / (POLICIES * OBJECTS)).toBeLessThan(0.9);
  });

  test('mutations give the same objects', async () => {
    const random = new Random(SEED);
    const policies = times(POLICIES, (at) =>
      clusterPolicy(`p${at}`, [ruleOn('Pod', { mutate: podMutation(random) }, { names: [`p${at}-*`] })]),
    );
    const objects = times(POLICIES * 2, (at) => generatedKyvernoPod(random, `p${at % POLICIES}-${at}`));
    const [{ mutated }, gate] = await Promise.all([kyvernoApply(policies, objects), importedGate(policies)]);

    const differences: string[] = [];
    let changed = 0;
    for (const [at, object] of objects.entries()) {
      const outcome = await gate.check(object);
      const [here, there] = [outcome.object, mutated(object) ?? object].map(withoutEmpty);
      changed += Number(outcome.isMutated);
      if (!deepEqual(here, there) || outcome.errors.length > 0)
        differences.push(
          JSON.stringify({
            rule: policies[at % POLICIES].spec.rules[0].mutate,
            errors: outcome.errors,
            here,
            there,
          }),
        );
    }
    expect(differences).toEqual([]);
    expect(changed).toBeGreaterThan(POLICIES);
  });

  test('expressions have the same values, and fail alike', async () => {
    const policies = JMESPATH_TABLE.map((expression, at) => {
      const mutate = { patchStrategicMerge: { result: { value: `{{ ${expression} }}` } } };
      return clusterPolicy(`p${at}`, [ruleOn('example.com/v1/Sample', { mutate }, { names: [`o${at}`] })], {
        background: false,
      });
    });
    const objects = policies.map((_, at) => ({
      apiVersion: 'example.com/v1',
      kind: 'Sample',
      metadata: { name: `o${at}`, namespace: 'default' },
      spec: JMESPATH_SPEC,
    }));
    const { mutated } = await kyvernoApply(policies, objects);
    const [here, there] = [{}, {}];
    for (const [at, expression] of JMESPATH_TABLE.entries()) {
      const { object } = await (await importedGate([policies[at]])).check(objects[at]);
      here[expression] = object.result ?? 'fails';
      there[expression] = mutated(objects[at])?.result ?? 'fails';
    }
    expect(here).toEqual(there);
    expect(Object.values(there).filter((result) => result === 'fails').length).toBeLessThan(10);
  });
});
