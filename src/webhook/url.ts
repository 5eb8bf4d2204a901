import type { Webhook } from '../policy/policy.js';
import { textAt, type JsonObject, type Value } from '../util/json.js';

// The webhook's URLs, built and parsed. Replicas of two releases answer each other's, so a path never changes.
//
//   /validate/TOKEN/fail, /mutate/TOKEN/ignore/pinned, …   a request for the policies to judge
//   /policies                                              a GatePolicy or GateException that is being written
//   /probe/HASH                                            the leader, asking which configuration is in use

/** Where the API server finds Tallygate. */
export type WebhookAddress =
  { readonly url: string } | { readonly service: string; readonly namespace: string; readonly port: number };

export type WebhookPath =
  | { readonly type: 'policies' }
  | { readonly type: 'probe'; readonly hash: string }
  | {
      readonly type: Webhook;
      readonly token: string;
      /** The entry's `failurePolicy`. A replica that is not deciding goes by it, since its own policies may be old. */
      readonly failsClosed: boolean;
      /** The entry is for rules that name a version of their kind other than the preferred one. */
      readonly isForPinned: boolean;
    };

/** What a call's URL says: its path, and how long the caller waits. */
export type WebhookUrl = WebhookPath & { readonly timeoutMs: number };

const PATH =
  /^\/(?:(validate|mutate)(?:\/([^/?]*)(?:\/(fail|ignore)(\/pinned)?)?)?|(policies)|probe\/(\w+))(?:\?|$)/;
/** Anchored at the end only, since `--url` may have a path of its own. */
const TOKEN_IN_URL = /\/validate\/(\w+)\/(?:fail|ignore)(?:\/pinned)?$/;
const TIMEOUT = /[?&]timeout=(\d{1,2})s/;
const DEFAULT_TIMEOUT_SECONDS = 10;
/** The longest that the API server waits for a webhook. */
export const LONGEST_TIMEOUT_MS = 30_000;

function formatPath(path: WebhookPath): string {
  if (path.type === 'policies') return '/policies';
  if (path.type === 'probe') return `/probe/${path.hash}`;
  return `/${path.type}/${path.token}/${path.failsClosed ? 'fail' : 'ignore'}${path.isForPinned ? '/pinned' : ''}`;
}

/** The `clientConfig` of an entry in a webhook configuration, less its `caBundle`. */
export function clientConfigFor(address: WebhookAddress, to: WebhookPath): JsonObject {
  const path = formatPath(to);
  return 'url' in address
    ? { url: `${address.url.replace(/\/+$/, '')}${path}` }
    : { service: { name: address.service, namespace: address.namespace, path, port: address.port } };
}

/** The token that a stored validating entry calls with, if it has one. */
export const tokenIn = (clientConfig: Value): string | undefined =>
  TOKEN_IN_URL.exec(textAt(clientConfig, 'url') ?? textAt(clientConfig, 'service', 'path') ?? '')?.[1];

/** The names that the API server may check the certificate for. */
export function hostNamesOf(address: WebhookAddress): string[] {
  if ('url' in address) return [new URL(address.url).hostname.replace(/^\[|\]$/g, '')];
  const name = `${address.service}.${address.namespace}`;
  return [`${name}.svc`, `${name}.svc.cluster.local`];
}

export function parseWebhookUrl(url: string): WebhookUrl | undefined {
  const [, webhook, token = '', entry, pinned, policies, hash] = PATH.exec(url) ?? [];
  const seconds = Number(TIMEOUT.exec(url)?.[1] ?? DEFAULT_TIMEOUT_SECONDS);
  const timeoutMs = Math.min(seconds * 1000, LONGEST_TIMEOUT_MS);
  if (policies) return { type: 'policies', timeoutMs };
  if (hash) return { type: 'probe', hash, timeoutMs };
  if (webhook !== 'validate' && webhook !== 'mutate') return undefined;
  return {
    type: webhook,
    token,
    failsClosed: entry !== 'ignore',
    isForPinned: pinned !== undefined,
    timeoutMs,
  };
}
