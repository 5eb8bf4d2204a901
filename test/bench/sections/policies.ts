import { gateException, gatePolicy } from '../../support/policies.js';
import { startFileMode } from '../contenders.js';
import { compared, type Findings } from '../measure.js';
import { podMaximums, projectNamespaces, projectPods, writeJsonLines } from '../project.js';
import { admitted, race } from '../race.js';
import type { Workspace } from '../workspace.js';

const OTHER_KINDS = ['Service', 'ConfigMap', 'Ingress', 'Job.batch', 'Deployment.apps'];

/** Ways for a policy to be about something else than the pod under review. */
const MISMATCHES = {
  kind: (index: number) => ({ kinds: [OTHER_KINDS[index % OTHER_KINDS.length]] }),
  namespace: (index: number) => ({ kinds: ['Pod'], namespaces: [`other-${index}-*`] }),
  objectSelector: (index: number) => ({
    kinds: ['Pod'],
    objectSelector: { matchLabels: { 'app.kubernetes.io/name': `other-${index}` } },
  }),
  namespaceSelector: (index: number) => ({
    kinds: ['Pod'],
    namespaceSelector: { matchLabels: { 'field.cattle.io/projectId': `other-${index}` } },
  }),
};

// The pod lacks this label, so a policy that matched after all would show as a denial.
const rules = [{ name: 'owner', require: [{ path: 'object.metadata.labels.owner', exists: true }] }];

export async function policies(workspace: Workspace): Promise<Findings> {
  const inventory = writeJsonLines(workspace.file('pods.jsonl'), projectNamespaces(500), projectPods(500));
  const entries = { alone: admitted(await startFileMode(workspace, inventory)) };
  for (const [way, matchOf] of Object.entries(MISMATCHES)) {
    const others = Array.from({ length: 1000 }, (_, index) =>
      gatePolicy(`other-${index}`, { match: matchOf(index), rules }),
    );
    entries[way] = admitted(await startFileMode(workspace, inventory, [podMaximums(), ...others]));
  }
  const exceptions = Array.from({ length: 1000 }, (_, index) =>
    gateException(`other-${index}`, {
      policies: [{ name: 'pod-maximums' }],
      match: MISMATCHES.namespace(index),
    }),
  );
  entries.exceptions = admitted(await startFileMode(workspace, inventory, [podMaximums(), ...exceptions]));

  const results = await race(entries);
  const row = (figure: string, entry: string) =>
    compared(figure, results[entry].ms, 'that without them', results.alone.ms);
  return {
    rows: [
      ...Object.keys(MISMATCHES).map((way) => row(`1,000 policies that miss by ${way}`, way)),
      row('1,000 exceptions to the limits, for other namespaces', 'exceptions'),
    ],
  };
}
