import { z } from 'zod';
import { anyValue, pathSchema } from '../expression/condition-schema.js';
import type { Context } from '../expression/context.js';
import { CLUSTER, fieldsOf, type RecordedRead } from '../expression/reads.js';
import type { Scope } from '../expression/scope.js';
import { compileValue, MissingValueError } from '../expression/template.js';
import { Buckets, sortedByKey } from '../inventory/indexes/buckets.js';
import type { WatchRequirement, IndexPlan } from '../inventory/cluster-view.js';
import { childOf, EACH, fieldsAt, NO_FIELDS, unionOf, type FieldSet } from '../k8s/field-set.js';
import { groupKind, type KindRef } from '../k8s/kinds.js';
import { namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import { EvaluationError } from '../util/errors.js';
import { fingerprint, type Json, type Value } from '../util/json.js';
import { toText } from '../util/text.js';
import type { KindBindings } from './kind-bindings.js';
import { compileSearch, SEARCH_FIELDS, type Search } from './lookup-search.js';
import { GENERATED_BY } from './marks.js';

export const lookupSchema = z.strictObject({
  kind: z.string().describe('The kind to look in.'),
  namespace: z
    .string()
    .optional()
    .describe("The namespace to look in. Default: all, or for a name, the object's own."),
  name: z.string().optional().describe('Gives the one object with this name, or a missing value.'),
  selector: anyValue.optional().describe('Gives the objects whose labels fit this selector.'),
  labelsAt: pathSchema.optional().describe('With selector: where the labels are in the looked-up object.'),
  selecting: anyValue
    .optional()
    .describe('Gives the objects whose spec.selector fits these labels, or any in a list of them.'),
  by: pathSchema.optional().describe('Gives the objects in which this path yields the value of equals.'),
  equals: anyValue.optional().describe('With by: the value to find.'),
  inNamespaces: z
    .array(z.string().regex(/^[a-z\d-]+$/, 'must be the name of a namespace, not a glob'))
    .min(1)
    .optional()
    .describe('Watch only these namespaces.'),
  live: z.boolean().optional().describe('Ask the API server on each request, and keep nothing.'),
});
export type LookupSpec = z.infer<typeof lookupSchema>;

export interface Lookup {
  readonly kind?: KindRef;
  readonly isList: boolean;
  find(scope: Scope): Value;
  /** What must be kept for a rule that reads `result` of what is found. */
  requirementsFor(result: FieldSet | undefined): WatchRequirement[];
}

/** A rule's work is in proportion to what it looks up, so that must not be the whole of a large cluster. */
export const MAX_LOOKUP_RESULTS = 10_000;

const GENERATED_BY_FIELD = fieldsAt(['metadata', 'annotations', GENERATED_BY]);

function checkForm(spec: LookupSpec, context: Context): void {
  const [form, other] = (['name', ...SEARCH_FIELDS] as const).filter((field) => spec[field] !== undefined);
  if (form && other) context.at(other).error(`a lookup goes by ${form} or by ${other}, not both`);
  if ((spec.by === undefined) !== (spec.equals === undefined)) context.error('"by" and "equals" go together');
  if (spec.labelsAt !== undefined && form !== 'selector')
    context.at('labelsAt').error('labelsAt goes with selector');
}

/** Counts the objects that one search is about to go through, before they are sorted. */
function allowance(kind: KindRef, scope: Scope): (count: number) => void {
  let total = 0;
  return (count) => {
    total += count;
    if (total > MAX_LOOKUP_RESULTS) {
      throw new EvaluationError(
        `a lookup went through more than ${MAX_LOOKUP_RESULTS} of ${groupKind(kind)}; narrow it, or use a limit rule`,
      );
    }
    scope.spend(count);
  };
}

export function compileLookup(spec: LookupSpec, bindings: KindBindings, context: Context): Lookup {
  checkForm(spec, context);
  context.record({ root: CLUSTER, steps: [] });
  const resolved = bindings.resolve(spec.kind, context.at('kind'));
  const kind = resolved ?? { group: '', kind: spec.kind };
  const isNamespaced = bindings.resourceOf(kind)?.namespaced;
  for (const field of ['namespace', 'inNamespaces'] as const) {
    if (isNamespaced === false && spec[field] !== undefined)
      context.at(field).error(`${groupKind(kind)} is not in a namespace; remove ${field}`);
  }

  const text = (field: 'namespace' | 'name') => {
    const source = spec[field];
    const value = source === undefined ? undefined : compileValue(source, context.at(field));
    return value && ((scope: Scope) => toText(value.render(scope)));
  };
  const namespaceIn = text('namespace');
  const nameIn = text('name');
  const searchReads: RecordedRead[] = [];
  const search: Search = compileSearch(spec, context, searchReads);
  const searchFields = unionOf(fieldsOf(searchReads, 'object'), GENERATED_BY_FIELD);

  const bucketOf = (namespace: string | undefined, key: string): string =>
    namespace === undefined ? key : `${namespace} ${key}`;
  const keysOf = (object: KubeObject): string[] =>
    search.keysOf(object).map((key) => bucketOf(namespaceIn && namespaceOf(object), key));
  const plans = (spec.inNamespaces ?? ['']).map((namespace): IndexPlan<Buckets> => ({
    id: fingerprint({ search: search.definition, isByNamespace: namespaceIn !== undefined }),
    source: { kind, namespace },
    fields: searchFields,
    live: spec.live,
    create: (meter) => new Buckets(keysOf, meter),
  }));
  const byName = plans.map(({ source, fields, live }): WatchRequirement => ({ source, fields, live }));
  const reaches = ({ source }: WatchRequirement, namespace: string | undefined): boolean =>
    namespace === undefined || source.namespace === '' || source.namespace === namespace;

  const findOne = (scope: Scope, name: string): KubeObject | undefined => {
    const only = spec.inNamespaces?.length === 1 ? spec.inNamespaces[0] : undefined;
    const namespace = isNamespaced === false ? '' : (namespaceIn?.(scope) ?? only ?? scope.subject.namespace);
    const requirement = byName.find((candidate) => reaches(candidate, namespace));
    // An empty name or namespace would turn the read of one object into a list of them all.
    if (!requirement || name === '' || (isNamespaced && namespace === '')) return undefined;
    // Offline, the scope of a custom kind is known only if its CRD is in the inventory.
    return (
      scope.view.find(requirement, namespace, name) ??
      (isNamespaced === undefined ? scope.view.find(requirement, '', name) : undefined)
    );
  };

  const findAll = (scope: Scope): readonly KubeObject[] => {
    const namespace = namespaceIn?.(scope);
    if (namespace === '') return [];
    const query = search.query(scope);
    const goThrough = allowance(kind, scope);
    const lists = plans
      .filter((plan) => reaches(plan, namespace))
      .flatMap((plan) => {
        if (spec.live && scope.view.canFetch) {
          const fetched = scope.view.fetch({ kind, namespace: namespace ?? plan.source.namespace });
          goThrough(fetched.length);
          return [fetched];
        }
        const buckets = scope.view.index(
          plan,
          namespace ?? (plan.source.namespace || scope.subject.namespace),
        );
        const sizeOf = (key: string): number => buckets.count(bucketOf(namespace, key));
        return query.keys(sizeOf).map((key) => {
          goThrough(sizeOf(key));
          return buckets.get(bucketOf(namespace, key));
        });
      })
      .filter((list) => list.length > 0);
    const candidates = lists.length === 1 && lists[0] ? lists[0] : sortedByKey(new Set(lists.flat()));
    return candidates.filter((object) => query.accepts(object) && !scope.hides?.(object));
  };

  return {
    kind: resolved,
    isList: !nameIn,
    find(scope): Json | undefined {
      try {
        if (!nameIn) return findAll(scope);
        const found = findOne(scope, nameIn(scope));
        return found && !scope.hides?.(found) ? found : undefined;
      } catch (error) {
        if (!(error instanceof MissingValueError)) throw error;
        return nameIn ? undefined : [];
      }
    },
    requirementsFor(result) {
      const fields = (nameIn || !result ? result : childOf(result, EACH)) ?? NO_FIELDS;
      return (nameIn ? byName : plans).flatMap((requirement) => [
        requirement,
        { source: requirement.source, live: requirement.live, fields, resultOf: requirement },
      ]);
    },
  };
}
