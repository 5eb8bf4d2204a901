import { fieldsOf, readsAny, type RecordedRead } from '../../expression/reads.js';
import { NOT_THE_API_SERVER } from '../../k8s/cluster-start.js';
import { exemptNames, outsideExemptGlobs } from '../../k8s/exempt-namespaces.js';
import { projectionOf, unionOf } from '../../k8s/field-set.js';
import { POD, sameKind, type KindCatalog } from '../../k8s/kinds.js';
import { NAMESPACE_NAME_LABEL } from '../../k8s/kube-object.js';
import { parseSelector, type Selector } from '../../k8s/selector.js';
import type { Exception } from '../../policy/exception.js';
import type { Policy, Rule } from '../../policy/policy.js';
import type { ViewKind } from '../../policy/requests.js';
import type { MatchSpec } from '../../policy/schema.js';
import type { JsonObject } from '../../util/json.js';
import { and, FALSE, not, or, TRUE, type Code } from './cel/code.js';
import { inOrder, type Slack } from './cel/logic.js';
import { assumed } from './cel/term.js';
import { isExcepted, matchChecks, type Check } from './match.js';
import { ANY_SLACK } from './messages.js';
import { scaleView, templateView } from './object-views.js';
import { checkReads } from './reach.js';
import { excludedResourceRules, resourceRules } from './resources.js';
import type { Setting } from './setting.js';
import { isUnchanged } from './unchanged.js';
import { isWanted, validationsOf } from './validations.js';
import { VapBuilder, Untranslatable, withinLimit } from './vap-builder.js';
import { directView, isNamespace, isOperation, isWholeObject, type Target, type View } from './view.js';

/** The requests that a rule sees in one way. Each such part becomes one ValidatingAdmissionPolicy. */
export interface Part {
  readonly policy: Policy;
  readonly rule: Rule;
  readonly viewKind: ViewKind;
  readonly failsClosed: boolean;
  readonly targets: readonly Target[];
  readonly exceptions: readonly Exception[];
  readonly catalog: KindCatalog;
  readonly exemptNamespaces: readonly string[];
}

const readsOf = ({ rule, exceptions }: Part): RecordedRead[] => [
  ...rule.reads,
  ...exceptions.flatMap(({ reads }) => reads),
];

function unchangedIn(view: View, { reads }: Rule, builder: VapBuilder): Code {
  const same = (root: string): Code =>
    isUnchanged(view.object, assumed(view.oldObject), fieldsOf(reads, root), builder);
  const isItself = readsAny(reads, 'namespaceObject') ? isNamespace(view) : FALSE;
  return and(same('object'), isItself === FALSE ? TRUE : or(not(isItself), same('namespaceObject')));
}

/** What the rule sees, and whether an UPDATE leaves all that it reads as it was. */
function sightOf(part: Part, direct: View, builder: VapBuilder): { view: View; isSame: () => Code } {
  const { viewKind, rule, policy, exceptions } = part;
  // `match.names` falls back on generateName, but each view says for itself what its name is.
  const reads = readsOf(part).filter(({ place }) => place.at(-1) !== 'names' || place.at(-2) !== 'match');
  const fields = unionOf(fieldsOf(reads, 'object'), fieldsOf(reads, 'oldObject'));
  if (viewKind !== 'template') {
    const view = viewKind === 'scale' ? scaleView(direct, fields, builder) : direct;
    return { view, isSame: () => unchangedIn(view, rule, builder) };
  }
  // A variable that holds containers counts as reading all of them, but a field that is never named is not read.
  const sources = [rule.spec, { ...policy.spec, rules: [] }, exceptions.map(({ spec }) => spec)];
  const view = templateView(direct, fields, /resources|requests/.test(JSON.stringify(sources)), builder);
  return { view, isSame: () => view.isSamePod };
}

const labelSelector = (selector: Selector): JsonObject => ({
  matchExpressions: selector.map(({ key, operator, values }) => ({
    key,
    operator,
    ...(values.length > 0 && { values }),
  })),
});

/** Selectors go here where the API server applies them as Tallygate does, since that costs it least. */
function constraintsOf(part: Part, matches: readonly MatchSpec[], readsOldObject: boolean) {
  const { targets, viewKind, exemptNamespaces } = part;
  const hasSideDoor = targets.some(
    ({ resource, subresource }) => subresource && (resource === '*' || !sameKind(resource, POD)),
  );
  const seesNamespace = isNamespace(part) === FALSE || !(readsOldObject || hasSideDoor);
  const ofNamespace = seesNamespace
    ? matches.flatMap(({ namespaceSelector }) => namespaceSelector ?? [])
    : [];
  const ofObject =
    viewKind === 'object' && targets.every(isWholeObject)
      ? matches.find((match) => match.objectSelector)?.objectSelector
      : undefined;
  const names = exemptNames(exemptNamespaces);
  const exemption: Selector =
    names.length > 0 ? [{ key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values: names }] : [];
  const excluded = excludedResourceRules(targets);
  return {
    settled: new Set([...ofNamespace, ...(readsOldObject ? [] : [ofObject])]),
    matchConstraints: {
      resourceRules: resourceRules(targets),
      ...(excluded.length > 0 && { excludeResourceRules: excluded }),
      namespaceSelector: labelSelector([...exemption, ...ofNamespace.flatMap(parseSelector)]),
      ...(ofObject && { objectSelector: labelSelector(parseSelector(ofObject)) }),
    },
  };
}

