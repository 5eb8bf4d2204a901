import { BYTES } from '../expression/compile-cost.js';
import { checkNewName, compileConditions } from '../expression/condition.js';
import { ELEMENT, type Context } from '../expression/context.js';
import { compilePluralPath } from '../expression/path.js';
import { fieldsOf, readsAny, type RecordedRead } from '../expression/reads.js';
import { isNamespace } from '../expression/scope.js';
import type { WatchRequirement } from '../inventory/cluster-view.js';
import { projectionOf, unionOf, type Projection } from '../k8s/field-set.js';
import { POD, sameKind, type KindRef } from '../k8s/kinds.js';
import { isObject } from '../util/json.js';
import { capabilityOf } from './capabilities.js';
import { resolveKinds } from './match/filter.js';
import type { KindBindings } from './kind-bindings.js';
import { bytesOfMatch, compileMatch, type PlacedMatch } from './match/match.js';
import { kindNamesIn, kindsNamedBy } from './match/filter-schema.js';
import { whereItRuns, whyNeedsRequest } from './phases.js';
import type { Rule } from './policy.js';
import { Requests } from './requests/requests.js';
import { routesTo } from './requests/routes.js';
import { isAboutRequester, warnOfUnjudged } from './requests/unjudged.js';
import { ruleId } from './rule-ref.js';
import { impliedRequirements, templateRequirements } from './rule-requirements.js';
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
    ...kindNamesIn(match),
    ...variables.flatMap(({ lookup }) => lookup?.kind ?? []),
  ]),
  ...policy.rules.flatMap((rule) =>
    RULE_TYPE_NAMES.flatMap((name) => (rule[name] && typeNamed(name).kindNames?.(rule[name])) ?? []),
  ),
];

/** A field of the rule's `match` that replaces the policy's. */
const innermost = (matches: readonly PlacedMatch[], field: keyof MatchSpec): PlacedMatch | undefined =>
  matches.findLast(({ spec }) => spec[field] !== undefined);

const namingKinds = (matches: readonly PlacedMatch[]): PlacedMatch | undefined =>
  matches.findLast(({ spec }) => kindsNamedBy(spec));

function kindsOf(
  matches: readonly PlacedMatch[],
  type: RuleType<unknown>,
  bindings: KindBindings,
  context: Context,
): readonly KindRef[] | '*' {
  const match = namingKinds(matches);
  if (match) return resolveKinds(match, bindings);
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

/** The part of an object that a rule reads. A Namespace is also its own `namespaceObject`. */
function partRead(reads: readonly RecordedRead[]): Projection {
  const fields = fieldsOf(reads, 'object');
  const ofObject = projectionOf(fields);
  const ofNamespace = projectionOf(unionOf(fields, fieldsOf(reads, 'namespaceObject')));
  return (object) => (isObject(object) && isNamespace(object) ? ofNamespace : ofObject)(object);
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
  const match = compileMatch(matches, bindings, 'rule');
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
    forEach: path && { path, when },
    requirement: (requirement) => requirements.push(requirement),
  });

  const written = spec.action ?? policy.action ?? 'Deny';
  const action = written === 'Enforce' ? 'Deny' : written;
  const validation = capabilityOf({ capabilities }, 'validate');
  // A freeze reads no field, so every UPDATE would pass as an old violation.
  const existingViolations =
    spec.existingViolations ?? policy.existingViolations ?? (readsAny(reads, 'now') ? 'Deny' : 'Allow');
  const ratchets =
    validation?.ratchets === true &&
    existingViolations === 'Allow' &&
    !readsAny(reads, 'oldObject', 'request');
  const templates = type.takesPodTemplates && innermost(matches, 'podTemplates')?.spec.podTemplates;
  const podTemplates = templates === 'AsWritten' ? 'written' : templates === true && 'template';
  const requests = new Requests(
    {
      kinds,
      subresources,
      podTemplates,
      operations: innermost(matches, 'operations')?.spec.operations,
      defaultOperations: type.defaultOperations ?? ['CREATE', 'UPDATE'],
      followScale: innermost(matches, 'followScale')?.spec.followScale,
      followStatus: innermost(matches, 'followStatus')?.spec.followStatus,
      followEviction: innermost(matches, 'followEviction')?.spec.followEviction,
      followPodEdits: innermost(matches, 'followPodEdits')?.spec.followPodEdits,
      isAboutRequester:
        validation?.ratchets === true && !ratchets && isAboutRequester(reads, match.needsRequester),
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
    reads,
  );
  at.spend(BYTES.route * routes.filter(({ onlyIfChanged }) => onlyIfChanged).length);
  if (
    spec.match?.podTemplates &&
    !(podTemplates && kinds !== '*' && kinds.some((kind) => sameKind(kind, POD)))
  ) {
    at.at('match', 'podTemplates').warn('podTemplates applies only to require rules on Pod');
  }

  const runAt = spec.runAt ?? policy.runAt ?? ['Admission', 'Background'];
  const needsRequest = capabilityOf({ capabilities }, 'rate')
    ? 'it counts requests'
    : whyNeedsRequest(reads, match);
  const work = whereItRuns(
    capabilities,
    { typeName, action, runAt, routes, needsRequest, readsNow: readsAny(reads, 'now') },
    at,
  );
  warnOfUnjudged(
    { match: requests.match, routes: work.routes, reads, bindings },
    namingKinds(matches)?.context ?? at,
  );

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
    help: (spec.help ?? policy.help)?.trim(),
    consistency: policy.consistency ?? 'Exact',
    when: path || !spec.when?.length ? undefined : when,
    requirements: [...requirements, ...impliedRequirements(reads, lookups, work.routes, bindings)],
    pluginRequirements: templateRequirements(routes, reads),
    allowsViolators: validation?.ratchets === true && existingViolations === 'AllowChanges',
    unchangedPart: ratchets ? partRead(reads) : undefined,
  };
}
