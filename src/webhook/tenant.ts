import type { AdmissionRequest } from '../k8s/review.js';

/** Whose share a request is counted against: its namespace's, or for a cluster-scoped object its user's. */
export const tenantOf = ({ namespace, username }: Pick<AdmissionRequest, 'namespace' | 'username'>): string =>
  namespace || `user ${username}`;

const HEAD_BYTES = 4096;
// A quote inside a JSON string is escaped, so no value can pass for one of these fields.
const OBJECT = /"(?:object|oldObject)":/;
const NAMESPACE = /"namespace":"([^"]*)"/;
const USERNAME = /"username":"([^"]*)"/;

/** The same before a review is parsed. The API server writes both fields ahead of the object. */
export function tenantInHead(chunks: readonly Buffer[]): string {
  const [head = ''] = Buffer.concat(chunks, HEAD_BYTES).toString().split(OBJECT, 1);
  return tenantOf({ namespace: NAMESPACE.exec(head)?.[1] ?? '', username: USERNAME.exec(head)?.[1] ?? '' });
}
