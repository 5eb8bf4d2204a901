import { randomBytes } from 'node:crypto';
import { API_GROUP } from '../../k8s/api-group.js';
import { nameOf, uidOf } from '../../k8s/kube-object.js';
import { formatTime } from '../../k8s/time.js';
import { hasStatus } from '../../kube/client/api-error.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { EVENTS } from '../../kube/resources.js';
import { messageOf } from '../../util/errors.js';
import { fingerprint } from '../../util/json.js';
import { sleep } from '../../util/clock.js';
import { truncate } from '../../util/text.js';
import { WorkQueue, type Runtime } from '../../util/work-queue.js';
import { Backlog, type Occurrence } from './backlog.js';

/** An Event's `involvedObject`. */
export interface InvolvedObject {
  readonly apiVersion: string;
  readonly kind: string;
  /** Absent for a cluster-scoped object. */
  readonly namespace?: string;
  readonly name: string;
  readonly uid: string;
}

export interface WarningEvent {
  readonly about: InvolvedObject;
  readonly reason: string;
  /** Those about one object with the same reason and topic are one Event, with a count and the latest message. */
  readonly topic: string;
  readonly message: string;
  readonly count?: number;
  /** It happens once, and whichever replica sees it first says so. */
  readonly isOnce?: boolean;
}

export type EventResult = 'ok' | 'forbidden' | 'error' | 'dropped';

interface Pending extends Occurrence, Omit<WarningEvent, 'count'> {
  readonly at: number;
  readonly failures: number;
}

interface Series {
  /** On the monotonic clock. */
  readonly triedAt: number;
  /** The Event that this process made for it. */
  readonly stored?: { readonly name: string; readonly uid: string; readonly count: number };
}

interface RecorderParts extends Runtime {
  readonly client: KubeApi;
  readonly replica: string;
  readonly counted: (result: EventResult) => void;
}

export const EVENT_PACE = { betweenWritesMs: 200, betweenUpdatesMs: 30_000 };
export const LONGEST_EVENT_MESSAGE = 1024;
const MOST_SERIES = 8192;
const MOST_TRIES = 3;
const LOOK_AGAIN_MS = 1000;
const BETWEEN_COMPLAINTS_MS = 600_000;

/** Kubernetes keeps the Events of cluster-scoped objects in `default`. */
const homeOf = ({ namespace = 'default' }: InvolvedObject): string => namespace;

/** Writes Events in the background, one at a time. What it can't write is counted and dropped, and harms nothing else. */
export class EventRecorder {
  private readonly backlog = new Backlog<Pending>();
  /** The one that was written longest ago comes first. */
  private readonly series = new Map<string, Series>();
  private readonly stopped = new AbortController();
  private readonly queue: WorkQueue;
  private complainedAt = -Infinity;

  constructor(private readonly parts: RecorderParts) {
    this.queue = new WorkQueue('write Events', () => this.drain(), parts);
  }

  record({ count = 1, ...event }: WarningEvent): void {
    const { about, reason, topic } = event;
    const key = `${about.uid} ${reason} ${topic}`;
    const { namespace = '' } = about;
    const message = truncate(event.message, LONGEST_EVENT_MESSAGE);
    this.add({ ...event, namespace, key, count, message, at: this.parts.clock.now(), failures: 0 });
    this.queue.trigger();
  }

  stop(): void {
    this.queue.stop();
    this.stopped.abort();
  }

  private add(pending: Pending): void {
    if (!this.backlog.add(pending)) this.parts.counted('dropped');
  }

  private readonly isDue = ({ key }: Pending): boolean =>
    this.parts.clock.monotonic() - (this.series.get(key)?.triedAt ?? -Infinity) >=
    EVENT_PACE.betweenUpdatesMs;

  private async drain(): Promise<void> {
    const { signal } = this.stopped;
    while (!this.backlog.isEmpty && !signal.aborted) {
      const pending = this.backlog.take(this.isDue);
      if (pending) await this.attempt(pending);
      await sleep(this.parts.clock, pending ? EVENT_PACE.betweenWritesMs : LOOK_AGAIN_MS, signal);
    }
  }

  private async attempt(pending: Pending): Promise<void> {
    let stored = this.series.get(pending.key)?.stored;
    try {
      stored = (stored && (await this.update(pending, stored))) ?? (await this.create(pending));
      this.parts.counted('ok');
    } catch (error) {
      this.failed(pending, error);
    }
    this.series.delete(pending.key);
    this.series.set(pending.key, { triedAt: this.parts.clock.monotonic(), stored });
    const [oldest] = this.series.keys();
    if (oldest !== undefined && this.series.size > MOST_SERIES) this.series.delete(oldest);
  }

  private async create({
    about,
    key,
    reason,
    message,
    count,
    at,
    isOnce,
  }: Pending): Promise<Series['stored']> {
    const { client, replica } = this.parts;
    const suffix = isOnce ? fingerprint(key, 16) : randomBytes(8).toString('hex');
    const event = {
      apiVersion: 'v1',
      kind: EVENTS.kind,
      metadata: {
        namespace: homeOf(about),
        name: `${about.name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}`,
      },
      involvedObject: { ...about },
      type: 'Warning',
      reason,
      message,
      count,
      firstTimestamp: formatTime(at),
      lastTimestamp: formatTime(at),
      source: { component: 'tallygate' },
      reportingComponent: `${API_GROUP}/tallygate`,
      reportingInstance: replica.slice(0, 128),
    };
    try {
      const made = await client.create(EVENTS, event, { signal: this.stopped.signal });
      // A later term tells of it again, which must not count as a second time.
      return isOnce ? undefined : { name: nameOf(made), uid: uidOf(made), count };
    } catch (error) {
      if (isOnce && hasStatus(error, 409)) return undefined;
      throw error;
    }
  }

  /** Undefined if the Event has expired, or another has its name: the uid in the patch keeps it from changing that one. */
  private async update(
    { about, message, count: more, at }: Pending,
    { name, uid, count: before }: NonNullable<Series['stored']>,
  ): Promise<Series['stored']> {
    const count = before + more;
    const patch = { metadata: { uid }, message, count, lastTimestamp: formatTime(at) };
    try {
      await this.parts.client.patch(EVENTS, homeOf(about), name, patch, {
        type: 'merge',
        signal: this.stopped.signal,
      });
      return { name, uid, count };
    } catch (error) {
      if (hasStatus(error, 404, 409, 422)) return undefined;
      throw error;
    }
  }

  /** A 403 may be about one namespace, such as one that is being deleted, so it holds up no other's Events. */
  private failed(pending: Pending, error: unknown): void {
    const { clock, logger, counted } = this.parts;
    if (this.stopped.signal.aborted) return;
    const isForbidden = hasStatus(error, 403);
    counted(isForbidden ? 'forbidden' : 'error');
    const failures = pending.failures + 1;
    if (!hasStatus(error, 400, 403, 404, 422) && failures < MOST_TRIES) this.add({ ...pending, failures });
    if (clock.monotonic() - this.complainedAt < BETWEEN_COMPLAINTS_MS) return;
    this.complainedAt = clock.monotonic();
    const fix = isForbidden
      ? { fix: 'let Tallygate create and patch events, as its chart does, or set --events=off' }
      : {};
    logger.warn({ error: messageOf(error), ...fix }, "can't write Events; admission is not affected");
  }
}
