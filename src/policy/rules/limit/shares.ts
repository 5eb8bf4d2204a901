import type { Context } from '../../../expression/context.js';
import { whyNoValue } from '../../../expression/explain/paths.js';
import { compilePath, type Path } from '../../../expression/path.js';
import type { Scope } from '../../../expression/scope.js';
import type { Share } from '../../../inventory/indexes/totals.js';
import { groupKind, kindName, POD, sameKind, type KindRef } from '../../../k8s/kinds.js';
import { isTerminating, type KubeObject } from '../../../k8s/kube-object.js';
import { ONE, parseQuantity, type Quantity } from '../../../k8s/quantity.js';
import { parseTime } from '../../../k8s/time.js';
import { EvaluationError } from '../../../util/errors.js';
import { dig, textAt } from '../../../util/json.js';
import { quote } from '../../../util/text.js';
import type { Counting } from '../counting.js';
import { compilePodStates } from './pod-states.js';
import type { LimitSpec } from './schema.js';

export interface LimitShares {
  /** What an object adds to its group. */
  readonly of: (scope: Scope, kind: KindRef) => Share | undefined;
  /** Why it adds nothing, if it is in a group. Undefined if it does add. */
  readonly whyNone: (scope: Scope, kind: KindRef) => string | undefined;
  /** A share for as long as `terminating` lets the object count. */
  readonly lasting: <Some extends Share>(share: Some, object: KubeObject) => Some | undefined;
}

function sumOf(path: Path, scope: Scope): Quantity {
  let total = 0n;
  for (const value of path.all(scope)) {
    const amount = value === undefined ? 0n : parseQuantity(value);
    if (amount === undefined || amount < 0n)
      throw new EvaluationError(`${path.text} is ${quote(value)}, which can't be added up`);
    total += amount;
  }
  return total;
}

/** As ResourceQuota has it, although `deletionTimestamp` has the grace period in it already. */
function endOfGrace(object: KubeObject): number | undefined {
  const deletedAt = parseTime(dig(object, 'metadata', 'deletionTimestamp'));
  const grace = dig(object, 'metadata', 'deletionGracePeriodSeconds');
  return deletedAt !== undefined && typeof grace === 'number' ? deletedAt + grace * 1000 : undefined;
}

function compileTerminating({ terminating = 'Count' }: LimitSpec, context: Context): LimitShares['lasting'] {
  if (terminating === 'Count') return (share) => share;
  for (const field of ['deletionTimestamp', 'deletionGracePeriodSeconds'])
    context.record({ root: 'object', steps: ['metadata', field] });
  return (share, object) => {
    if (!isTerminating(object)) return share;
    return terminating === 'Ignore' ? undefined : { ...share, until: endOfGrace(object) };
  };
}

/** `groupOf` is asked last, once the object is known to count. */
export function compileShares(
  spec: LimitSpec,
  counting: Counting,
  groupOf: (scope: Scope) => string | undefined,
): LimitShares {
  const { context, kinds, includes } = counting;
  if (spec.podStates && kinds.some((kind) => !sameKind(kind, POD))) {
    context
      .at('podStates')
      .error('podStates counts pods; to judge other kinds by them, add "of: {kinds: [Pod]}"');
  }
  const isActive = kinds.some((kind) => sameKind(kind, POD))
    ? compilePodStates(spec.podStates, context.at('podStates'))
    : () => true;
  const sum = spec.sum === undefined ? undefined : compilePath(spec.sum, context.at('sum'));
  const lasting = compileTerminating(spec, context.at('terminating'));
  return {
    lasting,
    whyNone(scope, kind) {
      const { object } = scope.subject;
      if (!kinds.some((counted) => sameKind(counted, kind)))
        return `the limit counts ${kinds.map(kindName).join(', ')}, not ${groupKind(kind)}`;
      if (sameKind(kind, POD) && !isActive(object)) {
        const phase = textAt(object, 'status', 'phase') ?? 'Pending';
        return `the pod is ${phase}, and ${spec.podStates ? `podStates has ${spec.podStates.join(', ')}` : 'so has finished'}`;
      }
      const mismatch = counting.whyNotIncluded(scope);
      if (mismatch !== undefined) return mismatch;
      const share = lasting<Share>({ group: '', amount: ONE }, object);
      if (!share || (share.until ?? Infinity) <= scope.view.now())
        return `it is being deleted, and terminating is ${spec.terminating ?? ''}`;
      if (!sum || sumOf(sum, scope) > 0n) return undefined;
      return sum.all(scope).every((value) => value === undefined)
        ? `sum has no values: ${whyNoValue(sum, scope)}`
        : `${sum.text} adds up to 0`;
    },
    of(scope, kind) {
      const { object } = scope.subject;
      if ((sameKind(kind, POD) && !isActive(object)) || !includes(scope)) return undefined;
      const group = groupOf(scope);
      return group === undefined
        ? undefined
        : lasting({ group, amount: sum ? sumOf(sum, scope) : ONE }, object);
    },
  };
}
