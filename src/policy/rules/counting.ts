import { z } from 'zod';
import { pathSchema } from '../../expression/condition-schema.js';
import type { Context } from '../../expression/context.js';
import { forIndex } from '../../expression/detached-scope.js';
import { COMPUTED_ROOTS } from '../../expression/pod-roots.js';
import { CLUSTER, fieldsOf, readsAny, type RecordedRead } from '../../expression/reads.js';
import type { Scope } from '../../expression/scope.js';
import type { ByteMeter, Index, WatchRequirement } from '../../inventory/cluster-view.js';
import { IDENTITY_FIELDS } from '../../inventory/store.js';
import { covers, fieldsAt, type FieldSet, projectionOf, unionOf, unionOfAll } from '../../k8s/field-set.js';
import {
  BINDING,
  groupKind,
  kindName,
  type KindRef,
  NAMESPACE,
  NODE,
  POD,
  sameKind,
} from '../../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import type { Counter, ObjectName } from '../../ledger/checks.js';
import { formatFieldPath } from '../../util/errors.js';
import { canonical, fingerprint, type Json, type JsonObject } from '../../util/json.js';
import type { ReserveCapability } from '../capabilities.js';
import {
  compileFilter,
  describeMismatch,
  failedCheck,
  resolveKinds,
  type PlacedFilter,
} from '../match/filter.js';
import {
  filterSchema,
  kindNamesIn,
  kindsNamedBy,
  objectFilterSchema,
  type FilterSpec,
} from '../match/filter-schema.js';
import type { Requests, RouteTarget } from '../requests/requests.js';
import type { RuleSetting } from '../rule-type.js';
import { compileKey, groupBy, type KeyPart } from './groups.js';

/** What `limit`, `unique` and `reference` share: which objects count, and how they are grouped. */
export const countingFields = {
  of: filterSchema.optional().describe("What is counted, if not what the rule's match selects."),
  per: z
    .array(pathSchema)
    .optional()
    .describe("Paths that form a group's key. An object with a missing part is in no group."),
};

const INDEXABLE_ROOTS = [
  'object',
  'namespace',
  'namespaceObject',
  'params',
  'variables',
  'node',
  ...Object.keys(COMPUTED_ROOTS),
];

const NAMESPACE_NAMES = ['namespace', 'object.metadata.namespace', 'namespaceObject.metadata.name'];

/** What no UPDATE of an object changes. */
const FIXED_FIELDS = unionOfAll([
  IDENTITY_FIELDS,
  fieldsAt(['status']),
  ...['generateName', 'deletionTimestamp', 'deletionGracePeriodSeconds'].map((field) =>
    fieldsAt(['metadata', field]),
  ),
]);
const FIXED_IN_POD = unionOfAll([FIXED_FIELDS, fieldsAt(['spec', 'restartPolicy'])]);
/** Only a Binding gives a pod its node, and a limit that reads `node` is sent every Binding. */
const FIXED_ON_NODE = unionOf(FIXED_IN_POD, fieldsAt(['spec', 'nodeName']));

export const isIndexable = (reads: readonly RecordedRead[]): boolean =>
  reads.every(({ root }) => INDEXABLE_ROOTS.includes(root));

/** What is to be kept of Nodes for these reads. Nothing for the name, which a pod has itself. */
export function nodesFor(reads: readonly RecordedRead[]): WatchRequirement | undefined {
  const fields = fieldsOf(reads, 'node');
  return covers(fieldsAt(['metadata', 'name']), fields)
    ? undefined
    : { source: { kind: NODE, namespace: '' }, fields, isCounted: true };
}

export const nameOfObject = (object: KubeObject, kind: KindRef): ObjectName => ({
  kind: groupKind(kind),
  namespace: namespaceOf(object),
  name: nameOf(object),
});

