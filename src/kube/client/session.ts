import { validateHeaderValue } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import { ApiError } from './api-error.js';
import type { TlsSettings } from './tls-options.js';
import { Transport, type Endpoint } from './transport.js';

export interface Credentials {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly tls: TlsSettings;
  /** In milliseconds since 1970. No call is sent with them after that. */
  readonly expiresAt?: number;
}

/**
 * Reads the credentials as they are now. `refused` says that the last ones got a 401, so no cache will do. `signal`
 * aborts when nobody waits for them any more.
 */
export type CredentialSource = (refused: boolean, signal: AbortSignal) => Promise<Credentials>;

export interface ClusterAccess extends Endpoint {
  readonly credentials: CredentialSource;
}

export interface Session {
  readonly credentials: Credentials;
  readonly transport: Transport;
}

// A projected token is replaced with at least two minutes left to live.
const RELOAD_AFTER_MS = 60_000;
// An exec plugin that hangs must not block every later attempt. The first may be waiting for a person to log in.
const LOAD_MINUTES = { first: 10, later: 1 };

/** Keeps credentials and their connection pool current, without making a call wait for a routine reload. */
export class SessionKeeper {
  private session: Session | undefined;
  private loading: Promise<Session> | undefined;
  private attempt: AbortController | undefined;
  private loadedAt = 0;
  private expiresAt = Infinity;

  constructor(
    private readonly access: ClusterAccess,
    private readonly clock: Clock,
  ) {}

  current(): Session | Promise<Session> {
    if (!this.session || this.clock.now() >= this.expiresAt) return this.reload(false);
    if (this.clock.monotonic() - this.loadedAt > RELOAD_AFTER_MS) {
      // The old credentials serve meanwhile. If they have expired, the 401 leads here again and reports why.
      this.reload(false).catch(() => undefined);
    }
    return this.session;
  }

  /** The session to use after `refused` got a 401: the same one if there is nothing newer to try. */
  afterRefusal(refused: Session): Session | Promise<Session> {
    return this.session === refused ? this.reload(true) : this.current();
  }

  close(): void {
    this.attempt?.abort(new Error('the client was closed'));
    this.session?.transport.close();
  }

  private reload(refused: boolean): Promise<Session> {
    this.loadedAt = this.clock.monotonic();
    this.loading ??= this.load(refused).finally(() => {
      this.loading = undefined;
    });
    return this.loading;
  }

  private async load(refused: boolean): Promise<Session> {
    const attempt = (this.attempt = new AbortController());
    const { signal } = attempt;
    const givenUp = new Promise<never>((_, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason as Error));
    });
    const minutes = this.session ? LOAD_MINUTES.later : LOAD_MINUTES.first;
    const cancel = this.clock.after(minutes * 60_000, () =>
      attempt.abort(new Error(`it took over ${minutes} min`)),
    );
    try {
      return this.adopt(await Promise.race([givenUp, this.access.credentials(refused, signal)]));
    } catch (error) {
      throw new ApiError(`can't load credentials: ${messageOf(error).trim()}`, 0, 'Credentials');
    } finally {
      cancel();
    }
  }

  private adopt(credentials: Credentials): Session {
    for (const [name, value] of Object.entries(credentials.headers)) validateHeaderValue(name, String(value));
    this.expiresAt = credentials.expiresAt ?? Infinity;
    const old = this.session;
    const sameTls = old && isDeepStrictEqual(old.credentials.tls, credentials.tls);
    if (sameTls && isDeepStrictEqual(old.credentials.headers, credentials.headers)) return old;
    // A replaced pool finishes its calls, and its sockets then time out.
    const transport = sameTls ? old.transport : new Transport(this.access, credentials.tls);
    return (this.session = { credentials, transport });
  }
}
