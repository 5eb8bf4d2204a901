import type { Context } from '../../../expression/context.js';
import { EACH } from '../../../k8s/field-set.js';
import type { KubeObject } from '../../../k8s/kube-object.js';
import { POD_PHASES } from '../../../k8s/workloads.js';
import { dig, type Json, listAt, textAt } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';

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
const CRASH_LOOPING = 'CrashLooping';
const STATUS_LISTS = ['containerStatuses', 'initContainerStatuses'];
const RESTART_FIELDS = [['ready'], ['restartCount'], ['state', 'terminated', 'exitCode']];

/**
 * The kubelet says CrashLoopBackOff only between restarts, so a count of that flickers. A container that has run to
 * its end is not ready either, and is no crash unless it is started again.
 */
function isCrashLooping(status: Json, isAlwaysRestarted: boolean): boolean {
  if (textAt(status, 'state', 'waiting', 'reason') === 'CrashLoopBackOff') return true;
  const isDone = !isAlwaysRestarted && dig(status, 'state', 'terminated', 'exitCode') === 0;
  return Number(dig(status, 'restartCount')) > 0 && dig(status, 'ready') !== true && !isDone;
}

/** Whether a pod counts: it is in one of `states`, or without those, it has not finished. */
export function compilePodStates(
  states: readonly string[] | undefined,
  context: Context,
): (pod: KubeObject) => boolean {
  const known = [...POD_PHASES, CRASH_LOOPING, ...WAITING_REASONS];
  states?.forEach((state, index) => {
    if (known.includes(state)) return;
    context
      .at(index)
      .warn(`no pod is known to have the phase or waiting reason "${state}"${suggestion(state, known)}`);
  });

  const reasons = (states ?? []).filter((state) => !POD_PHASES.includes(state));
  const lists = reasons.length > 0 ? STATUS_LISTS : [];
  context.record({ root: 'object', steps: ['status', 'phase'] });
  for (const list of lists)
    context.record({ root: 'object', steps: ['status', list, EACH, 'state', 'waiting', 'reason'] });
  const countsCrashes = reasons.includes(CRASH_LOOPING);
  if (countsCrashes) {
    context.record({ root: 'object', steps: ['spec', 'restartPolicy'] });
    for (const list of lists)
      for (const steps of RESTART_FIELDS)
        context.record({ root: 'object', steps: ['status', list, EACH, ...steps] });
  }

  return (pod) => {
    const phase = textAt(pod, 'status', 'phase') ?? 'Pending';
    if (states?.includes(phase)) return true;
    if (phase === 'Succeeded' || phase === 'Failed') return false;
    const restartsAlways = (textAt(pod, 'spec', 'restartPolicy') ?? 'Always') === 'Always';
    const isWaiting = (list: string): boolean =>
      listAt(pod, 'status', list).some(
        (status) =>
          reasons.includes(textAt(status, 'state', 'waiting', 'reason') ?? '') ||
          (countsCrashes && isCrashLooping(status, restartsAlways && list === 'containerStatuses')),
      );
    return !states || lists.some(isWaiting);
  };
}