export interface Counted<Kept extends Index> extends Counter<Kept> {
  readonly facts: Pick<
    ReserveCapability,
    'type' | 'targets' | 'kinds' | 'readsNamespace' | 'countedBy' | 'countsIn' | 'requiredLabels'
  >;
  /** Whether an UPDATE can change what an object counts for. */
  readonly countsUpdates: boolean;
  /** Reads the object that an UPDATE replaces as the index does, so that a bad old value can be corrected. */
  previously<Result>(before: Scope, read: (scope: Scope) => Result): Result | undefined;
}

interface IndexOptions {
  readonly alsoKeep?: FieldSet;
  /** Indexes of one counter are shared only if this is equal too. */
  readonly variant?: Json;
  /** It serves requests and controllers, and no audit. */
  readonly isForRequests?: boolean;
}

export interface Counting {
  /** Whatever else feeds the index is compiled here. */
  readonly context: Context;
  readonly kinds: readonly KindRef[];
  readonly per: readonly KeyPart[];
  /** What feeds the index, so far. */
  readonly reads: readonly RecordedRead[];
  readonly includes: (scope: Scope) => boolean;
  /** Undefined if it `includes` the object. */
  whyNotIncluded(scope: Scope): string | undefined;
  groupOf(scope: Scope): string | undefined;
  /** Checks what was read, and asks for an index for each kind. `definition` is the rest of what decides its contents. */
  index<Kept extends Index>(
    definition: Json,
    create: (kind: KindRef, meter: ByteMeter) => Kept,
    options?: IndexOptions,
  ): Counted<Kept>;
}

function countedKinds(
  of: FilterSpec | undefined,
  { kinds, bindings, context }: RuleSetting,
): readonly KindRef[] {
  const counted =
    of && kindsNamedBy(of) ? resolveKinds({ spec: of, context: context.at('of') }, bindings) : kinds;
  // No Binding is stored: what it leaves behind is its pod.
  const stored = (kind: KindRef): KindRef => (sameKind(kind, BINDING) ? POD : kind);
  if (counted !== '*')
    return [...new Map(counted.map(stored).map((kind) => [kindName(kind), kind])).values()];
  context.error('every kind can\'t be counted; name the kinds in match.kinds or in "of"');
  return [];
}

export const countedKindNames = ({ of }: { of?: FilterSpec }): readonly string[] => kindNamesIn(of);

function countingTargets(
  requests: Requests,
  kinds: readonly KindRef[],
  countsUpdates: boolean,
): RouteTarget[] {
  const judged = requests.matched();
  if (!judged.some(({ operation }) => operation === 'CREATE' || operation === 'UPDATE'))
    requests.error('this rule judges what a CREATE or UPDATE adds; put one of them in operations');
  return [...judged, ...requests.counted(kinds, countsUpdates ? ['CREATE', 'UPDATE'] : ['CREATE'])];
}

function refuseUnindexable(reads: readonly RecordedRead[], context: Context): void {
  for (const { root, place } of reads.filter((read) => !INDEXABLE_ROOTS.includes(read.root))) {
    const what = root === CLUSTER ? 'a lookup' : root;
    context
      .movedTo(place)
      .error(
        `this feeds the index of ${formatFieldPath(context.place)}, which can't read ${what}; ask that under "when" instead`,
      );
  }
}

