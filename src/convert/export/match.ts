import { Context } from '../../expression/context.js';
import { sameKind, type KindCatalog } from '../../k8s/kinds.js';
import { parseSelector, type Selector } from '../../k8s/selector.js';
import type { Exception } from '../../policy/exception.js';
import { KindBindings } from '../../policy/kind-bindings.js';
import type { MatchSpec } from '../../policy/schema.js';
import {
  and,
  atom,
  binary,
  choose,
  FALSE,
  macro,
  not,
  or,
  quoted,
  TRUE,
  truth,
  type Code,
} from './cel/code.js';
import { allOf } from './cel/conditions.js';
import { isAmong } from './cel/equality.js';
import { EXACT, inOrder } from './cel/logic.js';
import { likeAny } from './cel/patterns.js';
import { assumed, certain, fieldAt, holdsOf, STRING, type Term } from './cel/term.js';
import { termNamed, type Setting } from './setting.js';
import { amongTargets, isAddressedTo, isNamespaced, isOperation, viewBefore } from './view.js';

/** One requirement of `match`, named after its field. */
export interface Check {
  readonly name: string;
  readonly code: Code;
}

/** The selectors that `matchConstraints` apply already. */
export type Settled = ReadonlySet<unknown>;

function selects(selector: Selector, object: Term): Code {
  const tests = selector.map(({ key, operator, values }) => {
    const label = fieldAt(object, 'metadata', 'labels', key);
    const test = operator.endsWith('In') ? holdsOf(label, (code) => isAmong(code, values)) : label.present;
    return operator === 'In' || operator === 'Exists' ? test : not(test);
  });
  return and(...tests);
}

function requesterChecks(
  { excludeUsers = [], excludeGroups = [] }: MatchSpec,
  { builder }: Setting,
): Check[] {
  const user = certain(atom("request.userInfo.?username.orValue('')"), STRING);
  const isInGroup = builder.withName('group', (group) => {
    const test = likeAny(certain(atom(group), STRING), excludeGroups, builder);
    return test === FALSE ? test : macro(atom('request.userInfo.?groups.orValue([])'), 'exists', group, test);
  });
  return [
    { name: 'excludeUsers', code: not(likeAny(user, excludeUsers, builder)) },
    { name: 'excludeGroups', code: not(isInGroup) },
  ];
}

function namespaceChecks({ namespaces = [], excludeNamespaces = [] }: MatchSpec, setting: Setting): Check[] {
  const namespace = termNamed('namespace', setting);
  const fits = (globs: readonly string[]): Code => likeAny(assumed(namespace), globs, setting.builder);
  return [
    { name: 'namespaces', code: namespaces.length > 0 ? or(not(namespace.present), fits(namespaces)) : TRUE },
    { name: 'excludeNamespaces', code: not(and(namespace.present, fits(excludeNamespaces))) },
  ];
}

/** With `before`, an objectSelector may be met by the old object instead, as on a webhook. */
function filterChecks(spec: MatchSpec, setting: Setting, settled: Settled, before?: Setting): Check[] {
  const { view, builder } = setting;
  const { scope = '*', names = [], objectSelector, namespaceSelector } = spec;
  const test = (selector: MatchSpec['objectSelector'], object: Term): Code =>
    selector && !settled.has(selector) ? selects(parseSelector(selector), object) : TRUE;
  const namespace = termNamed('namespaceObject', setting);
  const wasSelected = before
    ? and(isOperation(view.targets, 'UPDATE'), test(objectSelector, before.view.object))
    : FALSE;
  return [
    {
      name: 'scope',
      code: scope === '*' ? TRUE : scope === 'Cluster' ? not(isNamespaced(view)) : isNamespaced(view),
    },
    { name: 'names', code: names.length > 0 ? likeAny(certain(view.name, STRING), names, builder) : TRUE },
    { name: 'objectSelector', code: or(test(objectSelector, view.object), wasSelected) },
    {
      name: 'namespaceSelector',
      code: or(not(namespace.present), test(namespaceSelector, assumed(namespace))),
    },
  ];
}

const objectChecks = (
  specs: readonly MatchSpec[],
  setting: Setting,
  settled: Settled,
  before?: Setting,
): Check[] => [
  ...specs.flatMap((spec) => filterChecks(spec, setting, settled, before)),
  ...specs.map(({ where = [] }) => ({ name: 'where', code: allOf(where, setting, EXACT) })),
];

const allChecks = (checks: readonly Check[]): Code =>
  inOrder(
    false,
    checks.map(({ code }) => code),
    EXACT,
  );

/** What a request must pass, in the order in which Tallygate asks. */
export function matchChecks(
  specs: readonly MatchSpec[],
  setting: Setting,
  settled: Settled,
  readsOldObject: boolean,
): Check[] {
  const isUpdate = isOperation(setting.view.targets, 'UPDATE');
  const before = isUpdate === FALSE ? undefined : { ...setting, view: viewBefore(setting.view) };
  const first = specs.flatMap((spec) => [
    ...namespaceChecks(spec, setting),
    ...requesterChecks(spec, setting),
  ]);
  const now = objectChecks(specs, setting, settled, before);
  if (!before || !readsOldObject) return [...first, ...now];

  const matches = allChecks(now);
  const matched = allChecks(objectChecks(specs, before, settled));
  const code =
    matches.text === matched.text ? matches : inOrder(true, [matches, and(isUpdate, matched)], EXACT);
  return [...first, { name: 'newOrOldObject', code }];
}

function isOfKinds(names: readonly string[] | undefined, { view }: Setting, catalog: KindCatalog): Code {
  if (!names || names.includes('*')) return TRUE;
  const tests = new KindBindings(names, catalog).resolveAll(names, Context.start({}, [])).map((kind) => {
    if (view.kind) return truth(sameKind(view.kind, kind));
    const plural = catalog.find({ group: kind.group, kind: kind.kind })?.plural;
    if (plural !== undefined) return isAddressedTo(view.targets, kind, plural);
    const test = and(
      binary(atom('request.kind.group'), '==', quoted(kind.group)),
      binary(atom('request.kind.kind'), '==', quoted(kind.kind)),
    );
    return amongTargets(view.targets, ({ resource }) => (resource === '*' ? undefined : false), test);
  });
  return or(...tests);
}

/** Whether an exception covers the request. An error in it means that it doesn't. */
export function isExcepted({ spec: { match } }: Exception, outer: Setting, catalog: KindCatalog): Code {
  const setting = { ...outer, params: {} };
  const { targets } = setting.view;
  const { operations, subresources } = match;
  const needsNamespace =
    (match.namespaces ?? match.excludeNamespaces ?? match.namespaceSelector) !== undefined;
  const isReached = and(
    isOfKinds(match.kinds, setting, catalog),
    operations ? isOperation(targets, ...operations) : TRUE,
    subresources
      ? amongTargets(
          targets,
          ({ subresource }) => subresources.includes(subresource),
          isAmong(atom("request.?subResource.orValue('')"), subresources),
        )
      : TRUE,
    needsNamespace ? termNamed('namespace', setting).present : TRUE,
  );
  if (isReached === FALSE) return FALSE;
  const checks = [
    ...requesterChecks(match, setting),
    ...namespaceChecks(match, setting),
    ...objectChecks([match], setting, new Set()),
  ];
  return choose(isReached, allChecks(checks), FALSE);
}
