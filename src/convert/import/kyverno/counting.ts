// Rules that list the objects of their own kind, to count them or to look for a duplicate. As `limit` and `unique` they
// say the same, and hold under a burst too.
import { sameKind, POD } from '../../../k8s/kinds.js';
import { POD_PHASES } from '../../../k8s/workloads.js';
import type { RuleSpec } from '../../../policy/schema.js';
import { toText } from '../../../util/text.js';
import type { KyvernoCondition } from './conditions.js';
import { kindOfResource, parseApiPath } from './context/api-calls.js';
import type { Names } from './expressions/names.js';
import type { RequestSelection } from './match/match.js';
import { writtenKind } from './match/kinds.js';
import type { KyvernoRule } from './schema.js';

const OWN_NAMESPACE = ['request.namespace', 'request.object.metadata.namespace'];
const HOSTS = '.spec.rules[].host';

const compact = (text: unknown): string => (typeof text === 'string' ? text.replace(/\s+/g, '') : '');

/** The count that the condition refuses from. */
function leastRefused({ operator, value }: KyvernoCondition): number | undefined {
  const amount = /^\d+$/.test(toText(value)) ? Number(value) : NaN;
  const least = { greaterthan: amount + 1, greaterthanorequals: amount }[operator.toLowerCase()];
  return least === undefined || Number.isNaN(least) ? undefined : least;
}

/** Undefined unless the meaning is the same. `operations` are those that the rule is left with. */
export function asCounting(
  rule: KyvernoRule,
  { kinds = [], subresource }: RequestSelection,
  operations: readonly string[],
  names: Names,
): Pick<RuleSpec, 'limit' | 'unique'> | undefined {
  const { any = [], all = [] } = rule.validate?.deny?.conditions ?? {};
  const [condition, another] = [...any, ...all];
  const [kind, otherKind] = kinds;
  if (!condition || another || !kind || otherKind || subresource || operations.join() !== 'CREATE')
    return undefined;
  const callFor = (side: unknown) =>
    rule.context?.findLast(({ name }) => compact(side) === `{{${name}}}`)?.apiCall;
  const call = callFor(condition.key) ?? callFor(condition.value);
  if (!call?.urlPath || call.method === 'POST' || call.service !== undefined) return undefined;
  const path = parseApiPath(call.urlPath, names);
  const listed = kindOfResource(path, names);
  const isByNamespace = path.namespace === '__hole0__' && OWN_NAMESPACE.includes(path.holes[0] ?? '');
  if (
    !listed ||
    !sameKind(listed, kind) ||
    path.name !== undefined ||
    path.query.size > 0 ||
    (path.namespace !== undefined && !isByNamespace)
  )
    return undefined;
  const counted = { of: { kinds: [writtenKind(listed)] }, per: isByNamespace ? ['namespace'] : undefined };

  const least = leastRefused(condition);
  if (
    callFor(condition.key) &&
    least !== undefined &&
    /^(items(\[\*?\])?\|length\(@\)|length\(items\))$/.test(compact(call.jmesPath))
  )
    return {
      limit: { ...counted, podStates: sameKind(kind, POD) ? [...POD_PHASES] : undefined, max: least },
    };

  // Only a host can have a wildcard and still be valid. For any other text Kyverno's globs are not what `unique` does.
  const isHosts = listed.kind === 'Ingress' && compact(call.jmesPath) === `items[]${HOSTS}`;
  if (condition.operator !== 'AnyIn' || !isHosts || compact(condition.key) !== `{{request.object${HOSTS}}}`)
    return undefined;
  return { unique: { ...counted, keys: ['object.spec.rules[*].host'], compare: 'HostnameSuffix' } };
}
