import type { Diagnostic } from '../../expression/context.js';
import { NAMESPACE, sameKind } from '../../k8s/kinds.js';
import { NAMESPACE_NAME_LABEL } from '../../k8s/kube-object.js';
import type { FieldPath } from '../../util/errors.js';
import { anyGlob } from '../../util/glob.js';
import { isList } from '../../util/json.js';
import { runsIn, type Policy, type Rule } from '../policy.js';
import type { MatchSpec } from '../schema.js';
import { requirementsIn } from './filters.js';
import { placedRules } from './outline/outline.js';
import { boundedWarnings, placed, warningAt } from './warning.js';

interface Aim {
  readonly value: string;
  readonly place: FieldPath;
}

const NAMESPACE_PATHS: readonly unknown[] = [
  'namespace',
  'request.namespace',
  'object.metadata.namespace',
  'namespaceObject.metadata.name',
];

function aimsOfConditions(conditions: MatchSpec['where'], at: FieldPath): Aim[] {
  return placed(conditions, ...at).flatMap(({ value: condition, place }) =>
    (['equals', 'in', 'like'] as const).flatMap((operator) => {
      const written = NAMESPACE_PATHS.includes(condition.path) ? condition[operator] : undefined;
      return (isList(written) ? written : [written]).flatMap((value) =>
        typeof value === 'string' ? [{ value, place: [...place, operator] }] : [],
      );
    }),
  );
}

/** The namespaces that a filter picks by name or glob. */
function aimsOf(spec: MatchSpec | undefined, at: FieldPath, isOnNamespaces: boolean): Aim[] {
  if (!spec) return [];
  const byLabel = requirementsIn(spec.namespaceSelector, [...at, 'namespaceSelector']).filter(
    ({ key, operator }) => key === NAMESPACE_NAME_LABEL && operator === 'In',
  );
  return [
    ...placed(spec.namespaces, ...at, 'namespaces'),
    ...(isOnNamespaces ? placed(spec.names, ...at, 'names') : []),
    ...byLabel.flatMap(({ values, place }) => values.map((value) => ({ value, place }))),
    ...aimsOfConditions(spec.where, [...at, 'where']),
    ...placed(spec.any, ...at, 'any').flatMap(({ value, place }) => aimsOf(value, place, isOnNamespaces)),
  ];
}

const isOnNamespaces = ({ kinds }: Rule): boolean =>
  kinds !== '*' && kinds.every((kind) => sameKind(kind, NAMESPACE));

function* aboutExempt({ spec, rules }: Policy, exempt: readonly string[]): Iterable<Diagnostic> {
  const isExempt = anyGlob(exempt);
  // `*` is every namespace that is judged, and aims at none of them.
  const exemptAmong = (glob: string): readonly string[] =>
    isExempt(glob) ? [glob] : /[^*?]/.test(glob) ? exempt.filter(anyGlob([glob])) : [];
  const said = new Set<string>();
  for (const { value: rule, place } of placedRules(rules)) {
    if (!runsIn(rule, 'admission') && !runsIn(rule, 'control')) continue;
    const aims = [
      ...aimsOf(spec.match, ['spec', 'match'], isOnNamespaces(rule)),
      ...aimsOf(rule.spec.match, [...place, 'match'], isOnNamespaces(rule)),
      ...aimsOfConditions(rule.spec.when, [...place, 'when']),
    ];
    for (const aim of aims) {
      const names = exemptAmong(aim.value).filter((name) => rule.match.allowsNamespace(name));
      const key = [...aim.place, aim.value].join();
      if (names.length === 0 || said.has(key)) continue;
      said.add(key);
      yield warningAt(
        aim,
        `${names.join(' and ')} ${names.length > 1 ? 'are' : 'is'} exempt, so nothing there is judged, changed or generated; leave that out here, set runAt: [Background] to only audit it, or change the installation's exemptNamespaces`,
      );
    }
  }
}

/** Where a policy picks namespaces whose requests never reach the webhook. `exempt` holds names and globs. */
export const exemptWarnings = (policy: Policy, exempt: readonly string[]): Diagnostic[] =>
  boundedWarnings(aboutExempt(policy, exempt));
