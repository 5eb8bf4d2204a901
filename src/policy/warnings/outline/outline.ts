import { parsePath, type PathSyntax } from '../../../expression/path-syntax.js';
import type { RecordedRead } from '../../../expression/reads.js';
import { ANY_OBJECT } from '../../../k8s/builtins.js';
import { EACH } from '../../../k8s/field-set.js';
import { kindName, type KindRef } from '../../../k8s/kinds.js';
import { SUBRESOURCE_BODIES, WHOLE_OBJECT_SUBRESOURCES } from '../../../k8s/subresource-bodies.js';
import type { FieldPath } from '../../../util/errors.js';
import { isList, isObject, type Json } from '../../../util/json.js';
import { capabilityOf } from '../../capabilities.js';
import type { KindBindings } from '../../kind-bindings.js';
import { kindsNamedBy, type FilterSpec } from '../../match/filter-schema.js';
import type { Rule } from '../../policy.js';
import type { ExceptionSpec, MatchSpec, PolicySpec } from '../../schema.js';
import { typeOfCel } from './cel.js';
import type { Comparison } from './comparison.js';
import { comparisonsIn, comparisonsInPath } from './comparisons.js';
import { EFFORT, Effort } from './effort.js';
import { MOST_FIELDS, typedBelow, UNTYPED, type Typed } from './fields.js';
import { fieldOfKind, rootTypes, typeOfPath, withNameType, type NameTypes } from './names.js';
import { placed } from '../warning.js';

export type KindsOrAll = readonly KindRef[] | '*';

/** A `match`, an `of`, or an alternative of either. */
export interface OutlinedFilter {
  readonly spec: MatchSpec;
  readonly place: FieldPath;
  /** Those that it is asked about. */
  readonly kinds: KindsOrAll;
}

/** A path in a rule's body or a lookup, where each value that it yields is taken whole. */
export interface OutlinedPath {
  readonly use: 'per' | 'sum' | 'keys' | 'names' | 'owner' | 'by' | 'labelsAt';
  readonly syntax: PathSyntax;
  readonly names: NameTypes;
  readonly place: FieldPath;
}

/** What a rule or an exception says about objects, with the types that the schemas give it. */
export interface Outline {
  /** Of the whole policy or exception. */
  readonly spec: Json;
  /** Those that `object` may be, or be sent for. */
  readonly kinds: KindsOrAll;
  readonly names: NameTypes;
  readonly reads: readonly RecordedRead[];
  readonly filters: readonly OutlinedFilter[];
  readonly paths: readonly OutlinedPath[];
  readonly comparisons: readonly Comparison[];
}

const distinctKinds = (kinds: readonly KindRef[]): KindRef[] => [
  ...new Map(kinds.map((kind) => [kindName(kind), kind])).values(),
];

export function kindsOfFilter(spec: FilterSpec, bindings: KindBindings): KindsOrAll | undefined {
  const names = kindsNamedBy(spec);
  return names?.includes('*') ? '*' : names?.flatMap((name) => bindings.kindNamed(name) ?? []);
}

/** For a subresource, `object` is the body that is sent to it. */
function typeOfObject(kinds: KindsOrAll, subresources: readonly string[], bindings: KindBindings): Typed {
  const ofKinds =
    kinds === '*' || kinds.length > MOST_FIELDS
      ? [{ of: 'an object', shape: ANY_OBJECT, steps: [] }]
      : kinds.map((kind) => fieldOfKind(kind, bindings));
  const others = [...new Set(subresources)].filter((name) => !WHOLE_OBJECT_SUBRESOURCES.includes(name));
  // Nodes and Services have a `proxy` too, each with a body of its own.
  const bodies = SUBRESOURCE_BODIES.filter(
    ({ subresource }) => others.includes(subresource) && subresource !== 'proxy',
  );
  if (bodies.length < others.length) return UNTYPED;
  const hasWhole = subresources.some((name) => WHOLE_OBJECT_SUBRESOURCES.includes(name));
  return {
    fields: [
      ...(hasWhole ? ofKinds : []),
      ...bodies.map(({ group, kind }) => fieldOfKind({ group, kind }, bindings)),
    ],
  };
}

/** Gathers an outline, in the order in which names come into scope. */
class Outliner {
  readonly filters: OutlinedFilter[] = [];
  readonly paths: OutlinedPath[] = [];
  readonly comparisons: Comparison[] = [];

  constructor(
    public names: NameTypes,
    private readonly effort: Effort,
    private readonly bindings: KindBindings,
  ) {}

  add(comparisons: Iterable<Comparison>): void {
    for (const comparison of comparisons) this.comparisons.push(comparison);
  }

  conditions(specs: MatchSpec['where'], place: FieldPath): void {
    this.add(comparisonsIn(specs, this.names, this.effort, place));
  }

  filter(spec: MatchSpec | undefined, place: FieldPath, kinds: KindsOrAll): void {
    if (!spec) return;
    this.filters.push({ spec, place, kinds });
    this.conditions(spec.where, [...place, 'where']);
    for (const { value, place: at } of placed(spec.any, ...place, 'any'))
      this.filter(value, at, kindsOfFilter(value, this.bindings) ?? kinds);
  }

  path(use: OutlinedPath['use'], source: string | undefined, place: FieldPath, names = this.names): void {
    if (source === undefined) return;
    const syntax = parsePath(source);
    this.paths.push({ use, syntax, names, place });
    this.add(comparisonsInPath(syntax, names, place));
  }

