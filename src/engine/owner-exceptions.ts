import { valueAtPlace } from '../expression/path-steps.js';
import { fieldsOf } from '../expression/reads.js';
import { Scope, Subject } from '../expression/scope.js';
import { EACH, fieldsAt, projectionOf, unionOfAll, type FieldSet } from '../k8s/field-set.js';
import { sameKind } from '../k8s/kinds.js';
import { uidOf, type KubeObject } from '../k8s/kube-object.js';
import { controllerOf, hasTemplateOf, isFromController, type ControllerRef } from '../k8s/owners.js';
import { podOf } from '../k8s/workloads.js';
import type { Finding } from '../policy/capabilities.js';
import type { Exception } from '../policy/exception.js';
import { EvaluationError } from '../util/errors.js';
import { deepEqual, dig, withValueAt } from '../util/json.js';
import type { RuleOutcome, RuleRun } from './applicability.js';

// An exception for a workload covers what the workload makes. An owner reference is its writer's text, so each step up
// needs more: the controller as the requester, or else contents that the owner's template has too.

type Fault = Pick<Finding, 'place'>;

const PROGRAMS = unionOfAll(
  ['containers', 'initContainers', 'ephemeralContainers'].flatMap((list) =>
    ['image', 'command', 'args'].map((field) => fieldsAt(['spec', list, EACH, field])),
  ),
);

/** Whether a pod runs what the template does, and has from it whatever the rule objects to. A forger gains nothing by that. */
function isAsInTemplate(
  pod: KubeObject,
  made: KubeObject,
  faults: readonly Fault[],
  { rule }: RuleRun,
): boolean {
  const placed = withValueAt(made, ['spec', 'nodeName'], dig(pod, 'spec', 'nodeName') ?? null);
  const agreeIn = (fields: FieldSet): boolean =>
    deepEqual(projectionOf(fields)(pod), projectionOf(fields)(placed));
  return (
    agreeIn(PROGRAMS) &&
    faults.every(({ place }) =>
      place?.length
        ? deepEqual(valueAtPlace(pod, place), valueAtPlace(placed, place))
        : agreeIn(fieldsOf(rule.reads, 'object')),
    )
  );
}

function ownerOf(
  { workload, name, uid }: ControllerRef,
  exception: Exception,
  { scope, attributes }: RuleRun,
): KubeObject | undefined {
  const { namespace } = scope.subject;
  const readable = attributes.operation === 'AUDIT' ? exception.auditedWorkloads : exception.workloads;
  const requirement = readable.find(
    ({ source }) => sameKind(source.kind, workload) && ['', namespace].includes(source.namespace),
  );
  const owner = requirement && scope.view.find(requirement, namespace, name);
  return owner && uidOf(owner) === uid ? owner : undefined;
}

function coversWorkload(
  exception: Exception,
  owner: KubeObject,
  { workload }: ControllerRef,
  { scope, attributes }: RuleRun,
): boolean {
  const ofOwner = new Scope(new Subject({ object: owner }, scope.subject.env));
  // To create or to update a workload is to create and update what it makes.
  const operations =
    attributes.operation === 'DELETE' ? (['DELETE'] as const) : (['CREATE', 'UPDATE'] as const);
  return operations.some((operation) =>
    exception.covers(ofOwner, { ...attributes, kind: workload, subresource: '', operation }),
  );
}

/** `faults` are what the rule has found, if it has run. */
export function whyOwnerExcepted(run: RuleRun, faults: readonly Fault[] = [{}]): RuleOutcome | undefined {
  const {
    subject: { object, request },
    operation,
    isStored,
  } = run.view.owner ?? run.view;
  const ref = run.exceptions.length > 0 ? controllerOf(object) : undefined;
  const hasRequester = operation !== 'AUDIT' && !isStored;
  if (!ref || (hasRequester && !isFromController(request, ref))) return undefined;

  const isMadeBy = (owner: KubeObject): boolean => {
    if (hasRequester) return true;
    if (ref.workload.through) return hasTemplateOf(object, owner);
    return isAsInTemplate(object, podOf(owner, ref.workload) ?? {}, faults, run);
  };
  const covering = run.exceptions.find((exception) => {
    const owner = run.attributes.now < exception.expiresAt ? ownerOf(ref, exception, run) : undefined;
    if (!owner || !isMadeBy(owner)) return false;
    if (coversWorkload(exception, owner, ref, run)) return true;
    const above = controllerOf(owner);
    const top = above && ownerOf(above, exception, run);
    return above && top && hasTemplateOf(owner, top) && coversWorkload(exception, top, above, run);
  });
  return covering && ['excepted', `GateException ${covering.name} covers the workload that made it`];
}

/** Owners are read from the API server, so they are asked about only once a rule has something to say, or has failed. */
export function unlessOwnerExcepted<Result>(
  run: RuleRun,
  work: () => Result,
  faultsIn: (result: Result) => readonly Fault[],
): { result?: Result; excepted?: RuleOutcome } {
  let result: Result;
  try {
    result = work();
  } catch (error) {
    const excepted = error instanceof EvaluationError ? whyOwnerExcepted(run) : undefined;
    if (excepted) return { excepted };
    throw error;
  }
  const faults = run.exceptions.length > 0 ? faultsIn(result) : [];
  const excepted = faults.length > 0 ? whyOwnerExcepted(run, faults) : undefined;
  return excepted ? { excepted } : { result };
}
