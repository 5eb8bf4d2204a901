import type { Kind } from './values.js';

/** Types whose name in CEL is not that of their kind here. */
const QUALIFIED: Partial<Record<Kind, string>> = {
  optional: 'optional_type',
  timestamp: 'google.protobuf.Timestamp',
  duration: 'google.protobuf.Duration',
  ip: 'net.IP',
  cidr: 'net.CIDR',
  quantity: 'kubernetes.Quantity',
  url: 'kubernetes.URL',
  semver: 'kubernetes.Semver',
  format: 'kubernetes.NamedFormat',
  authorizer: 'kubernetes.authorization.Authorizer',
  pathCheck: 'kubernetes.authorization.PathCheck',
  groupCheck: 'kubernetes.authorization.GroupCheck',
  resourceCheck: 'kubernetes.authorization.ResourceCheck',
  decision: 'kubernetes.authorization.Decision',
};

export const typeNameOf = (kind: Kind): string => QUALIFIED[kind] ?? kind;

/** Those that an expression can write. Kubernetes declares no names for its own. */
export const TYPE_NAMES: ReadonlySet<string> = new Set([
  ...'bool bytes double int list map null_type string type uint'.split(' '),
  ...Object.values(QUALIFIED).filter((name) => !name.startsWith('kubernetes.')),
]);
