import { apiVersionOf, type ApiResource } from '../../k8s/kinds.js';
import { ApiError } from './api-error.js';

// What the API server forbids in any name, and what no URL can carry: control characters and lone surrogates.
const IMPOSSIBLE_NAME = /^\.{0,2}$|[/%\p{Cc}\p{Cs}]/u;
const LONGEST_NAME = 2048;

const isPossibleName = (name: string): boolean => name.length <= LONGEST_NAME && !IMPOSSIBLE_NAME.test(name);

/** Whether an object could exist under this name. Names come from users' objects, so they can be anything. */
export const isAddressable = (resource: ApiResource, namespace: string, name: string): boolean =>
  isPossibleName(name) && (!resource.namespaced || isPossibleName(namespace));

function segment(name: string): string {
  if (isPossibleName(name)) return encodeURIComponent(name);
  throw new ApiError(`${JSON.stringify(name.slice(0, 100))} can't be a name`, 400, 'BadRequest');
}

export const groupVersionPath = (at: { group: string; version: string }): string =>
  `/${at.group ? 'apis' : 'api'}/${apiVersionOf(at)}`;

/** An empty namespace means all of them. A cluster-scoped kind ignores it. */
export function collectionPath(resource: ApiResource, namespace = ''): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${groupVersionPath(resource)}${scope}/${resource.plural}`;
}

export function objectPath(resource: ApiResource, namespace: string, name: string, subresource = ''): string {
  if (resource.namespaced && !namespace) {
    throw new ApiError(`a ${resource.kind} needs a namespace`, 400, 'BadRequest');
  }
  const path = `${collectionPath(resource, namespace)}/${segment(name)}`;
  return subresource ? `${path}/${segment(subresource)}` : path;
}