  variables(specs: PolicySpec['variables'], at: FieldPath): void {
    for (const {
      value: { name, cel, lookup },
      place,
    } of placed(specs, ...at, 'variables')) {
      if (!this.effort.spend(EFFORT.variable + (cel?.length ?? 0))) return;
      const computed = cel === undefined ? undefined : typeOfCel(cel, this.names, [...place, 'cel']);
      this.add(computed?.comparisons ?? []);
      let typed = computed?.typed ?? UNTYPED;
      const kind = lookup && this.bindings.kindNamed(lookup.kind);
      if (kind) {
        const field = fieldOfKind(kind, this.bindings);
        for (const use of ['by', 'labelsAt'] as const)
          this.path(
            use,
            lookup[use],
            [...place, 'lookup', use],
            withNameType(this.names, 'object', { fields: [field] }),
          );
        const list = { type: 'list', items: field.shape, mergeKeys: [] } as const;
        typed = { fields: [lookup.name === undefined ? { ...field, shape: list } : field] };
      }
      this.names = withNameType(this.names, `variables.${name}`, typed);
    }
  }

  /** The scalars that a mutation writes. */
  mutation(written: Json, typed: Typed, place: FieldPath): void {
    if (isList(written))
      for (const item of placed(written, ...place))
        this.mutation(item.value, typedBelow(typed, EACH), item.place);
    else if (isObject(written))
      for (const [key, field] of Object.entries(written))
        this.mutation(field ?? null, typedBelow(typed, key.includes('{{') ? EACH : key), [...place, key]);
    else {
      const value = this.effort.constantOf(written) ?? null;
      const text = String(place.findLast((step) => typeof step === 'string'));
      if (typeof value !== 'object')
        this.add([
          { form: 'mutation', typed, text, operator: 'equals', operands: [{ value, place }], place },
        ]);
    }
  }
}

function outlineBody(outliner: Outliner, { spec }: Rule, at: FieldPath, target: Typed): void {
  outliner.conditions(spec.when, [...at, 'when']);
  outliner.conditions(spec.require, [...at, 'require']);
  outliner.conditions(spec.placement?.avoidNodes.where, [...at, 'placement', 'avoidNodes', 'where']);
  const lists = [
    ['limit', 'per', spec.limit?.per],
    ['rate', 'per', spec.rate?.per],
    ['unique', 'per', spec.unique?.per],
    ['unique', 'keys', spec.unique?.keys],
    ['reference', 'names', spec.reference?.names],
  ] as const;
  for (const [type, use, sources] of lists)
    for (const { value, place } of placed(sources, ...at, type, use)) outliner.path(use, value, place);
  outliner.path('sum', spec.limit?.sum, [...at, 'limit', 'sum']);
  outliner.path('owner', spec.unique?.owner, [...at, 'unique', 'owner']);
  for (const field of ['merge', 'strategicMerge', 'defaults'] as const) {
    const written = spec.mutate?.[field];
    if (isObject(written)) outliner.mutation(written, target, [...at, 'mutate', field]);
  }
}

export function outlineOfRule(
  rule: Rule,
  at: FieldPath,
  policy: PolicySpec,
  bindings: KindBindings,
  effort: Effort,
): Outline {
  const { spec, reads } = rule;
  const counted = capabilityOf(rule, 'reserve')?.kinds ?? [];
  const kinds = rule.kinds === '*' ? '*' : distinctKinds([...rule.kinds, ...counted]);
  const subresources = spec.match?.subresources ?? policy.match?.subresources ?? [''];
  const object = typeOfObject(kinds, counted.length > 0 ? ['', ...subresources] : subresources, bindings);
  const outliner = new Outliner(rootTypes(object, bindings), effort, bindings);

  outliner.variables(policy.variables, ['spec']);
  outliner.filter(policy.match, ['spec', 'match'], rule.kinds);
  // The rule's variables can read its element, and its `forEach` can read those that don't.
  const outside = outliner.names;
  const forEach = spec.forEach && parsePath(spec.forEach.path);
  const element = forEach && typeOfPath(forEach, outside);
  if (element) outliner.names = withNameType(outside, spec.forEach?.as, element);
  if (forEach) outliner.add(comparisonsInPath(forEach, outside, [...at, 'forEach', 'path']));
  outliner.variables(spec.variables, at);
  outliner.filter(spec.match, [...at, 'match'], rule.kinds);
  outliner.filter(spec.limit?.of ?? spec.unique?.of, [...at, rule.type, 'of'], counted);
  outlineBody(outliner, rule, at, element ?? object);

  const { names, filters, paths, comparisons } = outliner;
  // A read is recorded under the real roots, which a bound name may hide.
  const roots: NameTypes = (name) => (name.startsWith('variables.') ? names : outside)(name);
  return { spec: policy, kinds, reads, names: roots, filters, paths, comparisons };
}

export function outlineOfException(
  { spec, reads }: { spec: ExceptionSpec; reads: readonly RecordedRead[] },
  bindings: KindBindings,
): Outline {
  const { match } = spec;
  const kinds = kindsOfFilter(match, bindings) ?? '*';
  // Without `subresources` it covers them all, whatever their bodies.
  const object = kinds === '*' ? UNTYPED : typeOfObject(kinds, match.subresources ?? [''], bindings);
  const outliner = new Outliner(rootTypes(object, bindings), new Effort({}), bindings);
  outliner.filter(match, ['spec', 'match'], kinds);
  const { names, filters, paths, comparisons } = outliner;
  return { spec, kinds, reads, names, filters, paths, comparisons };
}

/** A policy that compiles has a rule for each that is written. */
export const placedRules = (rules: readonly Rule[]) => placed(rules, 'spec', 'rules');
