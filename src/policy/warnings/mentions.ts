import { NAMESPACE, NODE, type KindCatalog, type KindRef } from '../../k8s/kinds.js';
import type { FieldPath } from '../../util/errors.js';
import { kindNamesOf } from '../compile-rule.js';
import type { Exception } from '../exception.js';
import { KindBindings } from '../kind-bindings.js';
import { kindNamesIn } from '../match/filter-schema.js';
import type { Policy } from '../policy.js';
import type { PolicySpec } from '../schema.js';
import type { Comparison } from './outline/comparison.js';
import { Effort } from './outline/effort.js';
import { labelKeyOf, ofEveryField, UNTYPED, type Typed } from './outline/fields.js';
import { requirementsIn, type PlacedRequirement } from './filters.js';
import { typeOfPath } from './outline/names.js';
import {
  outlineOfException,
  outlineOfRule,
  placedRules,
  type KindsOrAll,
  type Outline,
} from './outline/outline.js';
import { isNamespaceName, isNodeConditionType } from './operands/spellings.js';
import { isEquality } from './operands/types.js';
import { placed, type PlaceInPolicy } from './warning.js';

/** Something of the cluster's that a policy names. */
export type Mention = PlaceInPolicy & {
  /** Whether the rule does nothing without it. If not, only a near miss is worth a warning: it may be yet to come. */
  readonly isNeeded: boolean;
} & (
    | { readonly type: 'kind'; readonly kind: KindRef }
    | { readonly type: 'namespace'; readonly glob: string }
    | { readonly type: 'condition'; readonly name: string }
    | { readonly type: 'label'; readonly on: KindsOrAll; readonly key: string; readonly value?: string }
  );

const kindsOf = ({ fields }: Typed): KindsOrAll =>
  fields.every(({ kind }) => kind) ? fields.flatMap(({ kind }) => kind ?? []) : '*';

/** Of the object itself, and not of a template in it. */
const ownLabelOf = (typed: Typed) =>
  ofEveryField(typed, (field) => (field.steps.length === 3 ? labelKeyOf(field) : undefined));

function* inSelector(requirements: readonly PlacedRequirement[], on: KindsOrAll): Iterable<Mention> {
  for (const { key, operator, values, place } of requirements) {
    const label = {
      type: 'label',
      on,
      key,
      place,
      isNeeded: operator === 'In' || operator === 'Exists',
    } as const;
    if (values.length === 0) yield label;
    for (const value of values) yield { ...label, value };
  }
}

function* inComparison({ typed, operands }: Comparison): Iterable<Mention> {
  const key = ownLabelOf(typed);
  const isAll = (test: typeof isNamespaceName): boolean =>
    ofEveryField(typed, (field) => test(field) || undefined) === true;
  for (const { value, ...written } of operands) {
    if (typeof value !== 'string' || value === '' || typed.fallbacks?.includes(value)) continue;
    if (isAll(isNodeConditionType)) yield { ...written, type: 'condition', name: value, isNeeded: true };
    else if (isAll(isNamespaceName)) yield { ...written, type: 'namespace', glob: value, isNeeded: false };
    else if (typeof key === 'string')
      yield { ...written, type: 'label', on: kindsOf(typed), key, value, isNeeded: false };
  }
}

function* inKinds(
  names: readonly { value: string; place: FieldPath }[],
  bindings: KindBindings,
): Iterable<Mention> {
  for (const { value, place } of names) {
    const kind = bindings.kindNamed(value);
    if (kind) yield { type: 'kind', kind, place, isNeeded: true };
  }
}

function* mentionsInOutline(outline: Outline, bindings: KindBindings): Iterable<Mention> {
  for (const { spec, place, kinds } of outline.filters) {
    yield* inKinds(placed(spec.kinds, ...place, 'kinds'), bindings);
    for (const field of ['namespaces', 'excludeNamespaces'] as const)
      for (const { value, place: at } of placed(spec[field], ...place, field))
        yield { type: 'namespace', glob: value, place: at, isNeeded: field === 'namespaces' };
    yield* inSelector(requirementsIn(spec.namespaceSelector, [...place, 'namespaceSelector']), [NAMESPACE]);
    yield* inSelector(requirementsIn(spec.objectSelector, [...place, 'objectSelector']), kinds);
  }
  for (const { use, syntax, names, place } of outline.paths) {
    const typed = typeOfPath(syntax, names);
    const key = ownLabelOf(typed);
    // An object without it is in no group, and free of the limit.
    if (use === 'per' && !syntax.fallback && typeof key === 'string')
      yield { type: 'label', on: kindsOf(typed), key, place, isNeeded: true };
  }
  for (const { root, steps, place, isImplied } of outline.reads) {
    const [metadata, labels, key] = steps;
    const isInSelector = /selector$/i.test(String(place.at(-1)));
    if (
      metadata === 'metadata' &&
      labels === 'labels' &&
      typeof key === 'string' &&
      !isImplied &&
      !isInSelector
    )
      yield { type: 'label', on: kindsOf(outline.names(root) ?? UNTYPED), key, place, isNeeded: false };
  }
  for (const comparison of outline.comparisons)
    if (isEquality(comparison) && comparison.form !== 'mutation') yield* inComparison(comparison);
}

function* inLookups(
  variables: PolicySpec['variables'],
  at: FieldPath,
  bindings: KindBindings,
): Iterable<Mention> {
  for (const {
    value: { lookup },
    place,
  } of placed(variables, ...at, 'variables')) {
    if (!lookup) continue;
    const here = [...place, 'lookup'];
    yield* inKinds([{ value: lookup.kind, place: [...here, 'kind'] }], bindings);
    const named = [
      { value: lookup.namespace ?? '', place: [...here, 'namespace'] },
      ...placed(lookup.inNamespaces, ...here, 'inNamespaces'),
    ];
    for (const { value, place: where } of named)
      if (value !== '' && !value.includes('{{'))
        yield { type: 'namespace', glob: value, place: where, isNeeded: true };
  }
}

function* mentionsInPolicy({ spec, rules }: Policy, bindings: KindBindings): Iterable<Mention> {
  const effort = new Effort(spec.params ?? {});
  yield* inLookups(spec.variables, ['spec'], bindings);
  for (const { value: rule, place } of placedRules(rules)) {
    const { variables, placement, reference } = rule.spec;
    yield* mentionsInOutline(outlineOfRule(rule, place, spec, bindings, effort), bindings);
    yield* inLookups(variables, place, bindings);
    if (reference) yield* inKinds([{ value: reference.to, place: [...place, 'reference', 'to'] }], bindings);
    const avoid = [...place, 'placement', 'avoidNodes'];
    yield* inSelector(requirementsIn(placement?.avoidNodes.selector, [...avoid, 'selector']), [NODE]);
    for (const name of Object.keys(placement?.avoidNodes.conditions ?? {}))
      yield { type: 'condition', name, place: [...avoid, 'conditions', name], atKey: true, isNeeded: true };
  }
}

export function mentionsIn(loaded: Policy | Exception, served: KindCatalog): Iterable<Mention> {
  const catalog = served.assuming(loaded.bareKinds);
  if ('rules' in loaded) return mentionsInPolicy(loaded, new KindBindings(kindNamesOf(loaded.spec), catalog));
  const bindings = new KindBindings(kindNamesIn(loaded.spec.match), catalog);
  return mentionsInOutline(outlineOfException(loaded, bindings), bindings);
}
