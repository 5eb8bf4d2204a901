import { groupKind, type ApiResource } from '../../k8s/kinds.js';
import type { ObjectSink } from '../../k8s/object-sink.js';
import { NO_VERSION, parseVersion } from '../../k8s/resource-version.js';
import { backoffMs } from '../../util/backoff.js';
import { sleep, type Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import { listAt, own, textAt, type Value } from '../../util/json.js';
import type { Logger } from '../../util/logger.js';
import { Pacer } from '../../util/pacer.js';
import { ApiError, errorFromStatus, malformed, parseAnswer } from '../client/api-error.js';
import type { KubeApi } from '../client/kube-api.js';
import { collectionPath } from '../client/resource-path.js';
import { LineSplitter } from './line-splitter.js';
import { listPages } from './list-pages.js';
import type { Restores } from './restores.js';
import { currentRevision } from './revision.js';
import { acceptFor, withKind, type Selection } from './selection.js';
import { WatchHealth, type ReflectorHealth } from './watch-health.js';

export type { ReflectorHealth };

export interface ReflectorOptions extends Selection {
  readonly client: KubeApi;
  readonly resource: ApiResource;
  readonly sink: ObjectSink;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly restores?: Restores;
  /** `synced`, `stale` or `error` has changed. */
  readonly onHealthChange?: () => void;
  /** A list or a watch failed or ended early, and will be tried again. A watch that closes on time is not counted. */
  readonly onRestart?: () => void;
  /** How long each watch lasts, in whole seconds. */
  readonly watchSeconds?: number;
  /** The grace between a break and `stale`. */
  readonly staleAfterMs?: number;
  readonly pageSize?: number;
}

const WATCH_SECONDS = 10;
const STALE_AFTER_MS = 10_000;
const MOST_OVERDUE_MS = 5000;
// An expired version is reported as an event after a 200, so a watch is known to be sound only once it closes on
// time. After a break the next one is this short, so that the data is soon trusted again.
const TRIAL_SECONDS = 1;
// An object is at most 3 MiB, and escaping can make that six times longer.
const MAX_EVENT_BYTES = 32 * 2 ** 20;
const SLICE_MS = 5;

/** Keeps a sink current with one kind: a list, then short watches, each resuming where the last one ended. */
export class Reflector {
  private isStopped = false;
  /** Ends the list, watch or pause that is under way. */
  private attempt = new AbortController();
  private unsubscribe?: () => void;
  private readonly monitor: WatchHealth;
  private readonly watchSeconds: number;
  private readonly overdueMs: number;
  private started = false;
  /** Where to resume; absent when a list is needed. */
  private version: string | undefined;
  /** Since the last sound watch. A 410 is counted apart: after an outage, it means that the server is back. */
  private setbacks = { failures: 0, expiries: 0 };
  private isAfterRestore = false;

  constructor(private readonly options: ReflectorOptions) {
    const { clock, watchSeconds = WATCH_SECONDS, staleAfterMs = STALE_AFTER_MS } = options;
    this.watchSeconds = Math.max(1, Math.ceil(watchSeconds));
    this.overdueMs = Math.min(Math.max(staleAfterMs, 1000), MOST_OVERDUE_MS);
    this.monitor = new WatchHealth(clock, staleAfterMs, () => this.announce());
  }

  start(): void {
    if (this.started || this.isStopped) return;
    this.started = true;
    this.unsubscribe = this.options.restores?.subscribe((isCertain) => this.restored(isCertain));
    void this.run();
  }

  /** For good. Nothing reaches the sink or a callback afterwards. */
  stop(): void {
    this.isStopped = true;
    this.attempt.abort();
    this.unsubscribe?.();
    this.monitor.stop();
  }

  health(): ReflectorHealth {
    return this.monitor.read();
  }

  private async run(): Promise<void> {
    while (!this.isStopped) {
      this.attempt = new AbortController();
      try {
        if (this.version === undefined) await this.list();
        else if (!(await this.watch())) await this.recover(undefined);
      } catch (error) {
        await this.recover(
          error instanceof ApiError ? error : new ApiError(messageOf(error), 0, 'SinkFailed'),
        );
      }
    }
  }

  private restored(isCertain: boolean): void {
    this.version = undefined;
    this.isAfterRestore = true;
    this.attempt.abort();
    if (isCertain) this.monitor.distrust();
    else this.monitor.break(undefined);
  }

  private async list(): Promise<void> {
    const { client, resource, sink } = this.options;
    const { signal } = this.attempt;
    const pacer = new Pacer(signal, SLICE_MS, this.options.clock);
    let version: string | undefined;
    for await (const page of listPages(client, resource, { ...this.options, signal })) {
      signal.throwIfAborted();
      if (!page.resourceVersion) throw malformed('the list has no resourceVersion to watch from');
      if (version === undefined) sink.beginList(this.isAfterRestore);
      version ??= page.resourceVersion;
      pacer.stop();
      for (const item of page.items) {
        sink.upsert(item);
        if (pacer.isDue) await pacer.turn();
      }
      this.monitor.listProgressed();
    }
    signal.throwIfAborted();
    const removal = sink.endList()[Symbol.iterator]();
    while (!removal.next().done) await pacer.turn();
    this.advance(version);
    signal.throwIfAborted();
    this.isAfterRestore = false;
    this.monitor.listed(this.deadlineMs(this.watchSeconds));
  }

  /** Resolves to whether the watch closed on time. */
  private async watch(): Promise<boolean> {
    const { client, resource, namespace, labelSelector, fieldSelector, clock } = this.options;
    const { signal } = this.attempt;
    const timeoutSeconds = this.monitor.broken ? TRIAL_SECONDS : this.watchSeconds;
    const timeoutMs = this.deadlineMs(timeoutSeconds);
    const position = { resourceVersion: this.version, allowWatchBookmarks: true };
    const query = { watch: true, ...position, timeoutSeconds, labelSelector, fieldSelector };
    const request = { query, accept: acceptFor(this.options, 'watch'), timeoutMs, signal };
    const pacer = new Pacer(signal, SLICE_MS, clock);
    const lines = new LineSplitter(MAX_EVENT_BYTES);
    const openedAt = clock.monotonic();
    let isSilent = true;
    for await (const chunk of client.stream(collectionPath(resource, namespace), request)) {
      signal.throwIfAborted();
      isSilent = false;
      for (const line of lines.push(chunk)) {
        this.deliver(parseAnswer(line));
        if (pacer.isDue) await pacer.turn();
      }
    }
    signal.throwIfAborted();
    // Early means that the server dropped us; late, that we are behind. The 10% allows for unequal clocks.
    const elapsed = clock.monotonic() - openedAt;
    if (lines.unfinished || elapsed < timeoutSeconds * 900 || elapsed > timeoutMs) return false;
    if (isSilent) await this.checkNotAhead();
    this.setbacks = { failures: 0, expiries: 0 };
    this.monitor.prove(this.deadlineMs(this.watchSeconds));
    return true;
  }

  /** A watch from a version that etcd has lost closes on time like a quiet one, but without even a bookmark. */
  private async checkNotAhead(): Promise<void> {
    const { client, resource, logger } = this.options;
    const { signal } = this.attempt;
    const revision = await currentRevision(client, resource, { ...this.options, signal });
    if (revision !== NO_VERSION && revision < parseVersion(this.version)) {
      logger.warn(
        { kind: groupKind(resource) },
        'a watch is ahead of the cluster: etcd was restored from a backup',
      );
      this.restored(true);
    }
    signal.throwIfAborted();
  }

  private deliver(event: Value): void {
    const { resource, sink } = this.options;
    const type = textAt(event, 'type');
    const object = own(event, 'object');
    if (type === 'ERROR') throw errorFromStatus(Number(own(object, 'code')) || 500, object);
    const version = textAt(object, 'metadata', 'resourceVersion');
    if (!version) throw malformed('an event has no resourceVersion');
    if (type === 'ADDED' || type === 'MODIFIED') sink.upsert(withKind(resource, object));
    else if (type === 'DELETED') sink.remove(withKind(resource, object));
    else if (type !== 'BOOKMARK') throw malformed('an event is of no known type');
    this.advance(version);
  }

  private advance(version: string | undefined): void {
    this.attempt.signal.throwIfAborted();
    this.version = version;
    this.options.sink.advance(parseVersion(version));
  }

  private async recover(error: ApiError | undefined): Promise<void> {
    const { signal } = this.attempt;
    if (signal.aborted) return;
    const { resource, logger, clock, onRestart } = this.options;
    if (error && isTooNew(error)) this.isAfterRestore = true;
    if (error && !canResumeAfter(error)) this.version = undefined;
    const relist = this.version === undefined;
    logger.debug({ kind: groupKind(resource), error: error?.message, relist }, 'restarting a watch');
    // An expired version is routine, and no fault to report.
    const isExpired = error?.status === 410;
    this.monitor.break(isExpired ? undefined : error);
    this.notify(onRestart);
    await sleep(clock, backoffMs(this.setbacks[isExpired ? 'expiries' : 'failures']++, error), signal);
  }

  private announce(): void {
    const { resource, logger, onHealthChange } = this.options;
    const { stale, error } = this.health();
    const fields = { kind: groupKind(resource), stale, error: error?.message };
    if (stale || error) logger.warn(fields, 'a watch is in trouble');
    else logger.debug(fields, 'a watch is in sync');
    this.notify(onHealthChange);
  }

  /** A listener's bug must not end the loop. */
  private notify(listener: (() => void) | undefined): void {
    try {
      if (!this.isStopped) listener?.();
    } catch (error) {
      this.options.logger.error({ error: messageOf(error) }, "a watch's listener failed");
    }
  }

  private deadlineMs(watchSeconds: number): number {
    return watchSeconds * 1000 + this.overdueMs;
  }
}

const isTooNew = ({ body }: ApiError): boolean =>
  listAt(body, 'details', 'causes').some((cause) => textAt(cause, 'reason') === 'ResourceVersionTooLarge');

/** False when the version is too old or too new, the kind is gone, or an event was lost. */
const canResumeAfter = (error: ApiError): boolean =>
  !(
    [404, 410].includes(error.status) ||
    isTooNew(error) ||
    ['Malformed', 'SinkFailed'].includes(error.reason)
  );
