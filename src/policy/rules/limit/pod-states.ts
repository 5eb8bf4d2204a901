import type { Context } from '../../../expression/context.js';
import { EACH } from '../../../k8s/field-set.js';
import type { KubeObject } from '../../../k8s/kube-object.js';
import { listAt, textAt } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';

const PHASES = ['Pending', 'Running', 'Succeeded', 'Failed', 'Unknown'];
const WAITING_REASONS = [
  'CrashLoopBackOff',
  'ImagePullBackOff',
  'ErrImagePull',
  'ErrImageNeverPull',
  'InvalidImageName',
  'ImageInspectError',
  'RegistryUnavailable',
  'SignatureValidationFailed',
  'ContainerCreating',
  'PodInitializing',
  'ContainerStatusUnknown',
  'CreateContainerConfigError',
  'CreateContainerError',
  'RunContainerError',
  'PreCreateHookError',
  'PreStartHookError',
  'PostStartHookError',
];
const STATUS_LISTS = ['containerStatuses', 'initContainerStatuses'];

/** Whether a pod counts: it is in one of `states`, or without those, it has not finished. */
export function compilePodStates(
  states: readonly string[] | undefined,
  context: Context,
): (pod: KubeObject) => boolean {
  const known = [...PHASES, ...WAITING_REASONS];
  states?.forEach((state, index) => {
    if (known.includes(state)) return;
    context
      .at(index)
      .warn(`no pod is known to have the phase or waiting reason "${state}"${suggestion(state, known)}`);
  });

  const reasons = (states ?? []).filter((state) => !PHASES.includes(state));
  const lists = reasons.length > 0 ? STATUS_LISTS : [];
  context.record({ root: 'object', steps: ['status', 'phase'] });
  for (const list of lists)
    context.record({ root: 'object', steps: ['status', list, EACH, 'state', 'waiting', 'reason'] });

  return (pod) => {
    const phase = textAt(pod, 'status', 'phase') ?? 'Pending';
    if (states?.includes(phase)) return true;
    if (phase === 'Succeeded' || phase === 'Failed') return false;
    const isWaiting = (list: string): boolean =>
      listAt(pod, 'status', list).some((status) =>
        reasons.includes(textAt(status, 'state', 'waiting', 'reason') ?? ''),
      );
    return !states || lists.some(isWaiting);
  };
}
