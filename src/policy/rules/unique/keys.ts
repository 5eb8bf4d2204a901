import { canonical, type Json } from '../../../util/json.js';
import { toText } from '../../../util/text.js';

/** How a key is filed, and where keys that collide with it are. */
export interface KeySlots {
  /** Equal for keys that are the same key. */
  readonly identity: string;
  readonly occupies: readonly string[];
  readonly collidesWith: readonly string[];
}

function exact(key: Json): KeySlots {
  const identity = canonical(key);
  return { identity, occupies: [identity], collidesWith: [identity] };
}

/** A host is also filed under its parent domain, so that a wildcard finds the hosts it would cover in one read. */
function hostname(key: Json): KeySlots | undefined {
  const host = toText(key).toLowerCase().replace(/\.$/, '');
  if (host === '') return undefined;
  const identity = `=${host}`;
  const dot = host.indexOf('.');
  if (dot < 0) return { identity, occupies: [identity], collidesWith: [identity] };

  const parent = host.slice(dot);
  const wildcard = `=*${parent}`;
  const children = `<${parent}`;
  return identity === wildcard
    ? { identity, occupies: [wildcard], collidesWith: [wildcard, children] }
    : { identity, occupies: [identity, children], collidesWith: [identity, wildcard] };
}

export const COMPARISONS = { Exact: exact, Hostname: hostname };
