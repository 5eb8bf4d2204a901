import { withDefaults } from '../engine/static-engine.js';
import {
  apiVersionOf,
  groupKind,
  kindOf,
  POD,
  type ApiResource,
  type KindCatalog,
  type KindRef,
} from '../k8s/kinds.js';
import { namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import { isReview, parseRequest, type AdmissionRequest, type Operation } from '../k8s/review.js';
import { asSubresourceOnly, SUBRESOURCE_BODIES } from '../k8s/subresource-bodies.js';
import { InputError } from '../util/errors.js';
import { isObject, own, textAt, withValueAt, type JsonObject, type Value } from '../util/json.js';
import { suggestion } from '../util/suggest.js';

/** What a manifest can't say of its request. In an AdmissionReview these override what it says. */
export interface RequestDetails {
  readonly operation?: Operation;
  readonly oldObject?: KubeObject;
  readonly subresource?: string;
  /** The kind that the subresource belongs to. */
  readonly parent?: KindRef;
  readonly userInfo?: JsonObject;
  /** For a namespaced object that names none. */
  readonly namespace?: string;
  /** Lets a Scale that doesn't say what it scales be judged as an object of its own. */
  readonly takesLoneScale?: boolean;
}

const subresourceTaking = (kind: KindRef): string | undefined => asSubresourceOnly(kind)?.subresource;

function usualOperation(subresource: string, hasOldObject: boolean): Operation {
  const body = SUBRESOURCE_BODIES.find((one) => one.subresource === subresource);
  if (body) return body.operation;
  if (subresource === 'token') return 'CREATE';
  return subresource === '' && !hasOldObject ? 'CREATE' : 'UPDATE';
}

export function parentNamed(name: string, catalog: KindCatalog): KindRef {
  const owners = catalog.preferred.filter(({ subresources }) => subresources.length > 0);
  const parent = owners.find((owner) => owner.kind === name || groupKind(owner) === name);
  if (parent) return parent;
  throw new InputError(
    `no kind "${name}" has subresources${suggestion(
      name,
      owners.map(({ kind }) => kind),
    )}`,
  );
}

function resourceOf(
  request: AdmissionRequest,
  catalog: KindCatalog,
  { parent, takesLoneScale }: RequestDetails,
): ApiResource | undefined {
  const { kind, resource, subresource } = request;
  if (parent) return catalog.find(parent);
  if (resource) return catalog.findByPlural(resource.group, resource.plural);
  if (subresourceTaking(kind) === 'scale') {
    if (takesLoneScale) return undefined;
    throw new InputError(
      'a Scale does not say what it scales; set request.resource in a review, or in a test name its kind as "parent"',
    );
  }
  const isForPod = subresource === 'binding' || subresourceTaking(kind) !== undefined;
  return catalog.find(isForPod ? POD : { group: kind.group, kind: kind.kind });
}

function statedRequest(given: KubeObject, details: RequestDetails): Value {
  const stated = isReview(given) ? own(given, 'request') : { object: given };
  if (!isObject(stated)) return stated;
  const subResource =
    details.subresource ??
    own(stated, 'subResource') ??
    subresourceTaking(kindOf(own(stated, 'object'))) ??
    '';
  const usual = typeof subResource === 'string' && !isReview(given);
  return {
    ...stated,
    operation:
      details.operation ??
      (usual ? usualOperation(subResource, details.oldObject !== undefined) : own(stated, 'operation')),
    subResource,
    oldObject: details.oldObject ?? own(stated, 'oldObject'),
    userInfo: details.userInfo ?? own(stated, 'userInfo') ?? { username: '', groups: [] },
  };
}

/** The request that the API server would send for a manifest, or for a review that says only the least. */
export function requestOf(
  given: KubeObject,
  catalog: KindCatalog,
  details: RequestDetails = {},
): AdmissionRequest {
  const stated = parseRequest(statedRequest(given, details));
  const { kind, operation, name } = stated;
  const resource = resourceOf(stated, catalog, details);
  const subresource =
    !resource && !stated.resource && subresourceTaking(kind) === 'scale' ? '' : stated.subresource;
  const usual = resource?.namespaced ? (details.namespace ?? 'default') : '';
  const namespace = resource?.namespaced === false ? '' : stated.namespace || usual;

  const completed = (object: KubeObject): KubeObject => {
    const typed = { apiVersion: apiVersionOf(kind), kind: kind.kind, ...object };
    const needsNamespace = namespace !== '' && !namespaceOf(typed) && operation !== 'CONNECT';
    const placed = needsNamespace ? withValueAt(typed, ['metadata', 'namespace'], namespace) : typed;
    return withDefaults(placed as KubeObject, catalog);
  };
  const version =
    textAt(stated.raw, 'resource', 'version') ?? (subresource ? resource?.version : kind.version);
  const request = parseRequest({
    dryRun: false,
    ...stated.raw,
    ...(resource && { resource: { group: resource.group, version, resource: resource.plural } }),
    name,
    namespace: namespace || undefined,
    subResource: subresource || undefined,
    object: operation === 'DELETE' ? undefined : completed(stated.object),
    oldObject: stated.oldObject && completed(stated.oldObject),
  });
  const isNamespaceAssumed = namespace !== '' && stated.namespace === '' && details.namespace === undefined;
  return {
    ...request,
    ...(isNamespaceAssumed && { isNamespaceAssumed }),
    ...(isReview(given) && { isAsSent: true }),
  };
}

export function withObject(
  request: AdmissionRequest,
  object: KubeObject,
  oldObject = request.oldObject,
): AdmissionRequest {
  if (object === request.object && oldObject === request.oldObject) return request;
  const objects = request.operation === 'DELETE' ? { oldObject: object } : { object, oldObject };
  return { ...request, ...parseRequest({ ...request.raw, ...objects }) };
}
