import { BYTES, bytesOfGlob } from '../expression/compile-cost.js';
import { checkNewName, compileConditions } from '../expression/condition.js';
import { ELEMENT, type Context } from '../expression/context.js';
import { compilePluralPath } from '../expression/path.js';
import { fieldsOf, readsAny, type RecordedRead } from '../expression/reads.js';
import { isNamespace } from '../expression/scope.js';
import { NAMESPACES, type WatchRequirement } from '../inventory/cluster-view.js';
import { pluginRequirementsFor } from '../inventory/watched-listers.js';
import { ALL_FIELDS, childOf, projectionOf, unionOf, type Projection } from '../k8s/field-set.js';
import { POD, sameKind, type KindRef } from '../k8s/kinds.js';
import { isObject } from '../util/json.js';
import { capabilityOf } from './capabilities.js';
import type { KindBindings } from './kind-bindings.js';
import type { Lookup } from './lookup.js';
import { compileMatch, type PlacedMatch } from './match.js';
import { warnOfImpossiblePaths } from './path-warnings.js';
import { whereItRuns, whyNeedsRequest } from './phases.js';
import type { Route, Rule } from './policy.js';
import { Requests } from './requests.js';
import { routesTo } from './routes.js';
import { ruleId } from './rule-ref.js';
import type { RuleType } from './rule-type.js';
import { RULE_TYPE_NAMES, RULE_TYPES, type RuleTypeName } from './rules/index.js';
import type { MatchSpec, PolicySpec, RuleSpec } from './schema.js';
import { compileVariables, type Variables } from './variables.js';

/** The policy that a rule is in. `variables.context` is at its `spec`. */
export interface Parent {
  readonly name: string;
  readonly spec: PolicySpec;
  readonly bindings: KindBindings;
  readonly variables: Variables;
}

/** Subresources whose body is the object itself. */
const WHOLE_OBJECT_SUBRESOURCES = ['', 'status', 'ephemeralcontainers', 'resize'];

function typeOf(spec: RuleSpec, context: Context): RuleTypeName | undefined {
  const [type, other] = RULE_TYPE_NAMES.filter((name) => spec[name] !== undefined);
  if (!type) context.error(`a rule needs one of: ${RULE_TYPE_NAMES.join(', ')}`);
  else if (other) context.at(other).error(`a rule is either ${type} or ${other}; make two rules`);
  return type;
}

// Each type's schema has checked its own field, so what the type is given is of its own `Spec`.
const typeNamed = (name: RuleTypeName): RuleType<unknown> => RULE_TYPES[name];

/** Every kind that a policy names, wherever it does. */
export const kindNamesOf = (policy: PolicySpec): string[] => [
  ...[policy, ...policy.rules].flatMap(({ match, variables = [] }) => [
    ...(match?.kinds?.includes('*') ? [] : (match?.kinds ?? [])),
    ...variables.flatMap(({ lookup }) => lookup?.kind ?? []),
  ]),
  ...policy.rules.flatMap((rule) =>
    RULE_TYPE_NAMES.flatMap((name) => (rule[name] && typeNamed(name).kindNames?.(rule[name])) ?? []),
  ),
];

/** A field of the rule's `match` that replaces the policy's. */
const innermost = (matches: readonly PlacedMatch[], field: keyof MatchSpec): PlacedMatch | undefined =>
  matches.findLast(({ spec }) => spec[field] !== undefined);

function kindsOf(
  matches: readonly PlacedMatch[],
  type: RuleType<unknown>,
  bindings: KindBindings,
  context: Context,
): readonly KindRef[] | '*' {
  const match = innermost(matches, 'kinds');
  if (match?.spec.kinds)
    return match.spec.kinds.includes('*')
      ? '*'
      : bindings.resolveAll(match.spec.kinds, match.context.at('kinds'));
  if (!type.defaultKinds)
    context.error(
      'say what the rule judges in match.kinds, on the policy or the rule: [Pod], or ["*"] for every kind',
    );
  return type.defaultKinds ?? [];
}

/** The rule's variables can read its element, and its `forEach` can read those that don't. */
function enterRule(spec: RuleSpec, parent: Parent, start: Context) {
  const declaring = spec.forEach ? start.bindElement(spec.forEach.as, [{ root: ELEMENT, steps: [] }]) : start;
  const variables = compileVariables(spec.variables ?? [], parent.bindings, declaring);
  const outside = start.withVariablesOf(variables.context);
  const lookups = new Map([...parent.variables.lookups, ...variables.lookups]);
  if (!spec.forEach) return { outside, inside: outside, lookups };

  checkNewName(spec.forEach.as, start.at('forEach'));
  const path = compilePluralPath(spec.forEach.path, outside.at('forEach', 'path'), { presence: true });
  return { outside, inside: outside.bindElement(spec.forEach.as, path.origins), lookups, path };
}

function impliedRequirements(
  reads: readonly RecordedRead[],
  lookups: ReadonlyMap<string, Lookup>,
  routes: readonly Route[],
): WatchRequirement[] {
  const variables = fieldsOf(reads, 'variables');
  const lookedUp = [...lookups].flatMap(([name, lookup]) => {
    const result = childOf(variables, name);
    return result ? lookup.requirementsFor(result) : [];
  });
  const scaled = routes.flatMap(({ kind, viewKind }) =>
    viewKind === 'scale' && kind !== '*'
      ? [{ source: { kind, namespace: '' }, fields: ALL_FIELDS, live: true, isForRequests: true }]
      : [],
  );
  return [...lookedUp, ...scaled, ...(readsAny(reads, 'namespaceObject') ? [NAMESPACES] : [])];
}

