import type { JsonObject } from '../../util/json.js';

export const IMAGE_FIELDS = ['reference', 'registry', 'repository', 'tag', 'digest'];

const DOCKER_HUB = 'docker.io';
const DOCKER_HUB_HOSTS = /^((index|registry-1)\.)?docker\.io\.?(:443)?$/;
/** A repository is in lower case and has no colon, so a first part that is otherwise names a host. */
const IS_HOST = /[.:A-Z]|^localhost$/;

/**
 * An image's reference in its parts, with what a container runtime takes for granted filled in. The API server stores
 * any text there, so this refuses none.
 */
export function parseImage(text: string): JsonObject {
  const at = text.indexOf('@');
  const [tagged, digest] = at < 0 ? [text] : [text.slice(0, at), text.slice(at + 1)];
  const colon = tagged.lastIndexOf(':');
  const hasTag = colon > tagged.lastIndexOf('/');
  const name = hasTag ? tagged.slice(0, colon) : tagged;
  const tag = hasTag ? tagged.slice(colon + 1) : digest === undefined ? 'latest' : undefined;

  const slash = name.indexOf('/');
  const hasHost = slash >= 0 && IS_HOST.test(name.slice(0, slash));
  const host = hasHost ? name.slice(0, slash).toLowerCase() : DOCKER_HUB;
  const registry = DOCKER_HUB_HOSTS.test(host) ? DOCKER_HUB : host;
  const path = hasHost ? name.slice(slash + 1) : name;
  const repository = registry === DOCKER_HUB && !path.includes('/') ? `library/${path}` : path;
  return {
    reference: `${registry}/${repository}${tag === undefined ? '' : `:${tag}`}${at < 0 ? '' : text.slice(at)}`,
    registry,
    repository,
    ...(tag !== undefined && { tag }),
    ...(digest !== undefined && { digest }),
  };
}
