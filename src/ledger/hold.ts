import { hash } from 'node:crypto';
import { isVersion, parseVersion, type ResourceVersion } from '../k8s/resource-version.js';

/** A claim as the ledger stores it. `value` is an amount or an owner. */
export interface StoredClaim {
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

/**
 * What a watch must show for a hold to be no longer needed. Each way is one member here and one entry in the tracker's
 * table.
 */
export interface Confirmation {
  readonly by: 'newerVersion' | 'nodeName';
}

/** A version of the object that is later than the one that the write replaces. */
export const NEWER_VERSION: Confirmation = { by: 'newerVersion' };

/** A version of the pod that is bound. Any other could be an edit that was stored ahead of the Binding. */
export const NODE_NAME: Confirmation = { by: 'nodeName' };

/**
 * Format 1 has no field for the confirmation, so a Binding is stored as replacing a version that nothing follows.
 * A release that doesn't know this keeps the hold until it expires, and so still counts the pod.
 */
const UNTIL_BOUND: ResourceVersion = 10n ** 20n - 1n;

/** An admitted write that the watches may not show yet. Its claims' slots are digests. */
export interface Hold extends Write {
  readonly id: string;
  readonly claims: readonly StoredClaim[];
  readonly confirmation: Confirmation;
  /** All of the above, as the ledger stores it. */
  readonly line: string;
}

/** Ten times a pod's, or some fifty keys. */
export const isLarge = ({ line }: Hold): boolean => line.length > 2048;

/** 96 bits in 16 characters: keys may be long, or private. */
export const digest = (text: string): string => hash('sha256', text, 'base64url').slice(0, 16);

const escape = (text: string): string =>
  text.replace(/[%\s,]/g, (character) => `%${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
const unescape = (text: string): string =>
  text.replace(/%([\da-f]{4})/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));

export function makeHold(
  id: string,
  write: Write,
  plainClaims: readonly StoredClaim[],
  confirmation = NEWER_VERSION,
): Hold {
  const { kind, namespace, name, uid, namespaceVersion } = write;
  const after = confirmation.by === 'nodeName' ? UNTIL_BOUND : write.after;
  // Rules that count the same thing, against different maximums, make the same claims.
  const distinct = new Map(plainClaims.map((claim) => [`${claim.counter} ${claim.slot}`, claim]));
  const claims = Array.from(distinct.values(), ({ counter, slot, value }) => ({
    counter,
    slot: digest(slot),
    value,
  }));
  const fields = [id, kind, namespace, name, uid].map(escape);
  const packed = claims.map(({ counter, slot, value }) => `${escape(counter)},${slot},${escape(value)}`);
  const line = [...fields, after, namespaceVersion, ...packed].join(' ');
  return { id, kind, namespace, name, uid, after, namespaceVersion, claims, confirmation, line };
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
  return {
    id,
    kind,
    namespace,
    name,
    uid,
    after,
    namespaceVersion,
    claims,
    confirmation: after === UNTIL_BOUND ? NODE_NAME : NEWER_VERSION,
    line,
  };
}
