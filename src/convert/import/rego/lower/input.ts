// Gatekeeper's `input`, in terms of a policy's roots. What the object says too is read from the object, since a rule
// that reads `request` has no part in an audit.
import { isBuiltin } from '../../../../k8s/builtins.js';
import { kindOf, NAMESPACE, sameKind, type KindRef } from '../../../../k8s/kinds.js';
import { SUBRESOURCE_BODIES } from '../../../../k8s/subresource-bodies.js';
import type { JsonObject, Value } from '../../../../util/json.js';
import { cel } from '../../../cel-printer.js';
import { same, type Expr } from '../model/expr.js';
import { BOOL, constantOf, equal, isOfType, negate, pinnedBy, textIn } from '../model/logic.js';
import { celOperation, eachEntry, OBJECT_OF } from '../model/operations.js';
import { resultsOf, type Clause } from '../model/queries.js';
import {
  ANY_JSON,
  collectionType,
  recordType,
  required,
  T,
  TEXT,
  typeOfKinds,
  typeOfParameter,
  typeOfStored,
  type ValueType,
} from '../model/types.js';
import {
  applied,
  arrayOf,
  fieldUnder,
  has,
  NAMESPACE_NAME,
  objectFrom,
  pairsIn,
  rootNamed,
} from '../model/values.js';
import { fixedPath, RegoProblem, type RegoTerm } from '../syntax/tree.js';

const fields = (types: Record<string, ValueType>): ValueType =>
  recordType(T.OBJECT, Object.entries(types), ANY_JSON);
const TEXTS = collectionType(T.ARRAY, TEXT);
const RESOURCE = fields({ group: TEXT, version: TEXT, resource: TEXT, kind: TEXT });

const REQUEST_FIELDS = {
  uid: TEXT,
  name: TEXT,
  namespace: TEXT,
  operation: required(TEXT),
  resource: RESOURCE,
  subResource: TEXT,
  requestKind: RESOURCE,
  requestResource: RESOURCE,
  requestSubResource: TEXT,
  userInfo: fields({ username: TEXT, uid: TEXT, groups: TEXTS, extra: collectionType(T.OBJECT, TEXTS) }),
  dryRun: BOOL,
  options: ANY_JSON,
};

const REQUEST = rootNamed('request', fields(REQUEST_FIELDS));
export const REQUEST_OPERATION = fieldUnder(REQUEST, 'operation');
export const NAMESPACE_OBJECT = rootNamed('namespaceObject', typeOfStored([NAMESPACE], false));

const GROUP_OF = celOperation(
  'group',
  TEXT,
  (apiVersion) => cel`regex.replace(${apiVersion}, '/?[^/]*$', '')`,
);
const VERSION_OF = celOperation(
  'version of',
  TEXT,
  (apiVersion) => cel`regex.replace(${apiVersion}, '.*/', '')`,
);

const objectWith = (entries: Record<string, Expr>): Expr =>
  objectFrom(Object.entries(entries).flatMap(([key, value]) => [constantOf(key), value]));

/** The kinds to which the tests confine a request, if those are fewer than `matched`, which is empty for any. */
export function kindsAskedFor(tests: readonly Expr[], matched: readonly KindRef[]): KindRef[] | undefined {
  const object = rootNamed('object', typeOfKinds(matched));
  const pinned = (subject: Expr): string | undefined =>
    tests
      .map(pinnedBy)
      .flatMap((pin) => (pin && same(pin[0], subject) && textIn(pin[1])) ?? [])
      .find((text) => text !== false);
  const [kind, apiVersion] = [pinned(fieldUnder(object, 'kind')), pinned(fieldUnder(object, 'apiVersion'))];
  const group =
    apiVersion === undefined
      ? pinned(applied(GROUP_OF, fieldUnder(object, 'apiVersion')))
      : kindOf({ apiVersion }).group;
  if (kind === undefined) return undefined;
  if (matched.length === 0)
    return group !== undefined && isBuiltin({ group, kind }) ? [{ group, kind }] : undefined;
  const asked = matched.filter((one) => one.kind === kind && one.group === (group ?? one.group));
  return asked.length > 0 && asked.length < matched.length ? asked : undefined;
}

export interface Inputs {
  readonly input: Expr;
  readonly params: Expr;
}

/** `kinds` is empty if the Constraint matches any. */
export function inputsFor(kinds: readonly KindRef[], parameters: JsonObject, schema: Value): Inputs {
  const type = typeOfKinds(kinds);
  const object = rootNamed('object', type);
  const params = rootNamed('params', typeOfParameter([parameters], schema));
  const apiVersion = fieldUnder(object, 'apiVersion');
  const [group, otherGroup] = new Set(kinds.map((kind) => kind.group));
  // The options of an exec have no metadata.
  const isNameless = SUBRESOURCE_BODIES.some(
    (body) => body.operation === 'CONNECT' && kinds.some((kind) => sameKind(kind, body)),
  );
  const review = objectWith({
    ...Object.fromEntries(Object.keys(REQUEST_FIELDS).map((field) => [field, fieldUnder(REQUEST, field)])),
    object,
    // It is there, and null, on a CREATE.
    oldObject: rootNamed('oldObject', {
      ...typeOfKinds(kinds),
      bits: T.OBJECT | T.NULL,
      child: (key) => ({ ...type.child(key), isRequired: false }),
    }),
    kind: objectWith({
      group:
        group !== undefined && otherGroup === undefined ? constantOf(group) : applied(GROUP_OF, apiVersion),
      version: applied(VERSION_OF, apiVersion),
      kind: fieldUnder(object, 'kind'),
    }),
    name: isNameless ? fieldUnder(REQUEST, 'name') : fieldUnder(object, 'metadata', 'name'),
    // The API server sends a Namespace's own name here, and Gatekeeper's webhook takes that out.
    namespace: NAMESPACE_NAME,
    namespaceObject: NAMESPACE_OBJECT,
    _unstable: objectWith({ namespace: NAMESPACE_OBJECT }),
  });
  return { input: objectWith({ review, parameters: params }), params };
}

/** What is no object has no other fields to keep. */
function withField(parent: Expr, key: string, value: Expr): Expr {
  const clauses: Clause[] = [has(parent), isOfType(parent, T.OBJECT)];
  const entry = eachEntry(parent, clauses);
  clauses.push(negate(equal(entry[0], constantOf(key))));
  const added = { clauses: [], value: arrayOf([constantOf(key), value]) };
  return applied(OBJECT_OF, resultsOf({ clauses, value: arrayOf(entry) }, added));
}

/** `input` after `with target as value`. */
export function overridden(input: Expr, target: RegoTerm, value: Expr): Expr {
  const [root, ...path] = fixedPath(target);
  if (root !== 'input' || path.length < (target.type === 'ref' ? target.keys.length : 0))
    throw new RegoProblem(
      '"with" is translated only for input and its fields; pass the value to a function',
      target.at,
    );
  const changed = (parent: Expr, [key, ...rest]: readonly string[]): Expr => {
    if (key === undefined) return value;
    const fields = parent.op === 'object' ? pairsIn(parent.args) : undefined;
    const child = changed(fieldUnder(parent, key), rest);
    if (!fields?.every(([name]) => name.op === 'const')) return withField(parent, key, child);
    const others = fields.filter(([name]) => textIn(name) !== key).flat();
    return objectFrom([...others, constantOf(key), child]);
  };
  return changed(input, path);
}
