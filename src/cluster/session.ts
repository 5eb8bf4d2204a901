import { Agent } from 'node:https';
import { createSecureContext } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../model/clock.js';
import { messageOf } from '../model/errors.js';
import { ApiError } from './api-error.js';

export interface Credentials {
  readonly headers: Readonly<Record<string, string>>;
  readonly tls: {
    readonly ca?: string;
    readonly cert?: string;
    readonly key?: string;
    readonly servername?: string;
    readonly rejectUnauthorized?: boolean;
  };
  /** Replaces the direct connection, and already knows `tls`. */
  readonly proxy?: Agent;
}

/** Reads the credentials as they are now. `refused` says that the last ones got a 401, so no cache will do. */
export type CredentialSource = (refused: boolean) => Promise<Credentials>;

export interface ClusterAccess {
  readonly server: string;
  readonly credentials: CredentialSource;
}

export interface Session {
  readonly credentials: Credentials;
  readonly agent: Agent;
}

// A projected token is replaced with at least two minutes left to live.
const RELOAD_AFTER_MS = 60_000;
// An exec plugin that hangs must not block every later attempt.
const LOAD_TIMEOUT_MS = 60_000;
// Under the API server's 90 s, so that it never closes a socket just as a write reuses it.
const IDLE_SOCKET_MS = 60_000;

/** Keeps credentials and their connection pool current, without making a call wait for a routine reload. */
export class SessionKeeper {
  private session: Session | undefined;
  private loading: Promise<Session> | undefined;
  private loadedAt = 0;

  constructor(
    private readonly source: CredentialSource,
    private readonly clock: Clock,
  ) {}

  current(): Session | Promise<Session> {
    if (!this.session) return this.reload(false);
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
    this.session?.agent.destroy();
  }

  private reload(refused: boolean): Promise<Session> {
    this.loadedAt = this.clock.monotonic();
    this.loading ??= this.load(refused).finally(() => {
      this.loading = undefined;
    });
    return this.loading;
  }

  private async load(refused: boolean): Promise<Session> {
    let cancel = (): void => undefined;
    const timeout = new Promise<never>((_, reject) => {
      cancel = this.clock.after(LOAD_TIMEOUT_MS, () => reject(new Error('it took over a minute')));
    });
    try {
      return this.adopt(await Promise.race([this.source(refused), timeout]));
    } catch (error) {
      throw new ApiError(`can't load credentials: ${messageOf(error).trim()}`, 0, 'Credentials');
    } finally {
      cancel();
    }
  }

  private adopt(credentials: Credentials): Session {
    const old = this.session;
    const sameTls = old && isDeepStrictEqual(old.credentials.tls, credentials.tls);
    if (sameTls && isDeepStrictEqual(old.credentials.headers, credentials.headers)) return old;
    // A replaced pool finishes its calls, and its sockets then time out.
    this.session = { credentials, agent: sameTls ? old.agent : newAgent(credentials) };
    return this.session;
  }
}

function newAgent({ tls: { ca, cert, key, ...verification }, proxy }: Credentials): Agent {
  if (proxy) return Object.assign(proxy, { keepAlive: true });
  // One context for all connections: given as PEM, the pool would rebuild it and hash it into every socket's name.
  const secureContext = createSecureContext({ ca, cert, key });
  return new Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS, secureContext, ...verification });
}
