/**
 * A resourceVersion, which orders the writes to one kind. Kubernetes allows any length, and GKE's have 19 digits,
 * of which a JavaScript number would keep 16.
 */
export type ResourceVersion = bigint;

/** Before every write: the version of what has never been stored. */
export const NO_VERSION: ResourceVersion = 0n;

export const isVersion = (text: string): boolean => /^\d+$/.test(text);

export const parseVersion = (text = ''): ResourceVersion => (isVersion(text) ? BigInt(text) : NO_VERSION);

export const laterOf = (left: ResourceVersion, right: ResourceVersion): ResourceVersion =>
  left > right ? left : right;
