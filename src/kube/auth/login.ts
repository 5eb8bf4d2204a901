import type { Entry } from './files.js';
import type { Cluster, User } from './schema.js';

/** A kubeconfig's user, at one cluster. */
export interface Login {
  readonly user: User;
  readonly entry: Entry;
  readonly cluster: Cluster;
  readonly environment: NodeJS.ProcessEnv;
}

/** What proves who the user is: a header, a client certificate, or both. */
export interface Identity {
  readonly authorization?: string;
  readonly cert?: string;
  readonly key?: string;
  /** In milliseconds since 1970. */
  readonly expiresAt?: number;
}

export interface LoginAttempt {
  /** The last identity got a 401. */
  readonly refused: boolean;
  readonly signal: AbortSignal;
  /** The cluster's CA, as it is now. */
  readonly ca?: string;
}

export type IdentitySource = (attempt: LoginAttempt) => Promise<Identity>;

export const bearer = (token: string): Identity => ({ authorization: `Bearer ${token.trim()}` });

export const isCurrent = ({ expiresAt = Infinity }: Identity): boolean => Date.now() < expiresAt;
