import type { z } from 'zod';
import { compileConditions } from '../../expression/condition.js';
import type { selectorSchema } from '../../expression/condition-schema.js';
import type { Context } from '../../expression/context.js';
import { whyFails } from '../../expression/explain/conditions.js';
import { isNamespace, type Scope } from '../../expression/scope.js';
import { anyPasses } from '../../expression/unavailable.js';
import { groupKind, kindName, kindOf, sameKind, type KindRef } from '../../k8s/kinds.js';
import { displayNameOf, labelsOf } from '../../k8s/kube-object.js';
import { parseSelector, selects, type Selector } from '../../k8s/selector.js';
import { anyGlob, type TextTest } from '../../util/glob.js';
import type { KindBindings } from '../kind-bindings.js';
import { kindsNamedBy, type FilterSpec } from './filter-schema.js';
import { globMismatch, namespaceMismatch, selectorMismatch } from './mismatches.js';

/** Those of `kindsNamedBy`. */
export function resolveKinds(
  { spec, context }: PlacedFilter,
  bindings: KindBindings,
): readonly KindRef[] | '*' {
  if (kindsNamedBy(spec)?.includes('*')) return '*';
  if (spec.kinds) return bindings.resolveAll(spec.kinds, context.at('kinds'));
  const all = spec.any?.flatMap(({ kinds = [] }, index) =>
    bindings.resolveAll(kinds, context.at('any', index, 'kinds')),
  );
  return [...new Map(all?.map((kind) => [kindName(kind), kind])).values()];
}

export interface PlacedFilter<Spec = FilterSpec> {
  readonly spec: Spec;
  readonly context: Context;
}

export interface FilterCheck {
  /** The field of `match` that it stands for. */
  readonly field: string;
  /** `before` is the object that an UPDATE replaces. */
  readonly passes: (scope: Scope, before?: Scope) => boolean;
  /** What it wants, and what there is instead. Asked only to explain, once it has failed. */
  readonly whyNot: (scope: Scope, before?: Scope) => string;
}

/** Adds to or changes the checks of one filter, or of one of its alternatives. */
export type Adapt<Spec> = (checks: FilterCheck[], spec: Spec) => FilterCheck[];

/** A label that a selector can't do without, with one of `values` or else with any. */
export interface RequiredLabel {
  readonly on: 'object' | 'namespace';
  readonly key: string;
  readonly values?: readonly string[];
}

export interface Filter {
  /** Cheapest first. */
  readonly checks: readonly FilterCheck[];
  /** What the namespace's name alone decides. */
  readonly allowsNamespace: TextTest;
  /** For filing rules, the most telling first. Empty if it names its namespaces, which tells more. */
  readonly requiredLabels: readonly RequiredLabel[];
}

/** Records the labels that a selector reads below `root`. */
export function compileSelector(
  spec: z.infer<typeof selectorSchema>,
  root: string,
  context: Context,
): Selector {
  const selector = parseSelector(spec);
  for (const { key } of selector) context.record({ root, steps: ['metadata', 'labels', key] });
  return selector;
}

function compileNamespaceTest({ namespaces = [], excludeNamespaces = [] }: FilterSpec): TextTest[] {
  const included = anyGlob(namespaces);
  const excluded = anyGlob(excludeNamespaces);
  if (namespaces.length + excludeNamespaces.length === 0) return [];
  return [(name) => (namespaces.length === 0 || included(name)) && !excluded(name)];
}

function anyAllows(alternatives: readonly FilterSpec[]): TextTest {
  const tests = alternatives.map(compileNamespaceTest);
  return (name) => tests.some((ofOne) => ofOne.every((allows) => allows(name)));
}

const nameIn = ({ subject }: Scope): string => displayNameOf(subject.object) || (subject.name ?? '');

function* compileChecks({ spec, context }: PlacedFilter): Iterable<FilterCheck> {
  for (const allows of compileNamespaceTest(spec)) {
    const field = spec.namespaces?.length ? 'namespaces' : 'excludeNamespaces';
    yield {
      field,
      passes: ({ subject }) => subject.namespace === '' || allows(subject.namespace),
      whyNot: ({ subject }) => namespaceMismatch(spec, subject.namespace),
    };
  }
  if (spec.scope !== undefined && spec.scope !== '*') {
    const isWanted = spec.scope === 'Cluster';
    yield {
      field: 'scope',
      passes: ({ subject }) => (subject.namespace === '' || isNamespace(subject.object)) === isWanted,
      whyNot: () =>
        `it wants ${spec.scope ?? ''}, and the object is ${isWanted ? 'namespaced' : 'cluster-scoped'}`,
    };
  }
  if (spec.names?.length) {
    const fits = anyGlob(spec.names);
    for (const field of ['name', 'generateName'])
      context.at('names').record({ root: 'object', steps: ['metadata', field] });
    yield {
      field: 'names',
      passes: (scope) => fits(nameIn(scope)),
      whyNot: (scope) => globMismatch('wants', spec.names, 'the name is', nameIn(scope)),
    };
  }
  if (spec.objectSelector) {
    const selector = compileSelector(spec.objectSelector, 'object', context.at('objectSelector'));
    const fits = (scope: Scope | undefined): boolean => {
      const labels = scope?.subject.labels;
      return labels !== undefined && selects(selector, labels);
    };
    // As on a Kubernetes webhook, taking a label off doesn't take that request out of the selector.
    yield {
      field: 'objectSelector',
      passes: (scope, before) => fits(scope) || fits(before),
      whyNot: ({ subject }) => selectorMismatch(selector, subject.labels, 'the object'),
    };
  }
  const namespaceSelector =
    spec.namespaceSelector &&
    compileSelector(spec.namespaceSelector, 'namespaceObject', context.at('namespaceSelector'));
  if (namespaceSelector?.length) {
    yield {
      field: 'namespaceSelector',
      passes: ({ subject }) =>
        subject.namespace === '' || selects(namespaceSelector, labelsOf(subject.namespaceObject)),
      whyNot: ({ subject }) =>
        selectorMismatch(
          namespaceSelector,
          labelsOf(subject.namespaceObject),
          `namespace ${subject.namespace}`,
        ),
    };
  }
  if (spec.where?.length) {
    const where = compileConditions(spec.where, context.at('where'));
    yield {
      field: 'where',
      passes: (scope) => where.holds(scope),
      whyNot: (scope) => whyFails(where, scope),
    };
  }
}

