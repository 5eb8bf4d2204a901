import { deepStrictEqual } from 'node:assert';
import { readFileSync } from 'node:fs';
import { projectPath } from '../../support/chart.js';
import { imported, regoConstraint } from '../../support/gatekeeper.js';
import { startClusterMode } from '../contenders.js';
import { compared, type Findings } from '../measure.js';
import { LIMITS, podMaximums } from '../project.js';
import { admitted, denied, race } from '../race.js';
import { startStandIn } from '../stand-in/stand-in.js';
import type { Workspace } from '../workspace.js';

const PODS = 10_000;

/** `count > max` leaves out the new pod, so it admits one more than a limit does. */
const statesOf = ({ pending, active, crashloop }) => [
  { state: 'Pending', max: pending - 1 },
  { state: 'Running', max: active },
  { state: 'CrashLoopBackOff', max: crashloop },
];

export async function rego(workspace: Workspace): Promise<Findings> {
  const { policies, failures } = imported(
    ...regoConstraint({
      rego: readFileSync(projectPath('test/bench/pod-maximums-template.rego'), 'utf8'),
      kinds: ['Pod'],
      parameters: { namespace: statesOf(LIMITS.namespace), project: statesOf(LIMITS.project) },
    }),
  );
  deepStrictEqual(failures, []);
  const serving = async (given) => startClusterMode(workspace, await startStandIn(workspace, PODS), given);
  const [ours, theirs] = [await serving([podMaximums()]), await serving(policies)];
  const results = await race({
    written: admitted(ours, { dryRun: true }),
    imported: admitted(theirs, { dryRun: true }),
    writtenDenied: denied(ours),
    importedDenied: { ...denied(theirs), broken: [policies[0].spec.rules[0].name] },
  });
  return {
    rows: [
      compared('Admitted', results.imported.ms, 'the written policy', results.written.ms),
      compared(
        'Denied and logged',
        results.importedDenied.ms,
        'the written policy',
        results.writtenDenied.ms,
      ),
    ],
  };
}
