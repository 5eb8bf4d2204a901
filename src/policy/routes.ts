import type { Context } from '../expression/context.js';
import { fieldsOf, type RecordedRead } from '../expression/reads.js';
import { isNeededToStart } from '../k8s/cluster-start.js';
import { childOf } from '../k8s/field-set.js';
import { BINDING, groupKind, NODE, POD, sameKind, type KindCatalog, type KindRef } from '../k8s/kinds.js';
import type { Operation } from '../k8s/review.js';
import { WORKLOADS } from '../k8s/workloads.js';
import { suggestion } from '../util/suggest.js';
import type { ViewKind, Route } from './policy.js';
import type { Behaviour } from './rule-type.js';
import { API_GROUP } from './schema.js';

export interface RouteSettings {
  readonly kinds: readonly KindRef[] | '*';
  readonly subresources?: readonly string[];
  readonly operations?: readonly Operation[];
  readonly defaultOperations: readonly Operation[];
  readonly podTemplates: boolean;
  readonly followScale: boolean;
  readonly failsClosed: boolean;
  readonly behaviour: Behaviour;
  readonly reads: readonly RecordedRead[];
  readonly catalog: KindCatalog;
}

type Target = Pick<Route, 'kind' | 'subresource' | 'operation' | 'viewKind'>;

const CONNECTIONS = ['exec', 'attach', 'portforward', 'proxy'];
const CREATED_SUBRESOURCES = ['binding', 'eviction', 'token'];
/** These change a pod's spec without an UPDATE of the pod itself. */
const POD_EDITS = ['ephemeralcontainers', 'resize'];

export const isInWildcard = (kind: KindRef): boolean => !isNeededToStart(kind);

/** A Node can always register, and Tallygate's own objects can always be written, whatever a policy says. */
function mayFailClosed({ kind, operation }: Target): boolean {
  return kind === '*' || !(kind.group === API_GROUP || (sameKind(kind, NODE) && operation === 'CREATE'));
}

function possibleOperations(subresource: string): readonly Operation[] {
  if (subresource === '') return ['CREATE', 'UPDATE', 'DELETE'];
  if (CONNECTIONS.includes(subresource)) return ['CONNECT'];
  return CREATED_SUBRESOURCES.includes(subresource) ? ['CREATE'] : ['UPDATE'];
}

const target = (
  kind: Route['kind'],
  subresource: string,
  operation: Operation,
  viewKind: ViewKind = 'object',
): Target => ({ kind, subresource, operation, viewKind });
const bindings = (viewKind: ViewKind): Target[] => [
  target(POD, 'binding', 'CREATE', viewKind),
  target(BINDING, '', 'CREATE', viewKind),
];

function readsReplicas(reads: readonly RecordedRead[]): boolean {
  const spec = childOf(fieldsOf(reads, 'object'), 'spec');
  return spec !== undefined && childOf(spec, 'replicas') !== undefined;
}

/** An operation on the object itself, with the subresources through which the same change can be made. */
function withEquivalentSubresources(
  kind: Route['kind'],
  operation: Operation,
  { behaviour, reads, catalog, followScale }: RouteSettings,
): Target[] {
  if (kind !== '*' && sameKind(kind, BINDING)) return operation === 'CREATE' ? bindings('object') : [];
  const front = target(kind, '', operation);
  if (operation !== 'UPDATE' || behaviour.mayRefuseNode) return [front];
  if (kind === '*' || sameKind(kind, POD))
    return [front, ...POD_EDITS.map((edit) => target(POD, edit, operation))];
  const isScaled =
    followScale &&
    !behaviour.mutation &&
    readsReplicas(reads) &&
    (catalog.find(kind)?.subresources.includes('scale') ?? true);
  return isScaled ? [front, target(kind, 'scale', operation, 'scale')] : [front];
}

function operationsOn(
  subresource: string,
  { operations, defaultOperations }: RouteSettings,
): readonly Operation[] {
  const possible = possibleOperations(subresource);
  const wanted = operations ?? (subresource === '' ? defaultOperations : possible);
  return wanted.filter((operation) => possible.includes(operation));
}