function requiredLabelsOf(specs: readonly FilterSpec[]): RequiredLabel[] {
  if (specs.some(({ namespaces }) => namespaces?.length)) return [];
  const requirements = specs.flatMap(({ objectSelector = {}, namespaceSelector = {} }) => [
    ...parseSelector(namespaceSelector).map((requirement) => ({ on: 'namespace' as const, ...requirement })),
    ...parseSelector(objectSelector).map((requirement) => ({ on: 'object' as const, ...requirement })),
  ]);
  return [
    ...requirements.filter(({ operator }) => operator === 'In'),
    ...requirements.filter(({ operator }) => operator === 'Exists').map(({ on, key }) => ({ on, key })),
  ];
}

const LAST_FIELDS = ['any', 'where'];

/** One that lacks data, such as a selector while the Namespace watch is stale, matters only if all the others pass. */
export function failedCheck(
  checks: readonly FilterCheck[],
  scope: Scope,
  before?: Scope,
): FilterCheck | undefined {
  if (checks.length === 0) return undefined;
  let last: FilterCheck | undefined;
  const fails = (check: FilterCheck): boolean => {
    last = check;
    return !check.passes(scope, before);
  };
  return anyPasses(checks, scope, fails) ? last : undefined;
}

/** For a check that has failed. `filter` is the field that it is in, such as `match`. */
export const describeMismatch = (filter: string, check: FilterCheck, scope: Scope, before?: Scope): string =>
  [`${filter}.${check.field} leaves it out`, ...scope.aside(() => check.whyNot(scope, before))].join(': ');

/** What may run conditions comes last, so that its errors can't touch an object that a selector leaves out. */
const inOrder = (checks: readonly FilterCheck[]): FilterCheck[] =>
  checks.toSorted((left, right) => LAST_FIELDS.indexOf(left.field) - LAST_FIELDS.indexOf(right.field));

function kindChecks(placed: PlacedFilter, bindings: KindBindings): FilterCheck[] {
  const kinds = placed.spec.kinds ? resolveKinds(placed, bindings) : '*';
  if (kinds === '*') return [];
  const passes = ({ subject: { object, parentKind } }: Scope): boolean =>
    kinds.some((kind) => sameKind(kind, kindOf(object)) || (parentKind && sameKind(kind, parentKind)));
  const whyNot = ({ subject }: Scope): string =>
    `it is for ${kinds.map(kindName).join(', ')}, not ${groupKind(subject.parentKind ?? kindOf(subject.object))}`;
  return [{ field: 'kinds', passes, whyNot }];
}

/**
 * All of the filters must pass. `kinds` is looked at only in an alternative: requests and watches arrive sorted by kind.
 */
export function compileFilter<Spec extends FilterSpec & { any?: Spec[] }>(
  filters: readonly PlacedFilter<Spec>[],
  bindings: KindBindings,
  adapt: Adapt<Spec> = (checks) => checks,
): Filter {
  const checksOf = (placed: PlacedFilter<Spec>): FilterCheck[] =>
    adapt([...compileChecks(placed)], placed.spec);
  const anyChecks = ({ spec, context }: PlacedFilter<Spec>): FilterCheck[] => {
    const given: readonly Spec[] = spec.any ?? [];
    const alternatives = given.map((alternative, index) => {
      const placed = { spec: alternative, context: context.at('any', index) };
      return inOrder([...kindChecks(placed, bindings), ...checksOf(placed)]);
    });
    const passes = (scope: Scope, before?: Scope): boolean =>
      anyPasses(alternatives, scope, (checks) => failedCheck(checks, scope, before) === undefined);
    const whyNot = (scope: Scope, before?: Scope): string =>
      alternatives
        .flatMap((checks, index) => {
          const failed = failedCheck(checks, scope, before);
          return failed ? `any[${index}].${failed.field}: ${failed.whyNot(scope, before)}` : [];
        })
        .join('; ');
    return alternatives.length > 0 ? [{ field: 'any', passes, whyNot }] : [];
  };
  const namespaceTests = filters.flatMap(({ spec }) => [
    ...compileNamespaceTest(spec),
    ...(spec.any ? [anyAllows(spec.any)] : []),
  ]);
  return {
    checks: inOrder(filters.flatMap((placed) => [...checksOf(placed), ...anyChecks(placed)])),
    allowsNamespace: (name) => namespaceTests.every((allows) => allows(name)),
    requiredLabels: requiredLabelsOf(filters.map(({ spec }) => spec)),
  };
}
