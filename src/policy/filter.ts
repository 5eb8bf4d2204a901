import { z } from 'zod';
import { compileConditions } from '../expression/condition.js';
import { conditionsSchema, selectorSchema } from '../expression/condition-schema.js';
import type { Context } from '../expression/context.js';
import { isNamespace, type Scope } from '../expression/scope.js';
import { displayNameOf, labelsOf } from '../k8s/kube-object.js';
import { parseSelector, selects, type Selector } from '../k8s/selector.js';
import { anyGlob, type TextTest } from '../util/glob.js';

export const globsSchema = z.array(z.string().min(1));

/** The parts of `match` that look at the object alone, and so can also say what an index counts. */
export const filterSchema = z
  .strictObject({
    kinds: z.array(z.string()).min(1).describe('Pod, Deployment.apps, Kind.v1.group to pin a version, or *.'),
    namespaces: globsSchema.describe(
      'Globs; the namespace must fit one. A Namespace is matched by its own name.',
    ),
    excludeNamespaces: globsSchema.describe('Globs; the namespace must fit none.'),
    names: globsSchema.describe('Globs; the name, or else generateName, must fit one.'),
    namespaceSelector: selectorSchema.describe("Selects by the namespace's labels."),
    objectSelector: selectorSchema.describe("Selects by the object's labels."),
    scope: z.enum(['*', 'Cluster', 'Namespaced']).describe('Only cluster-scoped or only namespaced objects.'),
    where: conditionsSchema.describe('Conditions on the object and its namespace.'),
  })
  .partial();

export type FilterSpec = z.infer<typeof filterSchema>;

export interface PlacedFilter {
  readonly spec: FilterSpec;
  readonly context: Context;
}

export interface FilterCheck {
  /** The field of `match` that it stands for. */
  readonly field: keyof FilterSpec | 'withoutNamespace';
  readonly passes: (scope: Scope) => boolean;
}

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

function* compileChecks({ spec, context }: PlacedFilter): Iterable<FilterCheck> {
  for (const allows of compileNamespaceTest(spec)) {
    const field = spec.namespaces?.length ? 'namespaces' : 'excludeNamespaces';
    yield { field, passes: ({ subject }) => subject.namespace === '' || allows(subject.namespace) };
  }
  if (spec.scope !== undefined && spec.scope !== '*') {
    const isWanted = spec.scope === 'Cluster';
    yield {
      field: 'scope',
      passes: ({ subject }) => (subject.namespace === '' || isNamespace(subject.object)) === isWanted,
    };
  }
  if (spec.names?.length) {
    const fits = anyGlob(spec.names);
    for (const field of ['name', 'generateName'])
      context.at('names').record({ root: 'object', steps: ['metadata', field] });
    yield {
      field: 'names',
      passes: ({ subject }) => fits(displayNameOf(subject.object) || (subject.name ?? '')),
    };
  }
  if (spec.objectSelector) {
    const selector = compileSelector(spec.objectSelector, 'object', context.at('objectSelector'));
    yield { field: 'objectSelector', passes: ({ subject }) => selects(selector, labelsOf(subject.object)) };
  }
  const namespaceSelector =
    spec.namespaceSelector &&
    compileSelector(spec.namespaceSelector, 'namespaceObject', context.at('namespaceSelector'));
  if (namespaceSelector?.length) {
    yield {
      field: 'namespaceSelector',
      passes: ({ subject }) =>
        subject.namespace === '' || selects(namespaceSelector, labelsOf(subject.namespaceObject)),
    };
  }
  if (spec.where?.length) {
    const where = compileConditions(spec.where, context.at('where'));
    yield { field: 'where', passes: (scope) => where.holds(scope) };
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

/** All of the filters must pass. `kinds` is not looked at: requests and watches arrive sorted by kind. */
export function compileFilter(filters: readonly PlacedFilter[]): Filter {
  const namespaceTests = filters.flatMap(({ spec }) => compileNamespaceTest(spec));
  return {
    // `where` comes last, so that its errors can't touch an object that a selector leaves out.
    checks: filters
      .flatMap((filter) => [...compileChecks(filter)])
      .toSorted((left, right) => Number(left.field === 'where') - Number(right.field === 'where')),
    allowsNamespace: (name) => namespaceTests.every((allows) => allows(name)),
    requiredLabels: requiredLabelsOf(filters.map(({ spec }) => spec)),
  };
}

export function failedCheck({ checks }: Filter, scope: Scope): FilterCheck | undefined {
  for (const check of checks) if (!check.passes(scope)) return check;
  return undefined;
}
