import type { Verdict } from '../../engine/verdict.js';
import { BINDING, POD, sameKind, type KindCatalog } from '../../k8s/kinds.js';
import { nameOf, uidOf } from '../../k8s/kube-object.js';
import { controllerOf, isFromController } from '../../k8s/owners.js';
import type { AdmissionRequest } from '../../k8s/review.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { sleep } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import { WorkQueue, type Runtime } from '../../util/work-queue.js';
import { lineOf } from '../../webhook/remarks.js';
import { remarksOnRefusal, remarksToWarnOf } from '../../webhook/response.js';
import { Backlog, type Occurrence } from './backlog.js';
import {
  EVENT_PACE,
  LONGEST_EVENT_MESSAGE,
  type EventRecorder,
  type EventResult,
  type InvolvedObject,
  type WarningEvent,
} from './event-recorder.js';
import { findWorkload, type Lead } from './workload-finder.js';

interface Unplaced extends Occurrence, Pick<WarningEvent, 'reason' | 'topic' | 'message'> {
  readonly lead: Lead;
}

interface WorkloadEventsParts extends Runtime {
  readonly client: KubeApi;
  readonly catalog: () => KindCatalog;
  readonly recorder: EventRecorder;
  readonly counted: (result: EventResult) => void;
}

/** A ReplicaSet can be orphaned or adopted, so what was found of its owner is kept only so long. */
const KNOWN = { most: 4096, forMs: 300_000 };

/** The longest that a pod's name and a uid can be. */
const LONGEST = { name: 253, uid: 36 };

/** The API server checks neither before admission, and both are kept here. */
const couldBePod = ({ name, uid }: Lead): boolean => name.length <= LONGEST.name && uid.length <= LONGEST.uid;

/** Undefined unless the answer went to a built-in controller or a scheduler. Anyone else has seen it. */
function leadOf({ kind, subresource, namespace, object, raw }: AdmissionRequest): Lead | undefined {
  if (sameKind(kind, BINDING)) {
    const lead = { kind: POD, namespace, name: nameOf(object), uid: uidOf(object) };
    return couldBePod(lead) ? lead : undefined;
  }
  const owner = sameKind(kind, POD) && subresource === '' ? controllerOf(object) : undefined;
  return owner && isFromController(raw, owner)
    ? { kind: owner.workload, namespace, name: owner.name, uid: owner.uid }
    : undefined;
}

/** An outage is no news about the workload, and no time to give the API server more to do. */
const isOnlyOutage = ({ violations, errors }: Verdict): boolean =>
  !violations.some(({ action }) => action === 'Deny') &&
  errors.every(
    ({ reason, isLasting, failsClosed }) => !failsClosed || (reason === 'unavailable' && !isLasting),
  );

/** Tells a workload, by Events, of the warnings and denials that only its controller heard. Every replica does so. */
export class WorkloadEvents {
  private readonly backlog = new Backlog<Unplaced>();
  /** By the lead's namespace and uid, the oldest first. */
  private readonly known = new Map<string, { readonly workload?: InvolvedObject; readonly until: number }>();
  private readonly stopped = new AbortController();
  private readonly queue: WorkQueue;

  constructor(private readonly parts: WorkloadEventsParts) {
    this.queue = new WorkQueue('find the workloads of pods', () => this.drain(), parts);
  }

  /** Only takes note: nothing is read or written here. */
  readonly decided = (request: AdmissionRequest, verdict: Verdict): void => {
    if (request.dryRun || verdict.violations.length + verdict.errors.length === 0) return;
    const lead = leadOf(request);
    if (!lead || (!verdict.allowed && isOnlyOutage(verdict))) return;
    const [reason, fate, remarks] = verdict.allowed
      ? ['PolicyWarning', 'got a warning', remarksToWarnOf(verdict)]
      : ['PolicyDenied', 'was denied', remarksOnRefusal(verdict, 'short')];
    const what = sameKind(lead.kind, POD)
      ? 'The binding of a pod to a node'
      : request.operation === 'CREATE'
        ? 'A new pod'
        : `The ${request.operation.toLowerCase()} of a pod`;
    const start = `${what} ${fate}: `;
    for (const remark of remarks) {
      const message = start + lineOf(remark, LONGEST_EVENT_MESSAGE - start.length);
      const key = `${lead.uid} ${reason} ${remark.id}`;
      const unplaced = { lead, namespace: lead.namespace, key, count: 1, reason, topic: remark.id, message };
      if (this.placeIfKnown(unplaced)) continue;
      if (this.backlog.add(unplaced)) this.queue.trigger();
      else this.parts.counted('dropped');
    }
  };

  stop(): void {
    this.queue.stop();
    this.stopped.abort();
  }

  private placeIfKnown({ lead, reason, topic, message, count }: Unplaced): boolean {
    const known = this.known.get(`${lead.namespace} ${lead.uid}`);
    if (!known || known.until < this.parts.clock.monotonic()) return false;
    if (known.workload) this.parts.recorder.record({ about: known.workload, reason, topic, message, count });
    return true;
  }

  private async drain(): Promise<void> {
    const { client, catalog, clock, logger, counted } = this.parts;
    const { signal } = this.stopped;
    for (let next = this.backlog.take(); next && !signal.aborted; next = this.backlog.take()) {
      if (this.placeIfKnown(next)) continue;
      try {
        this.remember(next.lead, await findWorkload(next.lead, client, catalog(), signal));
        this.placeIfKnown(next);
      } catch (error) {
        counted('dropped');
        logger.debug({ namespace: next.namespace, error: messageOf(error) }, "can't find a pod's workload");
      }
      await sleep(clock, EVENT_PACE.betweenWritesMs, signal);
    }
  }

  private remember({ namespace, uid }: Lead, workload: InvolvedObject | undefined): void {
    const key = `${namespace} ${uid}`;
    this.known.delete(key);
    this.known.set(key, { workload, until: this.parts.clock.monotonic() + KNOWN.forMs });
    const [oldest] = this.known.keys();
    if (oldest !== undefined && this.known.size > KNOWN.most) this.known.delete(oldest);
  }
}
