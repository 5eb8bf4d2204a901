import { Subject } from '../expression/scope.js';
import { ALL_FIELDS } from '../k8s/field-set.js';
import { groupKind, POD, type KindRef } from '../k8s/kinds.js';
import { nameOf, objectKey, type KubeObject } from '../k8s/kube-object.js';
import type { Workload } from '../k8s/workloads.js';
import type { RequestAttributes } from '../policy/capabilities.js';
import { EvaluationError, type FieldPath, type UnavailableError } from '../util/errors.js';
import { dig, textAt, withValueAt } from '../util/json.js';

/** An object as a rule is to see it. */
export interface ObjectView {
  readonly kind: KindRef;
  readonly operation: RequestAttributes['operation'];
  readonly subject: Subject;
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

export function derived({ subject }: ObjectView, object: KubeObject, oldObject?: KubeObject): Subject {
  return new Subject(
    {
      object,
      oldObject,
      request: subject.request,
      namespace: subject.namespace,
      isNamespaceAssumed: subject.isNamespaceAssumed,
    },
    subject.env,
  );
}

/** The whole object that a subresource belongs to, as the API server has it now. */
function parentOf({ subject }: ObjectView, kind: KindRef): KubeObject {
  const name = nameOf(subject.object) || (subject.name ?? '');
  const { view } = subject.env;
  const parent = view.find(
    { source: { kind, namespace: '' }, fields: ALL_FIELDS, live: true },
    subject.namespace,
    name,
  );
  if (parent) return parent;
  throw new EvaluationError(
    `${groupKind(kind)} ${objectKey(subject.namespace, name)} ${view.canFetch ? 'does not exist' : 'is not in the inventory'}`,
  );
}

/** A Scale, as its workload with the new count. `kind` is as the rule names it, which is how it is kept offline. */
export function scaleView(direct: ObjectView, kind: KindRef): ObjectView {
  const workload = parentOf(direct, kind);
  // A Scale to zero leaves the field out.
  const scaledBy = (scale: KubeObject): KubeObject =>
    withValueAt(workload, ['spec', 'replicas'], dig(scale, 'spec', 'replicas') ?? 0) as KubeObject;
  const { object, oldObject } = direct.subject;
  return {
    ...direct,
    subject: derived(direct, scaledBy(object), oldObject ? scaledBy(oldObject) : workload),
  };
}

export const nodeOfBinding = ({ subject }: ObjectView): string =>
  textAt(subject.object, 'target', 'name') ?? '';

/** A Binding, as its pod being created on that node. */
export function bindingView(direct: ObjectView): ObjectView {
  const pod = withValueAt(parentOf(direct, POD), ['spec', 'nodeName'], nodeOfBinding(direct)) as KubeObject;
  return { kind: POD, operation: 'CREATE', subject: derived(direct, pod) };
}
