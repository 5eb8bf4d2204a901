import { z } from 'zod';
import { ACTIONS, type Action, type PolicySpec } from '../../../policy/schema.js';
import { Unconvertible } from '../conversion.js';

export const enforcementSchema = z.object({
  enforcementAction: z.string().optional(),
  scopedEnforcementActions: z
    .array(
      z.object({
        action: z.string(),
        enforcementPoints: z.array(z.object({ name: z.string() })).default([]),
      }),
    )
    .optional(),
});

const KNOWN_ACTIONS = new Map<string, Action>([
  ['deny', 'Deny'],
  ['warn', 'Warn'],
  ['dryrun', 'Audit'],
]);

function actionFor(name: string, notes: string[]): Action {
  const action = KNOWN_ACTIONS.get(name);
  if (!action) notes.push(`the unknown action "${name}" neither denies nor warns, so it became Audit`);
  return action ?? 'Audit';
}

/** `hasCel`: Gatekeeper can also enforce the kind at admission through a ValidatingAdmissionPolicy. */
export function convertEnforcement(
  { enforcementAction, scopedEnforcementActions: entries = [] }: z.infer<typeof enforcementSchema>,
  hasCel: boolean,
  notes: string[],
): Pick<PolicySpec, 'action' | 'runAt'> {
  if (enforcementAction !== 'scoped') return { action: actionFor(enforcementAction || 'deny', notes) };
  if (entries.length === 0)
    throw new Unconvertible('"scoped" needs scopedEnforcementActions', ['spec', 'enforcementAction']);

  const strongestAt = (...points: string[]): Action | undefined => {
    const actions = entries
      .filter(({ enforcementPoints }) =>
        enforcementPoints.some(({ name }) => name === '*' || points.includes(name)),
      )
      .map(({ action }) => actionFor(action, notes));
    return ACTIONS.find((action) => actions.includes(action));
  };
  const admission = strongestAt('validation.gatekeeper.sh', ...(hasCel ? ['vap.k8s.io'] : []));
  const audit = strongestAt('audit.gatekeeper.sh');
  if (admission) return { action: admission, runAt: audit ? undefined : ['Admission'] };
  if (audit) return { action: audit, runAt: ['Background'] };
  notes.push('it is enforced neither at admission nor in audit, so it became Audit: it reports, and admits');
  return { action: 'Audit', runAt: ['Admission'] };
}
