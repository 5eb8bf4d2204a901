import { asUsualPlural, sameKind, type KindRef } from '../k8s/kinds.js';
import type { Route } from '../policy/policy.js';
import { isInWildcard } from '../policy/requests/routes.js';

// Offline there may be no CRD to explain a plural, so a rule's `widgets.example.com` must stand for `Widget`.

/** Whether objects of a kind and version are among those that a route or a source names. */
export const isNamedKind = (named: Route['kind'], kind: Required<KindRef>): boolean =>
  named === '*'
    ? isInWildcard(kind)
    : sameKind(named, kindAsNamed(named, kind)) && (named.version ?? kind.version) === kind.version;

/** The name under which a rule that names `named` keeps objects of this kind in its indexes. */
export const kindAsNamed = (named: Route['kind'], kind: KindRef): KindRef =>
  named !== '*' && named.kind !== kind.kind && sameKind(named, asUsualPlural(kind)) ? named : kind;
