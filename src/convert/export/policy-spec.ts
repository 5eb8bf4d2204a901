import { fieldsOf, readsAny, type RecordedRead } from '../../expression/reads.js';
import { NOT_THE_API_SERVER, notFromComponents } from '../../k8s/cluster-start.js';
import { exemptNames, outsideExemptGlobs, type MatchCondition } from '../../k8s/exempt-namespaces.js';
import { projectionOf, unionOf } from '../../k8s/field-set.js';
import { BINDING, POD, sameKind, type KindCatalog } from '../../k8s/kinds.js';
import { NAMESPACE_NAME_LABEL } from '../../k8s/kube-object.js';
import { METADATA_FIELDS, whenChanged } from '../../k8s/metadata-writes.js';
import { isMadeByWorkloads } from '../../k8s/owners.js';
import { parseSelector, type Selector } from '../../k8s/selector.js';
import type { Exception } from '../../policy/exception.js';
import type { Policy, Rule } from '../../policy/policy.js';
import type { ViewKind } from '../../policy/requests/requests.js';
import { testsLabels } from '../../policy/rule-requirements.js';
import type { MatchSpec } from '../../policy/schema.js';
import type { JsonObject } from '../../util/json.js';
import { and, FALSE, not, or, TRUE, type CelExpr } from '../cel-printer.js';
import { inOrder, type ErrorTolerance, FULL_TOLERANCE, NO_TOLERANCE } from './cel/logic.js';
import { assumePresent } from './cel/symbolic-value.js';
import { isExcepted, matchChecks, type MatchCheck } from './match.js';
import { scaleAsWorkload, podTemplateAsPod } from './object-views.js';
import { checkReads } from './unavailable-reads.js';
import { excludedResourceRules, resourceRules } from './resources.js';
import type { TranslationEnv } from './environment.js';
import { isUnchanged } from './unchanged.js';
import { whenHolds, validationsOf } from './validations.js';
import { VapBuilder, Untranslatable, withinLimit } from './vap-builder.js';
import {
  requestView,
  isAboutNamespace,
  isOperation,
  isWholeObject,
  type RequestType,
  type SymbolicView,
} from './view.js';

/** The requests that a rule sees in one way. They become one ValidatingAdmissionPolicy. */
interface VapInput {
  readonly policy: Policy;
  readonly rule: Rule;
  readonly viewKind: ViewKind;
  readonly failsClosed: boolean;
  readonly requestTypes: readonly RequestType[];
  readonly exceptions: readonly Exception[];
  readonly catalog: KindCatalog;
  readonly exemptNamespaces: readonly string[];
}

const readsOf = ({ rule, exceptions }: VapInput): RecordedRead[] => [
  ...rule.reads,
  ...exceptions.flatMap(({ reads }) => reads),
];

function unchangedIn(view: SymbolicView, { reads }: Rule, builder: VapBuilder): CelExpr {
  const same = (root: string): CelExpr =>
    isUnchanged(view.object, assumePresent(view.oldObject), fieldsOf(reads, root), builder);
  const isItself = readsAny(reads, 'namespaceObject') ? isAboutNamespace(view) : FALSE;
  return and(same('object'), isItself === FALSE ? TRUE : or(not(isItself), same('namespaceObject')));
}

