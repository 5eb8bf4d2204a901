import { hash } from 'node:crypto';
import { isVersion, parseVersion, type ResourceVersion } from '../k8s/resource-version.js';

/** Something that a write will count for: an amount in a group, or an owner's place on a key. */
export interface Claim {
  /** Identifies what is counted, and nothing else about the rule, so that a claim outlives a change of `max`. */
  readonly counter: string;
  readonly slot: string;
  readonly value: string;
}

/** One attempt to store an object. */
export interface Write {
  /** As `groupKind` gives it. */
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  /** The resourceVersion that it replaces; 0 for a CREATE. */
  readonly after: ResourceVersion;
  /** The version of the Namespace that its claims were computed from; 0 if they don't depend on it. */
  readonly namespaceVersion: ResourceVersion;
}

/** An admitted write that the watches may not show yet. Its claims' slots are digests. */
export interface Hold extends Write {
  readonly id: string;
  readonly claims: readonly Claim[];
  /** All of the above, as the ledger stores it. */
  readonly line: string;
}

/** 96 bits in 16 characters: keys may be long, or private. */
export const digest = (text: string): string => hash('sha256', text, 'base64url').slice(0, 16);

const escape = (text: string): string =>
  text.replace(/[%\s,]/g, (character) => `%${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
const unescape = (text: string): string =>
  text.replace(/%([\da-f]{4})/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));

export function makeHold(id: string, write: Write, plainClaims: readonly Claim[]): Hold {
  // Rules that count the same thing, against different maximums, make the same claims.
  const distinct = new Map(plainClaims.map((claim) => [`${claim.counter} ${claim.slot}`, claim]));
  const claims = Array.from(distinct.values(), (claim) => ({ ...claim, slot: digest(claim.slot) }));
  const fields = [id, write.kind, write.namespace, write.name, write.uid].map(escape);
  const packed = claims.map(({ counter, slot, value }) => [counter, slot, value].map(escape).join(','));
  return {
    ...write,
    id,
    claims,
    line: [...fields, write.after, write.namespaceVersion, ...packed].join(' '),
  };
}

/** Undefined for a line that no replica wrote. */
export function parseHold(line: string): Hold | undefined {
  const fields = line.split(' ');
  const [id = '', kind = '', namespace = '', name = '', uid = ''] = fields.slice(0, 5).map(unescape);
  if (!isVersion(fields[5] ?? '') || !isVersion(fields[6] ?? '')) return undefined;
  const after = parseVersion(fields[5]);
  const namespaceVersion = parseVersion(fields[6]);
  const claims = fields.slice(7).map((packed) => {
    const [counter = '', slot = '', value = ''] = packed.split(',').map(unescape);
    return { counter, slot, value };
  });
  return { id, kind, namespace, name, uid, after, namespaceVersion, claims, line };
}
