import { Context } from '../../expression/context.js';
import { sameKind, type KindCatalog } from '../../k8s/kinds.js';
import { parseSelector, type Selector } from '../../k8s/selector.js';
import type { Exception } from '../../policy/exception.js';
import { KindBindings } from '../../policy/kind-bindings.js';
import type { MatchSpec } from '../../policy/schema.js';
import {
  and,
  raw,
  binary,
  conditional,
  FALSE,
  macro,
  not,
  or,
  stringLiteral,
  TRUE,
  boolLiteral,
  type CelExpr,
  cel,
} from '../cel-printer.js';
import { allConditions } from './cel/conditions.js';
import { isAmong } from './cel/equality.js';
import { NO_TOLERANCE, inOrder } from './cel/logic.js';
import { likeAny } from './cel/patterns.js';
import {
  assumePresent,
  alwaysPresent,
  fieldAt,
  presentAnd,
  STRING,
  type SymbolicValue,
} from './cel/symbolic-value.js';
import { valueNamed, type TranslationEnv } from './environment.js';
import { unlessKnown, isAddressedTo, isNamespaced, isOperation, viewBefore } from './view.js';

/** One requirement of `match`, named after its field. */
export interface MatchCheck {
  readonly name: string;
  readonly expr: CelExpr;
}

/** The selectors that `matchConstraints` apply already. */
type AppliedSelectors = ReadonlySet<unknown>;

function selects(selector: Selector, object: SymbolicValue): CelExpr {
  const tests = selector.map(({ key, operator, values }) => {
    const label = fieldAt(object, 'metadata', 'labels', key);
    const test = operator.endsWith('In') ? presentAnd(label, (expr) => isAmong(expr, values)) : label.present;
    return operator === 'In' || operator === 'Exists' ? test : not(test);
  });
  return and(...tests);
}

function requesterChecks(
  { users, groups, excludeUsers = [], excludeGroups = [] }: MatchSpec,
  { builder }: TranslationEnv,
): MatchCheck[] {
  const user = alwaysPresent(cel`request.userInfo.?username.orValue(${stringLiteral('')})`, STRING);
  const isInGroup = (globs: readonly string[]): CelExpr =>
    builder.withName('group', (group) => {
      const test = likeAny(alwaysPresent(raw(group), STRING), globs, builder);
      return test === FALSE
        ? test
        : macro(raw('request.userInfo.?groups.orValue([])'), 'exists', group, test);
    });
  return [
    { name: 'users', expr: users ? likeAny(user, users, builder) : TRUE },
    { name: 'groups', expr: groups ? isInGroup(groups) : TRUE },
    { name: 'excludeUsers', expr: not(likeAny(user, excludeUsers, builder)) },
    { name: 'excludeGroups', expr: not(isInGroup(excludeGroups)) },
  ];
}

function namespaceChecks(
  { namespaces = [], excludeNamespaces = [] }: MatchSpec,
  env: TranslationEnv,
): MatchCheck[] {
  const namespace = valueNamed('namespace', env);
  const fits = (globs: readonly string[]): CelExpr => likeAny(assumePresent(namespace), globs, env.builder);
  return [
    { name: 'namespaces', expr: namespaces.length > 0 ? or(not(namespace.present), fits(namespaces)) : TRUE },
    { name: 'excludeNamespaces', expr: not(and(namespace.present, fits(excludeNamespaces))) },
  ];
}

/** With `before`, the environment of the old object, an objectSelector may be met by the old object instead, as on a webhook. */
function filterChecks(
  spec: MatchSpec,
  env: TranslationEnv,
  applied: AppliedSelectors,
  before?: TranslationEnv,
): MatchCheck[] {
  const { view, builder } = env;
  const { scope = '*', names = [], objectSelector, namespaceSelector } = spec;
  const test = (selector: MatchSpec['objectSelector'], object: SymbolicValue): CelExpr =>
    selector && !applied.has(selector) ? selects(parseSelector(selector), object) : TRUE;
  const namespace = valueNamed('namespaceObject', env);
  const wasSelected = before
    ? and(isOperation(view.requestTypes, 'UPDATE'), test(objectSelector, before.view.object))
    : FALSE;
  return [
    {
      name: 'scope',
      expr: scope === '*' ? TRUE : scope === 'Cluster' ? not(isNamespaced(view)) : isNamespaced(view),
    },
    {
      name: 'names',
      expr: names.length > 0 ? likeAny(alwaysPresent(view.name, STRING), names, builder) : TRUE,
    },
    { name: 'objectSelector', expr: or(test(objectSelector, view.object), wasSelected) },
    {
      name: 'namespaceSelector',
      expr: or(not(namespace.present), test(namespaceSelector, assumePresent(namespace))),
    },
  ];
}

