// The request of one case, and the objects that must exist for it, with the suite's values worked in.
import { groupKind, kindOf, type KindCatalog } from '../../../../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../../../../k8s/kube-object.js';
import { OPERATIONS, type Operation } from '../../../../k8s/review.js';
import type { FieldPath } from '../../../../util/errors.js';
import {
  isList,
  isObject,
  listAt,
  own,
  textAt,
  withValueAt,
  type JsonObject,
  type Value,
} from '../../../../util/json.js';
import { toText } from '../../../../util/text.js';
import { Unconvertible } from '../../conversion.js';
import { mockedPlace } from './mocked-context.js';
import { mocksFor, type MockedValue } from './mocks.js';
import { requesterOf } from './requester.js';
import { objectIdentity } from './resources.js';
import { cliUserSchema, type CliUser } from './schema.js';
import type { ResultSubject } from './subject.js';
import type { SuiteFiles } from './suite-files.js';

export interface CaseSetting {
  readonly files: SuiteFiles;
  readonly catalog: KindCatalog;
  /** What exists for every case. */
  readonly inventory: readonly KubeObject[];
  readonly subject: ResultSubject;
  /** The rules that change the object first, each with its policy. */
  readonly mutators: readonly (readonly [JsonObject, JsonObject])[];
  readonly operation?: Operation;
}

interface Draft {
  object: KubeObject;
  oldObject: KubeObject;
  operation?: Operation;
  user: CliUser;
}

const withField = (base: KubeObject, steps: readonly string[], { value }: MockedValue): KubeObject =>
  withValueAt(base, steps, value) as KubeObject;

function valuesUnder(value: Value, key: string): Value[] {
  if (isList(value)) return value.flatMap((item) => valuesUnder(item, key));
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([name, inner]) => (name === key ? [inner] : valuesUnder(inner, key)));
}

function isReadBy(rule: JsonObject, { steps: [root = '', field = ''] }: MockedValue): boolean {
  const words: readonly string[] = JSON.stringify(rule).split(/\\[nt]|[^\w-]+/);
  return words.includes(root) && (root !== 'request' || words.includes(field));
}

/** False if the value is none of those that a request can carry. */
function putInRequest(draft: Draft, mock: MockedValue): boolean {
  const [root, field = '', ...rest] = mock.steps;
  const { value } = mock;
  if (root === 'serviceAccountName' || root === 'serviceAccountNamespace') {
    const [, namespace = 'default', name = 'default'] =
      /^system:serviceaccount:(.*):(.*)$/.exec(draft.user.userInfo?.username ?? '') ?? [];
    const account = root === 'serviceAccountName' ? [namespace, toText(value)] : [toText(value), name];
    const username = ['system:serviceaccount', ...account].join(':');
    draft.user = { ...draft.user, userInfo: { ...draft.user.userInfo, username } };
    return true;
  }
  if (root !== 'request') return false;
  if (field === 'operation') {
    draft.operation = OPERATIONS.find((operation) => operation === value);
    if (!draft.operation) throw mock.refusal(`is no operation; write one of ${OPERATIONS.join(', ')}`);
  } else if ((field === 'object' || field === 'oldObject') && rest.length > 0) {
    draft[field] = withField(draft[field], rest, mock);
  } else if (['userInfo', 'roles', 'clusterRoles'].includes(field)) {
    const { data } = cliUserSchema.safeParse(
      withField({ ...draft.user, metadata: {} }, [field, ...rest], mock),
    );
    if (!data) throw mock.refusal('does not fit a requester; set it in the userinfo file');
    draft.user = data;
  } else {
    const real = { name: nameOf(draft.object), namespace: namespaceOf(draft.object) };
    return own(real, field) === value;
  }
  return true;
}

function mockedObjects(
  setting: CaseSetting,
  draft: Draft,
  resource: KubeObject,
  place: FieldPath,
): KubeObject[] {
  const { files, catalog, inventory, subject, mutators } = setting;
  const objects = new Map<string, KubeObject>();
  const rules = [...mutators, ...subject.sourceRules.map((rule) => [subject.source, rule] as const)];
  for (const [policy, rule] of rules) {
    const entries = valuesUnder(rule, 'context').flatMap((list) => listAt(list).filter(isObject));
    for (const mock of mocksFor(files, policy, rule, resource, place)) {
      if (mock.isForEach)
        throw mock.refusal('differs for each item of a loop, which no object can stand for');
      const entry = entries.find(({ name }) => name === mock.steps[0]);
      if (entry) {
        const { blank, steps } = mockedPlace(entry, mock, draft.object, catalog);
        const identity = objectIdentity(blank);
        const before = objects.get(identity) ?? inventory.find((one) => objectIdentity(one) === identity);
        objects.set(identity, withField(before ?? blank, steps, mock));
      } else if (isReadBy(rule, mock) && !putInRequest({ ...draft }, mock)) {
        throw mock.refusal('is not what the request says; write it in the resource, and take it out there');
      }
    }
  }
  return [...objects.values()];
}

function subresourceFields({ values }: SuiteFiles, object: KubeObject): JsonObject {
  const { kind, group } = kindOf(object);
  const found = values.subresources?.findLast(
    ({ subresource }) => subresource.kind === kind && (subresource.group ?? '') === group,
  );
  if (!found) return {};
  const { kind: parentKind, group: parentGroup = '' } = found.parentResource;
  return {
    subresource: found.subresource.name.split('/').at(-1),
    parent: kind === 'Scale' ? groupKind({ kind: parentKind, group: parentGroup }) : undefined,
  };
}

/** The fields of a GateTest's case that say what is asked, and its own inventory. */
export function caseRequest(
  setting: CaseSetting,
  resource: KubeObject,
  place: FieldPath,
): { fields: JsonObject; inventory: KubeObject[] } {
  const { files, subject } = setting;
  const draft: Draft = { object: resource, oldObject: resource, user: files.user ?? {} };
  // A policy in CEL sees no variable of the suite's, so only the operation carries over.
  for (const rule of subject.sourceRules.length > 0 ? subject.sourceRules : [undefined]) {
    for (const mock of mocksFor(files, subject.source, rule, resource, place))
      if (rule ?? mock.steps.join('.') === 'request.operation') putInRequest(draft, mock);
  }
  const mocked = mockedObjects(setting, draft, resource, place);
  const { userInfo, bindings } = requesterOf(draft.user);

  const asksWho = (rule: JsonObject): boolean =>
    ['subjects', 'roles', 'clusterRoles'].some((key) =>
      valuesUnder(own(rule, 'match'), key).flat().some(Boolean),
    );
  const unasked = userInfo ? undefined : subject.sourceRules.find(asksWho);
  if (unasked) {
    const name = textAt(unasked, 'name') ?? '';
    throw new Unconvertible(
      `the rule ${name} matches by requester, and the suite has none; add userinfo`,
      place,
    );
  }
  const operation = setting.operation ?? draft.operation;
  const fields = {
    operation,
    ...subresourceFields(files, resource),
    userInfo,
    object: operation === 'DELETE' ? undefined : draft.object,
    oldObject: operation === 'UPDATE' || operation === 'DELETE' ? draft.oldObject : undefined,
  };
  if (
    fields.oldObject === undefined &&
    draft.oldObject !== resource &&
    subject.sourceRules.some((rule) => JSON.stringify(rule).includes('oldObject'))
  )
    throw new Unconvertible(
      `${nameOf(resource)}: only an update has an oldObject; set request.operation to UPDATE`,
      place,
    );
  return { fields, inventory: [...mocked, ...bindings] };
}