/** What the rule sees, and whether an UPDATE leaves all that it reads as it was. */
function viewOf(
  input: VapInput,
  direct: SymbolicView,
  builder: VapBuilder,
): { view: SymbolicView; isSame: () => CelExpr } {
  const { viewKind, rule, policy, exceptions } = input;
  // `match.names` falls back on generateName, but each view says for itself what its name is.
  const reads = readsOf(input).filter(({ place }) => place.at(-1) !== 'names' || !place.includes('match'));
  const fields = unionOf(fieldsOf(reads, 'object'), fieldsOf(reads, 'oldObject'));
  if (viewKind !== 'template') {
    const view = viewKind === 'scale' ? scaleAsWorkload(direct, fields, builder) : direct;
    return { view, isSame: () => unchangedIn(view, rule, builder) };
  }
  // A variable that holds containers counts as reading all of them, but a field that is never named is not read.
  const sources = [rule.spec, { ...policy.spec, rules: [] }, exceptions.map(({ spec }) => spec)];
  const view = podTemplateAsPod(direct, fields, /resources|requests/.test(JSON.stringify(sources)), builder);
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
function constraintsOf(input: VapInput, matches: readonly MatchSpec[], readsOldObject: boolean) {
  const { requestTypes, viewKind, exemptNamespaces } = input;
  const hasNonPodSubresource = requestTypes.some(
    ({ resource, subresource }) => subresource && (resource === '*' || !sameKind(resource, POD)),
  );
  const seesNamespace = isAboutNamespace(input) === FALSE || !(readsOldObject || hasNonPodSubresource);
  const ofNamespace = seesNamespace
    ? matches.flatMap(({ namespaceSelector }) => namespaceSelector ?? [])
    : [];
  const ofObject =
    viewKind === 'object' && requestTypes.every(isWholeObject)
      ? matches.find((match) => match.objectSelector)?.objectSelector
      : undefined;
  const names = exemptNames(exemptNamespaces);
  const exemption: Selector =
    names.length > 0 ? [{ key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values: names }] : [];
  const excluded = excludedResourceRules(requestTypes);
  return {
    applied: new Set([...ofNamespace, ...(readsOldObject ? [] : [ofObject])]),
    matchConstraints: {
      resourceRules: resourceRules(requestTypes),
      ...(excluded.length > 0 && { excludeResourceRules: excluded }),
      namespaceSelector: labelSelector([...exemption, ...ofNamespace.flatMap(parseSelector)]),
      ...(ofObject && { objectSelector: labelSelector(parseSelector(ofObject)) }),
    },
  };
}

/** `matchConditions` have no variables, no namespaceObject, and no order among their errors. */
function splitChecks(all: readonly MatchCheck[]): [matchConditions: JsonObject[], rest: CelExpr[]] {
  const checks = all.filter(({ expr }) => expr !== TRUE);
  const early = new Map<string, CelExpr>();
  const rest: CelExpr[] = [];
  for (const { name, expr } of checks) {
    const mustWait =
      [expr, ...rest].some(({ mayFail }) => mayFail) || /\b(variables|namespaceObject)\b/.test(expr.text);
    if (mustWait) rest.push(expr);
    else early.set(name, and(early.get(name) ?? TRUE, expr));
  }
  return [[...early].map(([name, expr]) => ({ name, expression: withinLimit(expr).text })), rest];
}

/** Besides cluster-scoped objects, the API server writes its own Service. */
const mayBeApiServers = ({ resource }: RequestType): boolean =>
  resource === '*' ||
  !resource.namespaced ||
  ['services', 'endpoints', 'endpointslices'].includes(resource.plural);

/** A write to `status` or `finalize` that the rule doesn't name is judged only for its metadata, as in the webhook. */
function metadataConditions({ requestTypes, exemptNamespaces }: VapInput): MatchCondition[] {
  const followed = requestTypes.filter(({ onlyIfChanged }) => onlyIfChanged);
  if (followed.length === 0) return [];
  const subresources = JSON.stringify([...new Set(followed.map(({ subresource }) => subresource))]);
  const fields = METADATA_FIELDS.filter((field) =>
    followed.some(({ onlyIfChanged }) => onlyIfChanged?.includes(field)),
  );
  const changes = fields.map((field) => `(${whenChanged(field).expression})`).join(' || ');
  const expression = `!(request.?subResource.orValue('') in ${subresources}) || ${notFromComponents(exemptNamespaces).expression} && (${changes})`;
  return [{ name: 'changes-metadata', expression }];
}

/** Says where Tallygate would read another object than the request's. */
function checkOtherObjects(
  { rule, exceptions, requestTypes, viewKind }: VapInput,
  builder: VapBuilder,
): void {
  if (
    viewKind === 'object' &&
    testsLabels([rule, ...exceptions].flatMap(({ reads }) => reads)) &&
    !requestTypes.every(carriesLabels)
  )
    throw new Untranslatable(
      "its objectSelector tests the object that a subresource belongs to, which a ValidatingAdmissionPolicy can't see",
    );
  if (viewKind === 'template' && rule.pluginRequirements.length > 0)
    builder.caveats.add("a template is judged without what the API server's plugins add to its pods");
  const judgesMade = requestTypes.some(({ resource }) => resource === '*' || isMadeByWorkloads(resource));
  for (const { name } of exceptions.filter(({ workloads }) => judgesMade && workloads.length > 0))
    builder.caveats.add(
      `GateException ${name} covers only the workloads that it matches, and not what they make`,
    );
}

const carriesLabels = (requestType: RequestType): boolean =>
  isWholeObject(requestType) && (requestType.resource === '*' || !sameKind(requestType.resource, BINDING));

function toleranceOf({ rule, failsClosed }: VapInput): ErrorTolerance {
  // Under Warn and Audit the request is admitted whatever happens.
  return rule.action === 'Deny' ? [!failsClosed] : FULL_TOLERANCE;
}

/** The `spec` of a ValidatingAdmissionPolicy. Throws `Untranslatable`. */
export function policySpecOf(input: VapInput): { spec: JsonObject; caveats: string[] } {
  const { policy, rule, requestTypes, catalog } = input;
  const builder = new VapBuilder();
  const tolerance = toleranceOf(input);
  checkReads(readsOf(input), requestTypes, builder);
  checkOtherObjects(input, builder);
  const direct = requestView(requestTypes, builder);
  const { view, isSame } = viewOf(input, direct, builder);
  const env: TranslationEnv = {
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
  const named = (name: string, expr: CelExpr): CelExpr =>
    expr === TRUE || expr === FALSE ? expr : builder.define(name, expr);

  const matches = [policy.spec.match ?? {}, rule.spec.match ?? {}];
  const readsOldObject = readsAny(rule.reads, 'oldObject');
  const { matchConstraints, applied } = constraintsOf(input, matches, readsOldObject);
  const [earlyChecks, laterChecks] = splitChecks(
    matchChecks(matches, env, { catalog, applied }, readsOldObject),
  );
  const matchConditions = [
    ...(requestTypes.some(mayBeApiServers) ? [NOT_THE_API_SERVER] : []),
    ...outsideExemptGlobs(input.exemptNamespaces),
    ...metadataConditions(input),
    ...earlyChecks,
  ];
  const matched = named('matched', inOrder(false, laterChecks, NO_TOLERANCE));

  const views = input.viewKind === 'template' ? [view, direct] : [view];
  const covering = input.exceptions.flatMap((exception) =>
    views.map((seen) => isExcepted(exception, { ...env, view: seen }, catalog)),
  );
  const excepted = named('excepted', or(...covering));
  if (excepted.mayFail && !tolerance.includes(false))
    throw new Untranslatable(
      "with failurePolicy Ignore, an error in a GateException's where would let a violation through",
    );

  const wanted = rule.spec.forEach ? TRUE : named('when', whenHolds(rule.spec, env, tolerance));
  const isUpdate = rule.unchangedPart ? isOperation(requestTypes, 'UPDATE') : FALSE;
  const unchanged = isUpdate === FALSE ? FALSE : named('unchanged', and(isUpdate, isSame()));

  const validations = validationsOf(rule, env, tolerance).map(({ holds, message, messageExpression }) => {
    // An exception that can't be evaluated covers nothing, so its error must give way to the rule's verdict.
    const passes = or(excepted, inOrder(true, [not(wanted), unchanged, holds], tolerance));
    const expression = withinLimit(inOrder(true, [not(matched), passes], tolerance)).text;
    return {
      expression,
      message,
      ...(messageExpression && { messageExpression: messageExpression.text }),
      reason: 'Forbidden',
    };
  });
  const variables = builder.variablesFor(
    validations.flatMap(({ expression, messageExpression = '' }) => [expression, messageExpression]),
  );
  const spec = {
    failurePolicy: input.failsClosed ? 'Fail' : 'Ignore',
    matchConstraints,
    ...(matchConditions.length > 0 && { matchConditions }),
    ...(variables.length > 0 && { variables }),
    validations,
  };
  return { spec, caveats: [...builder.caveats] };
}
