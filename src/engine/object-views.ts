import { Subject } from '../expression/scope.js';
import { BINDING, POD, replicasFieldOf, type ApiResource, type KindRef } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { BINDING_FIELDS } from '../k8s/metadata-writes.js';
import type { Operation } from '../k8s/review.js';
import type { Workload } from '../k8s/workloads.js';
import type { RequestAttributes } from '../policy/capabilities.js';
import type { FieldPath, UnavailableError } from '../util/errors.js';
import { dig, objectAt, textAt, withValueAt } from '../util/json.js';

/** An object as a rule is to see it. */
export interface ObjectView {
  readonly kind: KindRef;
  readonly operation: RequestAttributes['operation'];
  readonly subject: Subject;
  /** For a request to a subresource: the resource that has it. */
  readonly resource?: ApiResource;
  /** The request is not the one that made the object, and says nothing of who did. */
  readonly isStored?: boolean;
  /** For the pod that a template would make: where the template is, and the object that has it. */
  readonly workload?: Workload;
  readonly owner?: ObjectView;
  /** Whether something in that pod is not from the template, nor from a mutation. */
  readonly isFilledIn?: (place: FieldPath) => boolean;
  /** A changed template may keep no old violation: its new pods would be denied after the old ones were gone. */
  readonly isNewTemplate?: boolean;
  /** Why a mutation that may apply to the pod is missing from it. */
  readonly outage?: UnavailableError;
}

export function derived(
  { subject }: ObjectView,
  object: KubeObject,
  oldObject?: KubeObject,
  request = subject.request,
): Subject {
  const { namespace, isNamespaceAssumed, env } = subject;
  return new Subject({ object, oldObject, request, namespace, isNamespaceAssumed }, env);
}

/** A Scale, as its workload with the new count. `kind` is as the rule names it, which is how it is kept offline. */
export function scaleView(direct: ObjectView, kind: KindRef): ObjectView | undefined {
  const workload = direct.subject.parent(kind);
  if (!workload) return undefined;
  // A Scale to zero leaves the field out.
  const scaledBy = (scale: KubeObject): KubeObject =>
    withValueAt(
      workload,
      replicasFieldOf(direct.resource),
      dig(scale, 'spec', 'replicas') ?? 0,
    ) as KubeObject;
  const { object, oldObject } = direct.subject;
  return {
    ...direct,
    subject: derived(direct, scaledBy(object), oldObject ? scaledBy(oldObject) : workload),
  };
}

export const isBinding = ({ subject }: ObjectView): boolean =>
  subject.parentKind !== undefined && textAt(subject.object, 'kind') === BINDING.kind;

export const nodeOfBinding = ({ subject }: ObjectView): string =>
  textAt(subject.object, 'target', 'name') ?? '';

function boundBy(direct: ObjectView, pod: KubeObject): KubeObject {
  return BINDING_FIELDS.reduce(
    (bound, field) => {
      const added = objectAt(direct.subject.object, 'metadata', field);
      if (Object.keys(added).length === 0) return bound;
      return withValueAt(bound, ['metadata', field], { ...objectAt(bound, 'metadata', field), ...added });
    },
    withValueAt(pod, ['spec', 'nodeName'], nodeOfBinding(direct)),
  ) as KubeObject;
}

/** A Binding, as its pod being created on that node. */
export function bindingView(direct: ObjectView): ObjectView | undefined {
  const pod = direct.subject.parent(POD);
  return (
    pod && { kind: POD, operation: 'CREATE', subject: derived(direct, boundBy(direct, pod)), isStored: true }
  );
}

/** What a rule on Bindings counts: the pod as it will be. It keeps the Binding's `target`, which the rule may read. */
export function countedBindingView(direct: ObjectView): ObjectView {
  const { object: binding } = direct.subject;
  const pod = direct.subject.findParent(POD) ?? { ...binding, kind: POD.kind };
  const object = { ...boundBy(direct, pod), target: binding.target };
  return { kind: POD, operation: 'CREATE', subject: derived(direct, object), isStored: true };
}

/** So that a rule which asks for `request.operation` takes the request for what it stands for. */
function asPodRequest(
  direct: ObjectView,
  operation: Operation,
  object: KubeObject,
  oldObject: KubeObject,
): ObjectView {
  const request = {
    ...direct.subject.request,
    operation,
    object: operation === 'DELETE' ? null : object,
    oldObject,
  };
  return { kind: POD, operation, subject: derived(direct, object, oldObject, request) };
}

/** A Binding, as the UPDATE that gives its pod a node, labels and annotations. */
export function boundView(direct: ObjectView): ObjectView | undefined {
  const pod = direct.subject.parent(POD);
  return pod && asPodRequest(direct, 'UPDATE', boundBy(direct, pod), pod);
}

/** An Eviction, as the DELETE of its pod. */
export function evictionView(direct: ObjectView): ObjectView | undefined {
  const pod = direct.subject.parent(POD);
  return pod && asPodRequest(direct, 'DELETE', pod, pod);
}