const bearsOnTemplates = ({ viewKind, webhook, kind }: Route): boolean =>
  viewKind === 'template' || (webhook === 'mutate' && (kind === '*' || sameKind(kind, POD)));

/** The part of an object that a rule reads. A Namespace is also its own `namespaceObject`. */
function partRead(reads: readonly RecordedRead[]): Projection {
  const fields = fieldsOf(reads, 'object');
  const ofObject = projectionOf(fields);
  const ofNamespace = projectionOf(unionOf(fields, fieldsOf(reads, 'namespaceObject')));
  return (object) => (isObject(object) && isNamespace(object) ? ofNamespace : ofObject)(object);
}

const GLOB_FIELDS = ['namespaces', 'excludeNamespaces', 'names', 'excludeUsers', 'excludeGroups'] as const;

/** What a `match` costs beyond its conditions, which count for themselves. */
export function bytesOfMatch(match: MatchSpec): number {
  const globs = GLOB_FIELDS.flatMap((field) => match[field] ?? []);
  const selectors = JSON.stringify([match.namespaceSelector, match.objectSelector]);
  return globs.reduce((bytes, glob) => bytes + bytesOfGlob(glob), selectors.length);
}

export function compileRule(spec: RuleSpec, parent: Parent, at: Context): Rule | undefined {
  const typeName = typeOf(spec, at);
  if (!typeName) return undefined;
  const type = typeNamed(typeName);
  if (spec.forEach && !type.takesForEach) at.at('forEach').error(`forEach doesn't go with ${typeName}`);

  const { bindings, spec: policy } = parent;
  const reads: RecordedRead[] = [];
  const { outside, inside, lookups, path } = enterRule(spec, parent, at.recordingInto(reads));
  const matches = [
    { spec: policy.match ?? {}, context: parent.variables.context.at('match').recordingInto(reads) },
    { spec: spec.match ?? {}, context: outside.at('match') },
  ];
  const kinds = kindsOf(matches, type, bindings, at);
  const subresources = innermost(matches, 'subresources')?.spec.subresources;
  at.spend(BYTES.rule + BYTES.route * kinds.length * (subresources?.length ?? 1));
  for (const placed of matches) at.spend(bytesOfMatch(placed.spec));
  const match = compileMatch(matches);
  const when = compileConditions(spec.when ?? [], inside.at('when'));

  const id = ruleId({ policy: parent.name, rule: spec.name });
  const requirements: WatchRequirement[] = [];
  const capabilities = type.compile(spec[typeName], {
    id,
    kinds,
    bindings,
    filters: matches,
    message: spec.message,
    rule: inside,
    context: inside.at(typeName),
    forEach: spec.forEach && path && { source: spec.forEach.path, path, when },
    requirement: (requirement) => requirements.push(requirement),
  });

  const action = spec.action ?? policy.action ?? 'Deny';
  const podTemplates =
    innermost(matches, 'podTemplates')?.spec.podTemplates === true && type.takesPodTemplates === true;
  const requests = new Requests(
    {
      kinds,
      subresources,
      podTemplates,
      operations: innermost(matches, 'operations')?.spec.operations,
      defaultOperations: type.defaultOperations ?? ['CREATE', 'UPDATE'],
      followScale: innermost(matches, 'followScale')?.spec.followScale !== false,
    },
    reads,
    bindings,
    (innermost(matches, 'subresources') ?? innermost(matches, 'operations'))?.context ?? at,
  );
  requests.check();
  const routes = routesTo(
    capabilities.filter((capability) => capability.type !== 'controller'),
    requests,
    action === 'Deny' && policy.failurePolicy !== 'Ignore',
  );
  if (
    spec.match?.podTemplates &&
    !(podTemplates && kinds !== '*' && kinds.some((kind) => sameKind(kind, POD)))
  ) {
    at.at('match', 'podTemplates').warn('podTemplates applies only to require rules on Pod');
  }

  const judgesWholeObjects =
    kinds !== '*' && (subresources ?? []).every((name) => WHOLE_OBJECT_SUBRESOURCES.includes(name));
  warnOfImpossiblePaths(
    reads,
    judgesWholeObjects ? [...kinds, ...(capabilityOf({ capabilities }, 'reserve')?.kinds ?? [])] : [],
    lookups,
    at,
  );

  const runAt = spec.runAt ?? policy.runAt ?? ['Admission', 'Background'];
  const needsRequest = whyNeedsRequest(reads, match);
  const work = whereItRuns(capabilities, { typeName, action, runAt, routes, needsRequest }, at);
  const ratchets =
    capabilityOf({ capabilities }, 'validate')?.ratchets &&
    (spec.existingViolations ?? policy.existingViolations) !== 'Deny';

  return {
    policy: parent.name,
    name: spec.name,
    id,
    type: typeName,
    spec,
    action,
    kinds,
    match,
    capabilities,
    ...work,
    reads,
    severity: spec.severity ?? policy.severity,
    consistency: policy.consistency ?? 'Exact',
    when: path || !spec.when?.length ? undefined : when,
    requirements: [...requirements, ...impliedRequirements(reads, lookups, work.routes)],
    pluginRequirements: routes.some(bearsOnTemplates) ? pluginRequirementsFor(fieldsOf(reads, 'object')) : [],
    unchangedPart: ratchets && !readsAny(reads, 'oldObject', 'request') ? partRead(reads) : undefined,
  };
}
