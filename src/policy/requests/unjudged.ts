import type { Context } from '../../expression/context.js';
import { fieldsOf, readsAny, type RecordedRead } from '../../expression/reads.js';
import { isBuiltin } from '../../k8s/builtins.js';
import { reaches } from '../../k8s/field-set.js';
import { BINDING, kindName, sameKind, type KindRef } from '../../k8s/kinds.js';
import type { Operation } from '../../k8s/review.js';
import type { KindBindings } from '../kind-bindings.js';
import type { Route } from '../policy.js';
import { mayBePod, type RequestMatch } from './requests.js';

/** Whether a rule would say the same of any edit by the same user at the same time. */
export function isAboutRequester(reads: readonly RecordedRead[], needsRequester: boolean): boolean {
  if (readsAny(reads, 'oldObject') || reaches(fieldsOf(reads, 'object'), ['spec'])) return false;
  const readsOutsideMatch = reads.filter(({ place }) => !place.includes('match'));
  return (
    reaches(fieldsOf(reads, 'request'), ['userInfo']) ||
    ((needsRequester || readsAny(reads, 'now')) && !readsAny(readsOutsideMatch, 'object'))
  );
}

const CONFIGURATION = /^(Validating|Mutating)(WebhookConfiguration|AdmissionPolicy|AdmissionPolicyBinding)$/;

function whyNeverSent(kind: KindRef, bindings: KindBindings): string | undefined {
  const name = kind.kind;
  if (kind.group === 'admissionregistration.k8s.io' && CONFIGURATION.test(kind.kind))
    return `Kubernetes sends no webhook a ${name}, so no request is judged; guard it with RBAC, and set runAt: [Background] to audit it`;
  if (kind.group === 'authentication.k8s.io' || kind.group === 'authorization.k8s.io')
    return kind.kind.endsWith('Review')
      ? `from 1.37 on, Kubernetes sends no webhook a ${name}; guard it with RBAC`
      : undefined;
  const isWritten = bindings
    .resourceOf(kind)
    ?.verbs.some((verb) => ['create', 'update', 'delete'].includes(verb));
  return isWritten === false
    ? `${name} can only be read, so no request is judged; remove it from kinds`
    : undefined;
}

/** A rule, as far as it bears on what gets past it. */
interface Reach {
  readonly match: RequestMatch;
  readonly routes: readonly Route[];
  readonly reads: readonly RecordedRead[];
  readonly bindings: KindBindings;
}

const namedKinds = ({ match, routes }: Reach): readonly KindRef[] =>
  match.kinds === '*' || routes.length === 0 ? [] : match.kinds;

const kindsJudged = ({ routes }: Reach, subresource: string, operation: Operation): Route['kind'][] =>
  routes
    .filter(
      (route) =>
        route.isJudged &&
        route.webhook === 'validate' &&
        route.subresource === subresource &&
        route.operation === operation,
    )
    .map(({ kind }) => kind);

function* byKind(reach: Reach): Iterable<string> {
  for (const kind of namedKinds(reach)) {
    const why = whyNeverSent(kind, reach.bindings);
    if (why) yield why;
    const versions = kind.version || isBuiltin(kind) ? [] : reach.bindings.versionsOf(kind);
    if (versions.length > 1 && reach.routes.some(({ isVersionless }) => !isVersionless))
      yield `${kind.kind} is served at ${versions.join(' and ')}, and the rule reads whichever is preferred; should the CRD drop that, requests pass unjudged for a moment. Name the stored version in kinds, as in ${kindName({ ...kind, version: versions[0] })}`;
  }
}

function* byEviction(reach: Reach): Iterable<string> {
  if (reach.match.followEviction !== undefined || kindsJudged(reach, 'eviction', 'CREATE').length > 0) return;
  if (kindsJudged(reach, '', 'DELETE').some(mayBePod))
    yield 'an eviction, as by kubectl drain, removes a pod without a DELETE; set match.followEviction to true to judge it as one, or to false to let it pass';
}

function* byScale(reach: Reach): Iterable<string> {
  const { match, reads, bindings } = reach;
  if (match.followScale !== undefined || kindsJudged(reach, 'scale', 'UPDATE').length > 0) return;
  const updated = kindsJudged(reach, '', 'UPDATE');
  const readsReplicas = fieldsOf(reads, 'object').named.get('spec')?.named.has('replicas') === true;
  if (updated.includes('*') && (readsReplicas || match.isAboutRequester))
    yield 'kubectl scale is not judged under "*"; name the kinds and set match.followScale to true, or set it to false to let it pass';
  const scaled = updated
    .filter((kind) => kind !== '*')
    .filter((kind) => bindings.resourceOf(kind)?.subresources.includes('scale'));
  if (match.isAboutRequester && scaled.length > 0)
    yield `kubectl scale and autoscalers change a ${scaled.map(({ kind }) => kind).join(' or ')} through its scale subresource, which this rule doesn't see; set match.followScale to true to judge that too, or to false to let it pass`;
}

function* byNodeName(reach: Reach): Iterable<string> {
  const counts = reach.routes.some(({ capability }) => capability.type === 'reserve');
  if (
    counts &&
    namedKinds(reach).some((kind) => sameKind(kind, BINDING)) &&
    !kindsJudged(reach, '', 'CREATE').some(mayBePod)
  )
    yield 'a pod that is created with spec.nodeName needs no Binding; add Pod to match.kinds to judge it too';
}

/** Says which requests make the change that a rule is about without reaching it, and what to do about each. */
export function warnOfUnjudged(reach: Reach, context: Context): void {
  for (const find of [byKind, byEviction, byScale, byNodeName])
    for (const warning of find(reach)) context.warn(warning);
}
