import { expect, test } from '@jest/globals';
import { whyOverQuota } from '../../../src/k8s/api-server/resource-quota.js';
import { parseQuantity } from '../../../src/k8s/quantity.js';
import { times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap, namespace, pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { Random } from '../../support/random.js';

const HARD = {
  pods: ['0', '5'],
  'count/pods': ['0', '5'],
  cpu: ['500m', '2'],
  'requests.cpu': ['1', '3'],
  'limits.cpu': ['2', '6'],
  'requests.memory': ['1Gi', '3G'],
  'limits.memory': ['1500Mi'],
  'requests.example.com/gpu': ['0', '1'],
  'ephemeral-storage': ['1Gi'],
  configmaps: ['0'],
};
const SCOPES = [
  { scopes: ['NotTerminating'] },
  { scopes: ['Terminating'] },
  { scopes: ['NotBestEffort'] },
  ...['In', 'NotIn'].map((operator) => ({
    scopeSelector: { matchExpressions: [{ scopeName: 'PriorityClass', operator, values: ['high'] }] },
  })),
];

function podFrom(random: Random) {
  const some = (options: object, chance: number) =>
    Object.fromEntries(
      Object.entries(options).flatMap(([key, values]) =>
        random.chance(chance) ? [[key, random.pick(values)]] : [],
      ),
    );
  const isBare = random.chance(0.15);
  const container = (name: string) => ({
    name,
    image: 'app',
    resources: isBare
      ? {}
      : {
          requests: some({ cpu: ['0', '250m', '1'], memory: ['256Mi', '1G'] }, 0.9),
          limits: {
            ...some({ cpu: ['1', '2'], memory: ['1Gi'] }, 0.85),
            ...some({ 'example.com/gpu': ['1'], 'ephemeral-storage': ['700Mi'] }, 0.2),
          },
        },
  });
  return {
    containers: times(1 + random.below(2), (index) => container(`c${index}`)),
    initContainers: times(random.below(3), (index) => ({
      ...container(`i${index}`),
      ...some({ restartPolicy: ['Always'] }, 0.5),
    })),
    ...some({ activeDeadlineSeconds: [60], priorityClassName: ['high'], runtimeClassName: ['heavy'] }, 0.3),
    ...some({ resources: [{ requests: { cpu: '4' }, limits: { cpu: '8' } }] }, 0.1),
  };
}

const inOneNotation = (why?: string) => why?.replace(/(?<==)\w+/g, (amount) => `${parseQuantity(amount)}`);

describeCluster('what a ResourceQuota is certain to refuse', () => {
  const plane = useControlPlane();

  test('is what the API server refuses, in the same words, for random quotas and pods', async () => {
    const { api } = plane;
    await ok(
      api.create({
        apiVersion: 'scheduling.k8s.io/v1',
        kind: 'PriorityClass',
        metadata: { name: 'high' },
        value: 9,
      }),
    );
    const overhead = { podFixed: { cpu: '300m', memory: '100Mi' } };
    await ok(
      api.create({
        apiVersion: 'node.k8s.io/v1',
        kind: 'RuntimeClass',
        metadata: { name: 'heavy' },
        handler: 'h',
        overhead,
      }),
    );
    const outcomes = { admitted: 0, refused: 0 };
    for (let seed = 1; seed <= 30; seed++) {
      const random = new Random(seed);
      const name = `quota-${seed}`;
      const scope = random.chance(0.4) ? random.pick(SCOPES) : undefined;
      const names = Object.keys(HARD).filter((key) => !scope || /^(pods|.*cpu|.*memory)$/.test(key));
      const hard = Object.fromEntries(
        times(2, () => random.pick(names)).map((key) => [key, random.pick(HARD[key])]),
      );
      const used = Object.fromEntries(
        Object.keys(hard).map((key) => [key, key.endsWith('cpu') ? '200m' : '0']),
      );
      await ok(api.create(namespace(name)));
      const head = (quota: string) => ({
        apiVersion: 'v1',
        kind: 'ResourceQuota',
        metadata: { namespace: name, name: quota },
      });
      const setStatus = async (object, status) =>
        ok(api.patch(await ok(api.create(object)), { status }, { subresource: 'status' }));
      const quota = await setStatus({ ...head('q'), spec: { hard, ...scope } }, { hard, used });
      // The API server sees quotas in order, so once it goes by this one it has the first.
      const none = { secrets: '0' };
      await setStatus({ ...head('later'), spec: { hard: none } }, { hard: none, used: none });
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: name, name: 's' } };
      await eventually(async () =>
        expect((await api.create(secret, { dryRun: true })).body.message).toContain('exceeded'),
      );

      for (const object of [
        configMap(name, 'c'),
        ...times(15, () => pod(name, 'web', { spec: podFrom(random) })),
      ]) {
        const elsewhere = { ...object, metadata: { ...object.metadata, namespace: 'default' } };
        const defaulted = await api.create(elsewhere, { dryRun: true });
        if (defaulted.status === 422) continue;
        const { body } = await api.create(object, { dryRun: true });
        const why = whyOverQuota(quota, `${object.kind.toLowerCase()}s`, await ok(defaulted));
        expect({ seed, object, why: inOneNotation(why) }).toEqual({
          seed,
          object,
          why: inOneNotation(body.message?.split('is forbidden: ')[1]),
        });
        outcomes[why ? 'refused' : 'admitted']++;
      }
    }
    expect(Math.min(outcomes.admitted, outcomes.refused)).toBeGreaterThan(100);
  });
});
