import { z } from 'zod';
import { pathSchema } from '../../expression/condition-schema.js';
import type { Context } from '../../expression/context.js';
import { forIndex } from '../../expression/detached-scope.js';
import { compileSinglePath } from '../../expression/path.js';
import { CLUSTER, fieldsOf, readsAny, type RecordedRead } from '../../expression/reads.js';
import type { Scope } from '../../expression/scope.js';
import type { Index, ByteMeter } from '../../inventory/cluster-view.js';
import { IDENTITY_FIELDS } from '../../inventory/store.js';
import { covers, fieldsAt, projectionOf, unionOf, type FieldSet } from '../../k8s/field-set.js';
import { BINDING, groupKind, kindName, NAMESPACE, POD, sameKind, type KindRef } from '../../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import type { Counter, ObjectName } from '../../ledger/checks.js';
import { formatFieldPath } from '../../util/errors.js';
import { canonical, fingerprint, isList, type Json, type JsonObject } from '../../util/json.js';
import { toText, truncate } from '../../util/text.js';
import type { ReserveCapability } from '../capabilities.js';
import { compileFilter, resolveKinds, type PlacedFilter } from '../match/filter.js';
import {
  filterSchema,
  kindNamesIn,
  kindsNamedBy,
  objectFilterSchema,
  type FilterSpec,
} from '../match/filter-schema.js';
import type { Requests, RouteTarget } from '../requests/requests.js';
import type { RuleSetting } from '../rule-type.js';

/** What `limit` and `unique` share: which objects count, and how they are grouped. */
export const countingFields = {
  of: filterSchema.optional().describe("What is counted, if not what the rule's match selects."),
  per: z
    .array(pathSchema)
    .optional()
    .describe("Paths that form a group's key. An object with a missing part is in no group."),
};

const INDEXABLE_ROOTS = ['object', 'namespace', 'namespaceObject', 'params', 'variables'];

const NAMESPACE_NAMES = ['namespace', 'object.metadata.namespace', 'namespaceObject.metadata.name'];

/** What no UPDATE of an object changes. */
const FIXED_FIELDS = [fieldsAt(['status']), fieldsAt(['metadata', 'generateName']), IDENTITY_FIELDS].reduce(
  unionOf,
);

export const nameOfObject = (object: KubeObject, kind: KindRef): ObjectName => ({
  kind: groupKind(kind),
  namespace: namespaceOf(object),
  name: nameOf(object),
});

/** A group's key as people read it. */
export function groupLabel(group: string): string {
  const parts = JSON.parse(group) as Json;
  return isList(parts) && parts.length > 0 ? truncate(parts.map(toText).join(', '), 253) : 'the cluster';
}

export interface Counted<Kept extends Index> extends Counter<Kept> {
  readonly facts: Pick<
    ReserveCapability,
    'type' | 'targets' | 'kinds' | 'readsNamespace' | 'countedBy' | 'countsIn' | 'requiredLabels'
  >;
  /** Reads the object that an UPDATE replaces as the index does, so that a bad old value can be corrected. */
  previously<Result>(before: Scope, read: (scope: Scope) => Result): Result | undefined;
}

export interface Counting {
  /** Whatever else feeds the index is compiled here. */
  readonly context: Context;
  readonly kinds: readonly KindRef[];
  includes(scope: Scope): boolean;
  groupOf(scope: Scope): string | undefined;
  /** Checks what was read, and asks for an index for each kind. `definition` is the rest of what decides its contents. */
  index<Kept extends Index>(
    definition: Json,
    create: (kind: KindRef, meter: ByteMeter) => Kept,
    alsoKeep?: FieldSet,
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
  const per = (spec.per ?? []).map((source, index) => {
    const path = compileSinglePath(source, context.at('per', index), 'each part of a key is one value');
    if (
      path.text === 'object.spec.nodeName' &&
      !judgesBindings &&
      kinds.some((kind) => sameKind(kind, POD))
    ) {
      context
        .at('per', index)
        .warn(
          'the scheduler sets spec.nodeName after admission, so most pods are in no group when they are judged; add Binding to match.kinds',
        );
    }
    return path;
  });

  return {
    context,
    kinds,
    includes: (scope) => filter.checks.every(({ passes }) => passes(scope)),
    groupOf(scope) {
      const parts = per.map((path) => path.one(scope) ?? null);
      return parts.includes(null) ? undefined : canonical(parts);
    },
    index(definition, create, alsoKeep) {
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
      // The policy is compiled again when an absent kind comes, and the id is the same with and without it.
      const served = kinds.filter((kind) => !setting.bindings.isAbsent(kind));
      const plans = served.map((kind) => {
        const plan = {
          id,
          source: { kind, namespace: '' },
          fields: unionOf(fields, alsoKeep),
          namespaceFields,
          isCounted: true,
          create: (meter: ByteMeter) => create(kind, meter),
        };
        setting.requirement(plan);
        return [groupKind(kind), plan] as const;
      });
      const countsNamespaces = kinds.some((kind) => sameKind(kind, NAMESPACE));
      const countsUpdates = !covers(
        FIXED_FIELDS,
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
        watchedKinds: [...served.map(groupKind), ...(namespaceFields ? [NAMESPACE.kind] : [])],
        spansNamespaces: !per.some(({ text }) => NAMESPACE_NAMES.includes(text)),
        facts,
        previously: ({ subject }, read) =>
          forIndex(read)(subject.object, namespaceFields && subject.namespaceObject),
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
