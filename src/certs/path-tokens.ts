import { hash } from 'node:crypto';
import { sleep, type Clock } from '../util/clock.js';
import { messageOf, UnavailableError } from '../util/errors.js';
import { TOKEN } from './secret-token.js';

export interface TokenReading {
  /** The Secret's. */
  readonly current: string;
  /** Those in the validating webhook configuration; undefined if that can't be read. */
  readonly registered?: readonly string[];
}

/** A broken watch of the Secret can go unnoticed for minutes, and would keep a replaced token trusted, so it is polled. */
const POLL_MS = 5000;
/** From the last read that showed a token in the Secret. The webhook configurations change within this time. */
const TRUSTED_MS = 25_000;
/** From the last read that showed a token registered: one of several API servers may be slow to take up a change. */
const IN_USE_MS = 15_000;
/** Each unknown token calls for a read, and anyone can make tokens up: without a gap they could flood the API server. */
const LEAST_GAP_MS = 500;
const READ_TIMEOUT_MS = 2000;
/** A replica of an earlier release takes a token that its watch has not shown it for a stranger's. */
const REGISTER_AFTER_MS = 3000;

/** Tokens are compared as digests, so that the time a comparison takes tells a caller nothing about the token. */
const digestOf = (token: string): string => hash('sha256', token);

/** Which tokens in a call's path are the API server's. The Secret's token may be changed at any time. */
export class PathTokens {
  toRegister = '';
  private newest = '';
  /** Until when, on the monotonic clock, by digest. */
  private readonly trusted = new Map<string, number>();
  private readonly inUse = new Map<string, number>();
  /** The read that has not begun yet. It resolves to what kept it from being complete, if anything did. */
  private nextRead?: Promise<string | undefined>;
  private lastReadAt = -Infinity;
  private readonly stopping = new AbortController();

  constructor(
    private readonly clock: Clock,
    private readonly read: (timeoutMs: number) => Promise<TokenReading>,
    /** `toRegister` has changed. */
    private readonly onChange: () => void,
  ) {}

  start(token: string): void {
    this.toRegister = this.newest = token;
    void this.poll();
  }

  stop(): void {
    this.stopping.abort();
  }

  /** To be called when the Secret's token may have changed. */
  notice(token: string): void {
    if (token === this.newest) return;
    this.newest = token;
    void this.readSoon();
    void sleep(this.clock, REGISTER_AFTER_MS, this.stopping.signal).then(() => {
      if (this.stopping.signal.aborted) return;
      this.toRegister = token;
      this.onChange();
    });
  }

  /**
   * False only for a token that the API server is known not to use, since a real call that was taken for a dry run
   * could overshoot a limit. Rejects for one that it may use, but that is not known to be the Secret's.
   */
  accepts(token: string): boolean | Promise<boolean> {
    const digest = digestOf(token);
    if (this.has(this.trusted, digest)) return true;
    if (!TOKEN.test(token)) return false;
    return this.readSoon().then((problem) => {
      if (this.has(this.trusted, digest)) return true;
      if (problem !== undefined) throw new UnavailableError(`the path's token can't be checked: ${problem}`);
      if (!this.has(this.inUse, digest)) return false;
      throw new UnavailableError(
        "the path's token has been replaced, and the API server does not use the new one yet",
      );
    });
  }

  private has(tokens: ReadonlyMap<string, number>, digest: string): boolean {
    return this.clock.monotonic() < (tokens.get(digest) ?? -Infinity);
  }

  private async poll(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      await this.readSoon();
      await sleep(this.clock, POLL_MS, signal);
    }
  }

  /** Callers share the next read. One that is under way won't do: it may be from before the token was replaced. */
  private readSoon(): Promise<string | undefined> {
    const waitMs = Math.max(0, this.lastReadAt + LEAST_GAP_MS - this.clock.monotonic());
    return (this.nextRead ??= sleep(this.clock, waitMs, this.stopping.signal).then(() => {
      this.nextRead = undefined;
      return this.readNow();
    }));
  }

  private async readNow(): Promise<string | undefined> {
    const startedAt = (this.lastReadAt = this.clock.monotonic());
    try {
      const { current, registered } = await this.read(READ_TIMEOUT_MS);
      this.keep(this.trusted, [current], startedAt + TRUSTED_MS);
      this.keep(this.inUse, registered ?? [], startedAt + IN_USE_MS);
      return registered ? undefined : "the ValidatingWebhookConfiguration can't be read";
    } catch (error) {
      return messageOf(error);
    }
  }

  private keep(kept: Map<string, number>, tokens: readonly string[], until: number): void {
    for (const digest of kept.keys()) if (!this.has(kept, digest)) kept.delete(digest);
    for (const digest of tokens.map(digestOf)) kept.set(digest, Math.max(until, kept.get(digest) ?? until));
  }
}
