import { hasStatus } from './api-error.js';

/** The API server passes on etcd's refusal of an object, or that of its client for etcd, as an internal error. */
export const isTooLarge = (error: unknown): boolean =>
  hasStatus(error, 413) || (hasStatus(error, 500) && /too large|larger than max/.test(error.message));