/** What a filter is translated for. */
interface MatchSetting {
  readonly catalog: KindCatalog;
  readonly applied: AppliedSelectors;
  /** Its fields about namespaces then leave out cluster-scoped objects. */
  readonly isException?: boolean;
}

const speaksOfNamespaces = (spec: MatchSpec): boolean =>
  (spec.namespaces ?? spec.excludeNamespaces ?? spec.namespaceSelector) !== undefined;

function anyAlternative(
  { any }: MatchSpec,
  env: TranslationEnv,
  setting: MatchSetting,
  before?: TranslationEnv,
): CelExpr {
  const alternatives = any?.map((spec) =>
    allChecks([
      { name: 'kinds', expr: isOfKinds(spec.kinds, env, setting.catalog) },
      {
        name: 'scope',
        expr: setting.isException && speaksOfNamespaces(spec) ? valueNamed('namespace', env).present : TRUE,
      },
      ...requesterChecks(spec, env),
      ...namespaceChecks(spec, env),
      ...objectChecks([spec], env, setting, before),
    ]),
  );
  return alternatives ? inOrder(true, alternatives, NO_TOLERANCE) : TRUE;
}

const objectChecks = (
  specs: readonly MatchSpec[],
  env: TranslationEnv,
  setting: MatchSetting,
  before?: TranslationEnv,
): MatchCheck[] => [
  ...specs.flatMap((spec) => filterChecks(spec, env, setting.applied, before)),
  ...specs.map((spec) => ({ name: 'any', expr: anyAlternative(spec, env, setting, before) })),
  ...specs.map(({ where = [] }) => ({ name: 'where', expr: allConditions(where, env, NO_TOLERANCE) })),
];

const allChecks = (checks: readonly MatchCheck[]): CelExpr =>
  inOrder(
    false,
    checks.map(({ expr }) => expr),
    NO_TOLERANCE,
  );

/** What a request must pass, in the order in which Tallygate asks. */
export function matchChecks(
  specs: readonly MatchSpec[],
  env: TranslationEnv,
  setting: MatchSetting,
  readsOldObject: boolean,
): MatchCheck[] {
  const isUpdate = isOperation(env.view.requestTypes, 'UPDATE');
  const before = isUpdate === FALSE ? undefined : { ...env, view: viewBefore(env.view) };
  const first = specs.flatMap((spec) => [...namespaceChecks(spec, env), ...requesterChecks(spec, env)]);
  const now = objectChecks(specs, env, setting, before);
  if (!before || !readsOldObject) return [...first, ...now];

  const matches = allChecks(now);
  const matched = allChecks(objectChecks(specs, before, setting));
  const expr =
    matches.text === matched.text ? matches : inOrder(true, [matches, and(isUpdate, matched)], NO_TOLERANCE);
  return [...first, { name: 'newOrOldObject', expr }];
}

function isOfKinds(
  names: readonly string[] | undefined,
  { view }: TranslationEnv,
  catalog: KindCatalog,
): CelExpr {
  if (!names || names.includes('*')) return TRUE;
  const tests = new KindBindings(names, catalog).resolveAll(names, Context.start({}, [])).map((kind) => {
    if (view.kind) return boolLiteral(sameKind(view.kind, kind));
    const plural = catalog.find({ group: kind.group, kind: kind.kind })?.plural;
    if (plural !== undefined) return isAddressedTo(view.requestTypes, kind, plural);
    const test = and(
      binary(raw('request.kind.group'), '==', stringLiteral(kind.group)),
      binary(raw('request.kind.kind'), '==', stringLiteral(kind.kind)),
    );
    return unlessKnown(view.requestTypes, ({ resource }) => (resource === '*' ? undefined : false), test);
  });
  return or(...tests);
}

/** Whether an exception covers the request. An error in it means that it doesn't. */
export function isExcepted(
  { spec: { match } }: Exception,
  outer: TranslationEnv,
  catalog: KindCatalog,
): CelExpr {
  const env = { ...outer, params: {} };
  const { requestTypes } = env.view;
  const { operations, subresources } = match;
  const isRequestCovered = and(
    isOfKinds(match.kinds, env, catalog),
    operations ? isOperation(requestTypes, ...operations) : TRUE,
    subresources
      ? unlessKnown(
          requestTypes,
          ({ subresource }) => subresources.includes(subresource),
          isAmong(cel`request.?subResource.orValue(${stringLiteral('')})`, subresources),
        )
      : TRUE,
    speaksOfNamespaces(match) ? valueNamed('namespace', env).present : TRUE,
  );
  if (isRequestCovered === FALSE) return FALSE;
  const checks = [
    ...requesterChecks(match, env),
    ...namespaceChecks(match, env),
    ...objectChecks([match], env, { catalog, applied: new Set(), isException: true }),
  ];
  return conditional(isRequestCovered, allChecks(checks), FALSE);
}
