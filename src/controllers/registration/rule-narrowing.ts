import { notFromComponents, USERNAME } from '../../k8s/cluster-start.js';
import { parseSelector, type Requirement, type Selector } from '../../k8s/selector.js';
import type { Route, Rule } from '../../policy/policy.js';
import { carriesObject } from '../../policy/requests/requests.js';
import type { MatchSpec } from '../../policy/schema.js';
import type { Value } from '../../util/json.js';
import { either, eitherSelector, type Narrowing } from './narrowing.js';

// Says in the API server's terms what a rule's `match` and `of` say. Whatever can't be said exactly is left out, which
// only sends more. No expression may fail, since under `failurePolicy: Fail` that refuses the request.

/** What the API server may go by for one route. */
interface Sight {
  readonly namespace: boolean;
  readonly requester: boolean;
  /** The variables that hold the objects which a selector is tested on. */
  readonly objects: readonly string[];
}

const NAMESPACE = "request.?namespace.orValue('')";
const GROUPS = 'request.userInfo.?groups.orValue([])';
const OBJECTS = { CREATE: ['object'], UPDATE: ['object', 'oldObject'], DELETE: ['oldObject'], CONNECT: [] };

const PLAIN_TEXT = /^[ -~]*$/;
const LABEL_VALUE = /^([A-Za-z\d]([\w.-]{0,61}[A-Za-z\d])?)?$/;
const LABEL_PREFIX = /^(?=.{1,253}\/)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*\//;

const allOf = (tests: readonly string[]): string => tests.join(' && ');
const oneOf = (tests: readonly string[]): string => `(${tests.join(' || ')})`;

function fitsGlobs(text: string, globs: readonly string[]): string {
  if (!globs.some((glob) => /[*?]/.test(glob))) return `${text} in ${JSON.stringify(globs)}`;
  const sources = globs.map((glob) =>
    glob.replace(/[\\^$.*+?()[\]{}|]/g, (sign) => (sign === '*' ? '.*' : sign === '?' ? '.' : `\\${sign}`)),
  );
  return `${text}.matches(${JSON.stringify(`(?s)^(${sources.join('|')})$`)})`;
}

/** The tests for a list of what is wanted and a list of what is not. */
function globTests(
  fits: (globs: readonly string[]) => string,
  included: readonly string[] = [],
  excluded: readonly string[] = [],
): string[] {
  const isUsable = (globs: readonly string[]): boolean => globs.length > 0 && PLAIN_TEXT.test(globs.join(''));
  return [
    ...(isUsable(included) ? [fits(included)] : []),
    ...(isUsable(excluded) ? [`!(${fits(excluded)})`] : []),
  ];
}

/** One that is not valid would have the whole configuration refused. */
function isValid({ key, operator, values }: Requirement): boolean {
  const name = key.replace(LABEL_PREFIX, '');
  const takesValues = operator === 'In' || operator === 'NotIn';
  return (
    name !== '' &&
    takesValues === values.length > 0 &&
    [name, ...values].every((text) => LABEL_VALUE.test(text))
  );
}

const selectorOf = (spec: Value): Selector => parseSelector(spec ?? {}).filter(isValid);

function labelTest(object: string, { key, operator, values }: Requirement): string {
  const label = `${object}.?metadata.?labels[?${JSON.stringify(key)}]`;
  // No label's value is a slash.
  const test =
    values.length > 0 ? `${label}.orValue('/') in ${JSON.stringify(values)}` : `${label}.hasValue()`;
  return operator === 'In' || operator === 'Exists' ? test : `!(${test})`;
}

function objectTests({ names, objectSelector }: MatchSpec, objects: readonly string[]): string[] {
  const [first] = objects;
  if (first === undefined) return [];
  const selector = selectorOf(objectSelector);
  const name = `${first}.?metadata.?name.orValue('')`;
  const tests = [
    ...globTests((globs) => oneOf([`${name} == ''`, fitsGlobs(name, globs)]), names),
    ...(selector.length > 0
      ? [oneOf(objects.map((object) => allOf(selector.map((requirement) => labelTest(object, requirement)))))]
      : []),
  ];
  return tests.length > 0 ? [oneOf([...objects.map((object) => `${object} == null`), allOf(tests)])] : [];
}

function testsOf(spec: MatchSpec, sight: Sight): string[] {
  const ofNamespace = globTests(
    (globs) => fitsGlobs(NAMESPACE, globs),
    spec.namespaces,
    spec.excludeNamespaces,
  );
  const ofRequester = [
    ...globTests((globs) => fitsGlobs(USERNAME, globs), spec.users, spec.excludeUsers),
    ...globTests(
      (globs) => `${GROUPS}.exists(group, ${fitsGlobs('group', globs)})`,
      spec.groups,
      spec.excludeGroups,
    ),
  ];
  const alternatives = (spec.any ?? []).map((alternative) => allOf(testsOf(alternative, sight)));
  return [
    ...(sight.namespace && ofNamespace.length > 0 ? [oneOf([`${NAMESPACE} == ''`, allOf(ofNamespace)])] : []),
    ...(sight.requester ? ofRequester : []),
    ...objectTests(spec, sight.objects),
    ...(alternatives.length > 0 && !alternatives.includes('') ? [oneOf(alternatives)] : []),
  ];
}

function namespaceSelectorOf({ namespaceSelector, any }: MatchSpec): Selector {
  return [...selectorOf(namespaceSelector), ...(any?.map(namespaceSelectorOf).reduce(eitherSelector) ?? [])];
}

function narrowingBy(specs: readonly MatchSpec[], sight: Sight): Narrowing {
  const test = allOf(specs.flatMap((spec) => testsOf(spec, sight)));
  const selector = sight.namespace ? specs.flatMap(namespaceSelectorOf) : [];
  return {
    anyOf: test === '' ? undefined : new Set([test]),
    namespaceSelector: eitherSelector(selector, selector),
  };
}

/**
 * The requests on a route that a rule may judge or count. `isForNamespaces` says that they are about a Namespace,
 * whose name may not be known yet, and whose old labels can match too.
 */
export function narrowingOf({ match }: Rule, route: Route, isForNamespaces: boolean): Narrowing {
  const { capability, webhook, viewKind, operation, isJudged } = route;
  // A later webhook may add a label, and only a mutating webhook that was called before is called again.
  const seesObject = webhook === 'validate' && viewKind === 'object' && carriesObject(route);
  const sight = {
    namespace: !isForNamespaces,
    requester: true,
    objects: seesObject ? OBJECTS[operation] : [],
  };
  const judged = narrowingBy(match.specs, sight);
  if (capability.type !== 'reserve') return judged;
  const counted = narrowingBy(capability.countedBy, { ...sight, requester: false });
  return isJudged ? either(judged, counted) : counted;
}

/** The scales at which a rule's template may be warned of. An autoscaler reads no warning, so it waits for none. */
export function narrowingOfScale({ match }: Rule): Narrowing {
  const { anyOf, namespaceSelector } = narrowingBy(match.specs, {
    namespace: true,
    requester: false,
    objects: [],
  });
  return { anyOf: new Set([allOf([notFromComponents([]).expression, ...(anyOf ?? [])])]), namespaceSelector };
}
