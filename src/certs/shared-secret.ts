import { objectKey, type KubeObject } from '../k8s/kube-object.js';
import { hasStatus } from '../kube/client/api-error.js';
import type { KubeApi } from '../kube/client/kube-api.js';
import { SECRETS } from '../kube/resources.js';
import { ObjectCache } from '../kube/watch/object-cache.js';
import type { Clock } from '../util/clock.js';
import { InputError } from '../util/errors.js';
import { objectAt, textAt, type JsonObject } from '../util/json.js';
import type { Logger } from '../util/logger.js';
import { WorkQueue } from '../util/work-queue.js';

export type SecretData = Readonly<Record<string, string | undefined>>;

export interface SecretOptions {
  readonly client: KubeApi;
  readonly namespace: string;
  readonly name: string;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Looks after some of the Secret's keys. */
export interface SecretPart {
  /** Takes up whatever is usable in the stored data, and remembers it. Only stored data is ever put to use. */
  observe(data: SecretData): void;
  usable(): boolean;
  /** What its keys should hold now, `undefined` to remove one, and how soon to ask again. */
  wanted(): Promise<{ data: SecretData; againInMs?: number }>;
}

export const FORMAT_ANNOTATION = 'tallygate.dev/format';
const FORMAT = 1;
// The wall clock can jump, so no timer is trusted for longer.
const LONGEST_WAIT_MS = 3_600_000;
// A Role that was made together with the pod can take a moment to apply.
const REFUSALS_AT_START = 5;

/** Brings one Secret to what its parts want, by compare-and-swap only, so that replicas need no leader. */
export class SharedSecret {
  private readonly cache: ObjectCache;
  private readonly stopping = new AbortController();
  private readonly key: string;
  private starting: { resolve: () => void; reject: (error: unknown) => void } | undefined;
  /** Helm finds its objects by their labels and annotations, so a restored Secret gets them back. */
  private lastMetadata: JsonObject = {};
  private readonly queue: WorkQueue;
  private refusals = 0;

  constructor(
    private readonly options: SecretOptions,
    private readonly parts: readonly SecretPart[],
  ) {
    const { client, namespace, name, clock, logger } = options;
    this.key = objectKey(namespace, name);
    this.queue = new WorkQueue('update the shared Secret', () => this.work(), options, { secret: this.key });
    this.cache = new ObjectCache({
      client,
      namespace,
      clock,
      logger,
      resource: SECRETS,
      // This selector is also what lets a Role name the one Secret in `resourceNames`.
      fieldSelector: `metadata.name=${name}`,
      onChange: () => this.recheck(),
      onRestart: () => this.countRefusal(this.cache.health().error),
    });
  }

  /** Resolves when the Secret holds what every part wants. Waits out an API server that is away. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.starting = { resolve, reject };
      if (this.stopping.signal.aborted) this.stop();
      this.cache.start();
    });
  }

  stop(reason: unknown = new Error(`stopped before the Secret ${this.key} was ready`)): void {
    this.stopping.abort();
    this.cache.stop();
    this.queue.stop();
    this.starting?.reject(reason);
  }

  recheck(): void {
    if (this.cache.health().synced) this.queue.trigger();
  }

  /** Reads the Secret past the watch, which may be behind. The parts have seen it by the time this resolves. */
  async refresh(timeoutMs: number): Promise<void> {
    const { client, namespace, name } = this.options;
    const stored = await client.get(SECRETS, namespace, name, { timeoutMs, signal: this.stopping.signal });
    if (stored) this.cache.remember(stored);
    const data = decode(this.cache.get(this.key));
    for (const part of this.parts) part.observe(data);
  }

  private async work(): Promise<void> {
    try {
      this.queue.triggerAfter(await this.reconcile());
    } catch (error) {
      if (this.starting && error instanceof InputError) this.stop(error);
      else this.countRefusal(error);
      throw error;
    }
  }

  /** Resolves to how long it can rest. */
  private async reconcile(): Promise<number> {
    const stored = this.cache.get(this.key);
    const data = decode(stored);
    if (stored) this.lastMetadata = objectAt(stored, 'metadata');
    for (const part of this.parts) part.observe(data);

    const format = Number(textAt(stored, 'metadata', 'annotations', FORMAT_ANNOTATION));
    // During a rollback a newer release shares the Secret. It is read as far as possible, and never written.
    if (format > FORMAT) {
      if (this.parts.every((part) => part.usable())) return this.rest([]);
      throw new InputError(
        `the Secret ${this.key} has format ${format}, from a newer Tallygate; upgrade, or delete the Secret`,
      );
    }

    const wanted = await Promise.all(this.parts.map((part) => part.wanted()));
    const changes = wanted
      .flatMap((part) => Object.entries(part.data))
      .filter(([key, text]) => data[key] !== text);
    if (changes.length === 0 && format === FORMAT) return this.rest(wanted);
    // Making keys takes a while, and a write from an outdated version could only lose.
    if (this.cache.get(this.key) === stored) await this.write(stored, Object.fromEntries(changes));
    // Something that undoes each write, such as a mutating webhook, must not get them in a tight loop.
    if (this.cache.get(this.key) === stored) throw new Error('the write changed nothing');
    return 0;
  }

  private rest(wanted: readonly { againInMs?: number }[]): number {
    this.starting?.resolve();
    this.starting = undefined;
    return Math.max(0, Math.min(LONGEST_WAIT_MS, ...wanted.map(({ againInMs }) => againInMs ?? Infinity)));
  }

  private async write(stored: KubeObject | undefined, changes: SecretData): Promise<void> {
    const { client, namespace, name, logger } = this.options;
    const call = { signal: this.stopping.signal };
    const annotations = {
      ...objectAt(this.lastMetadata, 'annotations'),
      [FORMAT_ANNOTATION]: String(FORMAT),
    };
    const metadata = stored ? this.lastMetadata : { namespace, name, labels: this.lastMetadata.labels };
    const secret = {
      ...(stored ?? { apiVersion: 'v1', kind: 'Secret' }),
      metadata: { ...metadata, annotations },
      data: { ...objectAt(stored, 'data'), ...encode(changes) },
    };
    try {
      this.cache.remember(
        await (stored ? client.replace(SECRETS, secret, call) : client.create(SECRETS, secret, call)),
      );
      logger.info({ secret: this.key, keys: Object.keys(changes) }, 'updated the shared Secret');
    } catch (error) {
      // Another replica won. Its result is read directly, in case the watch is behind.
      const winner = hasStatus(error, 409) && (await client.get(SECRETS, namespace, name, call));
      if (winner) this.cache.remember(winner);
      if (this.cache.get(this.key) === stored) throw error;
    }
  }

  private countRefusal(error: unknown): void {
    if (!this.starting || !hasStatus(error, 400, 401, 403, 404, 422)) return;
    if (++this.refusals < REFUSALS_AT_START) return;
    const needs =
      'Its namespace must exist, and Tallygate needs get, list, watch and update on it, or create if absent';
    this.stop(new InputError(`can't use the Secret ${this.key}: ${error.message}. ${needs}.`));
  }
}

function decode(secret: KubeObject | undefined): SecretData {
  const data = objectAt(secret, 'data');
  return Object.fromEntries(
    Object.keys(data).map((key) => [key, Buffer.from(textAt(data, key) ?? '', 'base64').toString()]),
  );
}

const encode = (data: SecretData): SecretData =>
  Object.fromEntries(
    Object.entries(data).map(([key, text]) => [key, text && Buffer.from(text).toString('base64')]),
  );