/** `matchConditions` have no variables, no namespaceObject, and no order among their errors. */
function splitChecks(all: readonly Check[]): [matchConditions: JsonObject[], rest: Code[]] {
  const checks = all.filter(({ code }) => code !== TRUE);
  const early = new Map<string, Code>();
  const rest: Code[] = [];
  for (const { name, code } of checks) {
    const mustWait =
      [code, ...rest].some(({ mayFail }) => mayFail) || /\b(variables|namespaceObject)\b/.test(code.text);
    if (mustWait) rest.push(code);
    else early.set(name, and(early.get(name) ?? TRUE, code));
  }
  return [[...early].map(([name, code]) => ({ name, expression: withinLimit(code).text })), rest];
}

/** Besides cluster-scoped objects, the API server writes its own Service. */
const mayBeApiServers = ({ resource }: Target): boolean =>
  resource === '*' ||
  !resource.namespaced ||
  ['services', 'endpoints', 'endpointslices'].includes(resource.plural);

function slackOf({ rule, failsClosed }: Part): Slack {
  // Under Warn and Audit the request is admitted whatever happens.
  return rule.action === 'Deny' ? [!failsClosed] : ANY_SLACK;
}

/** The `spec` of a ValidatingAdmissionPolicy. Throws `Untranslatable`. */
export function policySpecOf(part: Part): { spec: JsonObject; caveats: string[] } {
  const { policy, rule, targets, catalog } = part;
  const builder = new VapBuilder();
  const slack = slackOf(part);
  checkReads(readsOf(part), targets, builder);
  const direct = directView(targets, builder);
  const { view, isSame } = sightOf(part, direct, builder);
  const setting: Setting = {
    builder,
    view,
    bound: new Map(),
    declared: new Map(),
    programs: new Map(),
    params: projectionOf(fieldsOf(rule.reads, 'params'))(policy.spec.params ?? {}),
    variables: [
      ...(policy.spec.variables ?? []),
      ...(rule.spec.variables ?? []).map((variable) => ({ ...variable, element: rule.spec.forEach?.as })),
    ],
  };
  const named = (name: string, code: Code): Code =>
    code === TRUE || code === FALSE ? code : builder.define(name, code);

  const matches = [policy.spec.match ?? {}, rule.spec.match ?? {}];
  const readsOldObject = readsAny(rule.reads, 'oldObject');
  const { matchConstraints, settled } = constraintsOf(part, matches, readsOldObject);
  const [earlyChecks, laterChecks] = splitChecks(matchChecks(matches, setting, settled, readsOldObject));
  const matchConditions = [
    ...(targets.some(mayBeApiServers) ? [NOT_THE_API_SERVER] : []),
    ...outsideExemptGlobs(part.exemptNamespaces),
    ...earlyChecks,
  ];
  const matched = named('matched', inOrder(false, laterChecks, []));

  const views = part.viewKind === 'template' ? [view, direct] : [view];
  const covering = part.exceptions.flatMap((exception) =>
    views.map((seen) => isExcepted(exception, { ...setting, view: seen }, catalog)),
  );
  const excepted = named('excepted', or(...covering));
  if (excepted.mayFail && !slack.includes(false))
    throw new Untranslatable(
      "with failurePolicy Ignore, an error in a GateException's where would let a violation through",
    );

  const wanted = rule.spec.forEach ? TRUE : named('when', isWanted(rule.spec, setting, slack));
  const isUpdate = rule.unchangedPart ? isOperation(targets, 'UPDATE') : FALSE;
  const unchanged = isUpdate === FALSE ? FALSE : named('unchanged', and(isUpdate, isSame()));

  const validations = validationsOf(rule.spec, setting, slack).map(
    ({ holds, message, messageExpression }) => {
      // An exception that can't be evaluated covers nothing, so its error must give way to the rule's verdict.
      const passes = or(excepted, inOrder(true, [not(wanted), unchanged, holds], slack));
      const expression = withinLimit(inOrder(true, [not(matched), passes], slack)).text;
      return {
        expression,
        message,
        ...(messageExpression && { messageExpression: messageExpression.text }),
        reason: 'Forbidden',
      };
    },
  );
  const variables = builder.variablesFor(
    validations.flatMap(({ expression, messageExpression = '' }) => [expression, messageExpression]),
  );
  const spec = {
    failurePolicy: part.failsClosed ? 'Fail' : 'Ignore',
    matchConstraints,
    ...(matchConditions.length > 0 && { matchConditions }),
    ...(variables.length > 0 && { variables }),
    validations,
  };
  return { spec, caveats: [...builder.caveats] };
}