function judgedTargets(coverage: RouteSettings): Target[] {
  const { kinds, subresources = [''], podTemplates, behaviour } = coverage;
  const targets = (kinds === '*' ? (['*'] as const) : kinds).flatMap((kind) =>
    subresources.flatMap((subresource) =>
      operationsOn(subresource, coverage).flatMap((operation) =>
        subresource === ''
          ? withEquivalentSubresources(kind, operation, coverage)
          : [target(kind, subresource, operation)],
      ),
    ),
  );
  const onPods = targets
    .filter(({ kind, subresource }) => subresource === '' && kind !== '*' && sameKind(kind, POD))
    .map(({ operation }) => operation);
  // Changing a template creates pods.
  const onWorkloads = onPods.includes('CREATE')
    ? (['CREATE', 'UPDATE'] as const)
    : onPods.filter((operation) => operation === 'UPDATE');
  const templates = WORKLOADS.flatMap(({ group, kind }) =>
    onWorkloads.map((operation) => target({ group, kind }, '', operation, 'template')),
  );
  return [
    ...targets,
    ...(podTemplates ? templates : []),
    ...(behaviour.mayRefuseNode ? bindings('binding') : []),
  ];
}

function countedTargets(coverage: RouteSettings): Target[] {
  const { tally } = coverage.behaviour;
  const operations: Operation[] = tally?.countsUpdates ? ['CREATE', 'UPDATE'] : ['CREATE'];
  return (tally?.kinds ?? []).flatMap((kind) =>
    operations.flatMap((operation) => withEquivalentSubresources(kind, operation, coverage)),
  );
}

/** Says so when `match` describes requests that the API server never sends. */
export function checkCoverage(coverage: RouteSettings, context: Context): void {
  const { kinds, subresources = [''], operations, catalog, behaviour } = coverage;
  // Kinds that are unknown or missing have been reported, and whatever is said here would only mislead.
  if (kinds.length === 0) return;
  for (const kind of kinds === '*' ? [] : kinds) {
    const known = catalog.find(kind)?.subresources;
    for (const subresource of subresources.filter((name) => name !== '' && known && !known.includes(name))) {
      context.warn(
        `${groupKind(kind)} has no subresource "${subresource}"${suggestion(subresource, known ?? [])}`,
      );
    }
  }
  if (subresources.every((subresource) => operationsOn(subresource, coverage).length === 0)) {
    const possible = new Set(subresources.flatMap(possibleOperations));
    context.error(
      `no request fits these operations and subresources; the possible operations are ${[...possible].join(', ')}`,
    );
  }
  if (behaviour.mutation?.describe && operations?.includes('DELETE'))
    context.error("a DELETE can't be mutated; leave it out of this rule's operations");
  if (
    behaviour.tally &&
    !judgedTargets(coverage).some(({ operation }) => operation === 'CREATE' || operation === 'UPDATE')
  ) {
    context.error('this rule judges what a CREATE or UPDATE adds; put one of them in operations');
  }
}

/** The first of each. */
function distinct<One extends Target>(targets: readonly One[]): One[] {
  const firsts = new Map<string, One>();
  for (const one of targets) {
    const key = `${one.kind === '*' ? '*' : groupKind(one.kind)} ${one.subresource} ${one.operation} ${one.viewKind}`;
    if (!firsts.has(key)) firsts.set(key, one);
  }
  return [...firsts.values()];
}

export function admissionRoutes(coverage: RouteSettings): Route[] {
  const { judge, tally, mutation, steering } = coverage.behaviour;
  const judged = judgedTargets(coverage);
  const route =
    (webhook: Route['webhook'], isJudged: boolean) =>
    (to: Target): Route => ({
      ...to,
      webhook,
      isJudged,
      failsClosed: coverage.failsClosed && mayFailClosed(to) && !(webhook === 'mutate' && steering),
    });
  const validating =
    judge || tally
      ? [...judged.map(route('validate', true)), ...countedTargets(coverage).map(route('validate', false))]
      : [];
  const mutating = (steering ? [target(POD, '', 'CREATE')] : mutation ? judged : []).map(
    route('mutate', true),
  );
  return [...distinct(validating), ...distinct(mutating)];
}

/** A stored object is audited by a rule that would judge its being written. */
export function auditTargets(coverage: RouteSettings): Pick<Route, 'kind' | 'viewKind'>[] {
  const writes = judgedTargets(coverage)
    .filter(
      ({ kind, subresource, operation }) =>
        subresource === '' && operation !== 'DELETE' && (kind === '*' || !sameKind(kind, BINDING)),
    )
    .map((write) => ({ ...write, operation: 'CREATE' as const }));
  return distinct(writes).map(({ kind, viewKind }) => ({ kind, viewKind }));
}