export function compileCounting(
  spec: { of?: FilterSpec; per?: readonly string[] },
  setting: RuleSetting,
  defaultFilters: readonly PlacedFilter[],
): Counting {
  const reads: RecordedRead[] = [];
  const context = setting.context.recordingInto(reads);
  const filters = spec.of ? [{ spec: spec.of, context: context.at('of') }] : defaultFilters;
  const filter = compileFilter(
    filters.map((placed) => ({ ...placed, context: placed.context.recordingInto(reads) })),
    setting.bindings,
  );
  const kinds = countedKinds(spec.of, setting);

  const judgesBindings = setting.kinds !== '*' && setting.kinds.some((kind) => sameKind(kind, BINDING));
  const per = compileKey(spec.per, context);
  const byNodeName = per.findIndex(({ path }) => path.text === 'object.spec.nodeName');
  if (byNodeName >= 0 && !judgesBindings && kinds.some((kind) => sameKind(kind, POD))) {
    const fix = context.getNode ? 'write node.metadata.name, or add' : 'add';
    context
      .at('per', byNodeName)
      .warn(
        `the scheduler sets spec.nodeName after admission, so most pods are in no group when they are judged; ${fix} Binding to match.kinds`,
      );
  }

  return {
    context,
    kinds,
    per,
    reads,
    includes: (scope) => filter.checks.every(({ passes }) => passes(scope)),
    whyNotIncluded(scope) {
      const failed = failedCheck(filter.checks, scope);
      return failed && describeMismatch(spec.of ? 'of' : 'match', failed, scope);
    },
    groupOf: (scope) => groupBy(per, scope),
    index(definition, create, { alsoKeep, variant, isForRequests } = {}) {
      refuseUnindexable(reads, context);
      const variables = new Set(
        reads.flatMap(({ root, steps }) => (root === 'variables' ? steps.slice(0, 1) : [])),
      );
      const id = fingerprint({
        definition,
        per: spec.per,
        kinds: kinds.map(groupKind).sort(),
        filters: filters
          .map((placed) => selectingPart(placed.spec))
          .filter((part) => canonical(part) !== '{}'),
        params: projectionOf(fieldsOf(reads, 'params'))(context.params),
        variables: [...context.variables.values()]
          .filter(({ name }) => variables.has(name))
          .map((variable) => variable.definition),
      });
      const fields = fieldsOf(reads, 'object');
      const namespaceFields = readsAny(reads, 'namespaceObject')
        ? fieldsOf(reads, 'namespaceObject')
        : undefined;
      const nodes = nodesFor(reads);
      // The policy is compiled again when an absent kind comes, and the id is the same with and without it.
      const served = kinds.filter((kind) => !setting.bindings.isAbsent(kind));
      const plans = served.map((kind) => {
        const plan = {
          id: variant === undefined ? id : fingerprint([id, variant]),
          source: { kind, namespace: '' },
          fields: unionOf(fields, alsoKeep),
          namespaceFields,
          nodes,
          isForRequests,
          isCounted: true,
          create: (meter: ByteMeter) => create(kind, meter),
        };
        setting.requirement(plan);
        return [groupKind(kind), plan] as const;
      });
      const countsNamespaces = kinds.some((kind) => sameKind(kind, NAMESPACE));
      const countsUpdates = !covers(
        readsAny(reads, 'node')
          ? FIXED_ON_NODE
          : kinds.every((kind) => sameKind(kind, POD))
            ? FIXED_IN_POD
            : FIXED_FIELDS,
        countsNamespaces ? unionOf(fields, namespaceFields) : fields,
      );
      const facts = {
        type: 'reserve' as const,
        targets: (requests: Requests) => countingTargets(requests, kinds, countsUpdates),
        kinds,
        readsNamespace: namespaceFields !== undefined,
        countedBy: filters.map((placed) => placed.spec),
        countsIn: filter.allowsNamespace,
        requiredLabels: filter.requiredLabels,
      };
      return {
        id,
        plans: new Map(plans),
        watchedKinds: [
          ...served.map(groupKind),
          ...(namespaceFields ? [NAMESPACE.kind] : []),
          ...(nodes ? [NODE.kind] : []),
        ],
        spansNamespaces: !per.some(({ path }) => NAMESPACE_NAMES.includes(path.text)),
        facts,
        countsUpdates,
        previously: (before, read) => {
          const { subject } = before;
          const node = nodes && (context.getNode?.(before) as KubeObject | undefined);
          return forIndex(read)(subject.object, namespaceFields && subject.namespaceObject, node);
        },
      };
    },
  };
}

/** A `match` also says who is judged, and when; that must not change the index's identity. */
function selectingPart(spec: FilterSpec): Json {
  const partOf = (one: FilterSpec): JsonObject =>
    Object.fromEntries(objectFilterSchema.keyof().options.map((field) => [field, one[field]]));
  return { ...partOf(spec), kinds: undefined, any: spec.any?.map(partOf) };
}
