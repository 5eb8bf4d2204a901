// Requests that a Constraint matches and a policy's `match` doesn't, and so need a copy of its rules.
import { API_GROUP } from '../../../k8s/api-group.js';
import { builtinCatalog } from '../../../k8s/builtins.js';
import { groupKind, NAMESPACE, type KindRef } from '../../../k8s/kinds.js';
import type { Operation } from '../../../k8s/review.js';
import { parseSelector } from '../../../k8s/selector.js';
import { SUBRESOURCE_BODIES } from '../../../k8s/subresource-bodies.js';
import { isInWildcard } from '../../../policy/requests/routes.js';
import type { RuleSpec } from '../../../policy/schema.js';
import { allOf, isSet, labelConditions } from '../builders/conditions.js';
import { copiesFor, onlyWhen } from '../builders/rules.js';
import { includesKind, isOpen, type KindSet } from './kinds.js';
import type { GatekeeperMatch } from './match.js';

const SCALED_KINDS = ['Deployment.apps', 'ReplicaSet.apps', 'StatefulSet.apps', 'ReplicationController'];

export interface Reach {
  readonly sets: readonly KindSet[];
  readonly match: GatekeeperMatch;
  /** The policy's. */
  readonly operations: readonly Operation[];
  /** The policy itself matches `exec` and its like, and nothing else. */
  readonly isOnlyConnections?: boolean;
}

const judges = (rule: RuleSpec, operation: Operation, { operations }: Reach): boolean =>
  rule.runAt?.includes('Admission') !== false &&
  (rule.match?.operations ?? [...operations, 'CONNECT']).includes(operation);

/** Whether it doesn't ask for another kind. */
const mayFireFor = (rule: RuleSpec, kinds: readonly KindRef[]): boolean =>
  !rule.placement &&
  (rule.when ?? []).every(
    ({ path, equals }) =>
      path !== 'object.kind' || equals === undefined || kinds.some(({ kind }) => kind === equals),
  );

/** Gatekeeper's wildcard includes the kinds that `*` leaves out. Tallygate's own stay out, so that a policy can't block its own removal. */
export function systemKindCopies(rules: readonly RuleSpec[], sets: readonly KindSet[]): RuleSpec[] {
  const kinds = builtinCatalog.preferred.filter(
    (kind) => !isInWildcard(kind) && kind.group !== API_GROUP && includesKind(sets, kind),
  );
  const copied =
    sets.some(isOpen) && kinds.length > 0
      ? rules.filter((rule) => !rule.match?.kinds && mayFireFor(rule, kinds))
      : [];
  return copiesFor(copied, 'system-kinds', { kinds: kinds.map(groupKind) });
}

/** Gatekeeper matches a subresource by the kind of its body; Tallygate, by the kind that owns it. */
function subresourceCopies(rules: readonly RuleSpec[], reach: Reach): RuleSpec[] {
  const named = reach.sets.filter(({ kinds }) => kinds);
  return SUBRESOURCE_BODIES.filter((body) => !body.isResource && includesKind(named, body)).flatMap((body) =>
    copiesFor(
      rules.filter((rule) => rule.require && judges(rule, body.operation, reach) && mayFireFor(rule, [body])),
      body.subresource,
      {
        kinds: body.isForPod ? ['Pod'] : SCALED_KINDS,
        subresources: [body.subresource],
        operations: undefined,
      },
    ),
  );
}

/** Gatekeeper still judges the update that relabels a Namespace out of a namespaceSelector. */
function relabelCopies(rules: readonly RuleSpec[], reach: Reach): RuleSpec[] {
  const selected = labelConditions(parseSelector(reach.match.namespaceSelector ?? {}));
  if (selected.length === 0 || !includesKind(reach.sets, NAMESPACE)) return [];
  const copied = rules.filter(
    (rule) => rule.require && judges(rule, 'UPDATE', reach) && mayFireFor(rule, [NAMESPACE]),
  );
  // A rule that reads oldObject also matches a request by the old object, so the isSet below is needed.
  return copiesFor(copied, 'relabelled', { kinds: ['Namespace'], operations: ['UPDATE'] }).map((rule) =>
    onlyWhen(rule, isSet('oldObject.metadata'), { not: allOf(selected) }),
  );
}

/** A CONNECT goes to a subresource's copy. */
function withoutConnections(rule: RuleSpec): RuleSpec[] {
  const operations = rule.match?.operations?.filter((operation) => operation !== 'CONNECT');
  return operations?.length === 0
    ? []
    : [operations ? { ...rule, match: { ...rule.match, operations } } : rule];
}

/** The rules, and then their copies. */
export function withCopies(rules: readonly RuleSpec[], reach: Reach): RuleSpec[] {
  if (reach.isOnlyConnections) return rules.filter((rule) => judges(rule, 'CONNECT', reach));
  const own = rules.flatMap(withoutConnections);
  return [
    ...own,
    ...systemKindCopies(own, reach.sets),
    ...subresourceCopies(rules, reach),
    ...relabelCopies(own, reach),
  ];
}
