import { deepStrictEqual } from 'node:assert';
import { ok, type RawApi } from '../support/plane/raw-api.js';
import { sumOf, type ReplicaProcess } from '../support/replica.js';
import { NAMESPACES, projectOf, SEATS } from './model.js';
import { objectOf, rulesCited } from './tenant.js';

function countsOf(groups: string[]) {
  const counts = {};
  for (const group of groups) counts[group] = (counts[group] ?? 0) + 1;
  return counts;
}

/** Throws unless every index agrees with a fresh list of the pods, and no hold is left. */
export async function recount(api: RawApi, replicas: ReplicaProcess[]) {
  const { items: pods } = await ok(api.get('/api/v1/pods'));
  const namespacesOf = (some) => some.map(({ metadata }) => metadata.namespace);
  const expected = {
    namespace: countsOf(namespacesOf(pods)),
    project: countsOf(namespacesOf(pods).map(projectOf)),
    running: countsOf(namespacesOf(pods.filter(({ status }) => status.phase === 'Running'))),
  };
  for (const replica of replicas) {
    const samples = await replica.metrics();
    deepStrictEqual(sumOf(samples, 'tallygate_holds'), 0, `${replica.name} still has holds`);
    deepStrictEqual(sumOf(samples, 'tallygate_index_objects', { kind: 'Pod' }), pods.length);
    for (const [rule, counts] of Object.entries(expected)) {
      const usage = samples.filter(
        ({ name, labels }) => name === 'tallygate_limit_usage' && labels.rule === rule,
      );
      deepStrictEqual(Object.fromEntries(usage.map(({ labels, value }) => [labels.group, value])), counts);
    }
  }

  // No metric shows a unique rule's keys, so each is asked for.
  const taken = new Set(pods.map(({ metadata }) => metadata.labels.seat));
  deepStrictEqual(taken.size, pods.length, 'Two pods have one seat');
  for (let index = 0; index < SEATS; index++) {
    const pod = { name: 'probe', namespace: NAMESPACES[0], seat: `seat-${index}`, isForbidden: false };
    const isRefused = rulesCited(await api.create(objectOf(pod), { dryRun: true })).includes('seat');
    deepStrictEqual(isRefused, taken.has(pod.seat), `The index is wrong about ${pod.seat}`);
  }
  return `The indexes equal a recount of ${pods.length} pods.`;
}
