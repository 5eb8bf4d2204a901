import { InputError } from '../util/errors.js';
import { isList, isObject, listAt, own, textAt, type JsonObject, type Value } from '../util/json.js';
import { quote } from '../util/text.js';
import { kindOf, type KindRef } from './kinds.js';
import { nameOf, namespaceOf, type KubeObject } from './kube-object.js';

export const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] as const;
export type Operation = (typeof OPERATIONS)[number];

/** The `request` of an AdmissionReview, checked, with what it leaves out taken from its object. */
export interface AdmissionRequest {
  readonly uid: string;
  readonly operation: Operation;
  /** The kind of `object`: for a subresource that may be a Scale or a Binding, not the kind that owns it. */
  readonly kind: Required<KindRef>;
  readonly resource?: { readonly group: string; readonly version: string; readonly plural: string };
  readonly subresource: string;
  /** Empty for a cluster-scoped object, a Namespace included. */
  readonly namespace: string;
  /** Offline only: the manifest named no namespace, and nor did the user. */
  readonly isNamespaceAssumed?: boolean;
  /** Offline only: it was given as an AdmissionReview, and so has been through an API server. */
  readonly isAsSent?: boolean;
  readonly name: string;
  readonly username: string;
  readonly groups: readonly string[];
  readonly dryRun: boolean;
  /** On DELETE, the object being deleted. */
  readonly object: KubeObject;
  readonly oldObject?: KubeObject;
  /** What the `request` root of a path reads. */
  readonly raw: JsonObject;
}

/** Deeper values could overflow the stack of anything that walks them. */
export const MAX_DEPTH = 200;

export function isDeeperThan(value: Value, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (depth === 0) return true;
  if (isList(value)) return value.some((item) => isDeeperThan(item, depth - 1));
  for (const key in value) if (isDeeperThan(value[key], depth - 1)) return true;
  return false;
}

export const isReview = (value: Value): boolean => textAt(value, 'kind') === 'AdmissionReview';

function optionalObject(request: JsonObject, field: string): JsonObject | undefined {
  const value = own(request, field);
  if (value === undefined || isObject(value)) return value;
  throw new InputError(`request.${field} must be an object, not ${quote(value)}`);
}

function optionalText(request: JsonObject, field: string): string {
  const value = own(request, field) ?? '';
  if (typeof value === 'string') return value;
  throw new InputError(`request.${field} must be a string, not ${quote(value)}`);
}

function kindIn(request: JsonObject, object: KubeObject): Required<KindRef> {
  const stated = optionalObject(request, 'kind');
  const kind = textAt(stated, 'kind');
  if (kind) return { group: textAt(stated, 'group') ?? '', version: textAt(stated, 'version') ?? '', kind };
  if (!textAt(object, 'kind'))
    throw new InputError('the review names no kind: set request.kind or request.object.kind');
  return kindOf(object);
}

function resourceIn(request: JsonObject): AdmissionRequest['resource'] {
  const stated = optionalObject(request, 'resource');
  const plural = textAt(stated, 'resource');
  if (!plural) return undefined;
  return { group: textAt(stated, 'group') ?? '', version: textAt(stated, 'version') ?? '', plural };
}

/** Checks the `request` of a review. It needs only `operation` and an object. */
export function parseRequest(request: Value): AdmissionRequest {
  if (!isObject(request)) throw new InputError('an AdmissionReview needs a "request" object');
  const operation = OPERATIONS.find((known) => known === own(request, 'operation'));
  if (!operation) throw new InputError(`request.operation must be one of ${OPERATIONS.join(', ')}`);

  const newObject = optionalObject(request, 'object');
  const oldObject = optionalObject(request, 'oldObject');
  const object = operation === 'DELETE' ? (oldObject ?? newObject) : newObject;
  if (!object) throw new InputError(`request.${operation === 'DELETE' ? 'oldObject' : 'object'} is missing`);

  const kind = kindIn(request, object);
  // The API server sends a Namespace's own name as its namespace.
  const isNamespace = kind.kind === 'Namespace' && kind.group === '';
  const namespace = isNamespace ? '' : optionalText(request, 'namespace') || namespaceOf(object);
  const name = optionalText(request, 'name') || nameOf(object);
  const userInfo = optionalObject(request, 'userInfo');
  return {
    uid: optionalText(request, 'uid'),
    operation,
    kind,
    resource: resourceIn(request),
    subresource: optionalText(request, 'subResource'),
    namespace,
    name,
    username: textAt(userInfo, 'username') ?? '',
    groups: listAt(userInfo, 'groups').filter((group) => typeof group === 'string'),
    dryRun: own(request, 'dryRun') === true,
    object,
    oldObject: operation === 'DELETE' ? object : oldObject,
    raw: own(request, 'kind')
      ? request
      : { ...(namespace && { namespace }), name, ...request, kind: { ...kind } },
  };
}
