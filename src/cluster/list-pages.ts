import { setImmediate as nextTurn } from 'node:timers/promises';
import { sleep, systemClock, type Clock } from '../model/clock.js';
import { dig, textAt } from '../model/json.js';
import type { ApiResource } from '../model/kinds.js';
import type { KubeObject } from '../model/kube-object.js';
import type { ApiClient } from './api-client.js';
import { ApiError, hasStatus } from './api-error.js';
import { ListSplitter, parseBatch } from './list-splitter.js';
import { collectionPath } from './resource-path.js';
import { acceptFor, withKind, type Selection } from './selection.js';

export interface ListOptions extends Selection {
  /** Objects asked for in one request. */
  readonly pageSize?: number;
  /**
   * When the snapshot is compacted away mid-list: throw the 410 (the default), or go on from the same key in a
   * newer snapshot, which gives each object once but no single version to watch from.
   */
  readonly onExpired?: 'throw' | 'resume';
  /** For each request. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  readonly clock?: Clock;
}

export interface ListPage {
  readonly items: readonly KubeObject[];
  readonly resourceVersion: string;
  /** How many objects follow these. Under a selector the API server doesn't say. */
  readonly remaining?: number;
}

const PAGE_SIZE = 500;
// Parses in about a millisecond, and stays out of V8's large-object space.
const BATCH_BYTES = 64 * 1024;
// Left alone, a fast socket delivers 2 MB in one turn of the event loop.
const READ_BYTES_PER_TURN = 128 * 1024;
// The API server gives up on a list after 60 s.
const PAGE_TIMEOUT_MS = 65_000;
const MAX_RETRIES = 5;
const LONGEST_RETRY_SECONDS = 30;

/**
 * Lists a kind in small batches, at least one, and lets the event loop turn before each. The next page is fetched
 * while this one is consumed, so two pages are held at most, as bytes.
 */
export async function* listPages(
  client: ApiClient,
  resource: ApiResource,
  options: ListOptions = {},
): AsyncGenerator<ListPage, void> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  if (options.signal?.aborted) abort();
  options.signal?.addEventListener('abort', abort);
  const prefetch = (token?: string) => {
    const page = fetchPage(client, resource, { ...options, signal: stop.signal }, token);
    // A failure is reported when the page is awaited, which a consumer that leaves early never does.
    page.catch(() => undefined);
    return page;
  };

  try {
    let next: ReturnType<typeof prefetch> | undefined = prefetch();
    while (next) {
      const { envelope, batches }: Awaited<ReturnType<typeof prefetch>> = await next;
      const token = textAt(envelope, 'metadata', 'continue');
      next = token ? prefetch(token) : undefined;

      const resourceVersion = textAt(envelope, 'metadata', 'resourceVersion') ?? '';
      const onServer = token ? dig(envelope, 'metadata', 'remainingItemCount') : 0;
      let onPage = batches.reduce((sum, { count }) => sum + count, 0);
      for (const batch of batches.length > 0 ? batches : [{ pieces: [], count: 0 }]) {
        await nextTurn();
        if (stop.signal.aborted) throw new ApiError(`listing ${resource.plural} was cancelled`, 0, 'Aborted');
        onPage -= batch.count;
        const items = parseBatch(batch).map((item) => withKind(resource, item));
        yield {
          items,
          resourceVersion,
          remaining: typeof onServer === 'number' ? onServer + onPage : undefined,
        };
      }
    }
  } finally {
    options.signal?.removeEventListener('abort', abort);
    abort();
  }
}

async function fetchPage(client: ApiClient, resource: ApiResource, options: ListOptions, from?: string) {
  const { labelSelector, fieldSelector, signal, pageSize = PAGE_SIZE, timeoutMs = PAGE_TIMEOUT_MS } = options;
  const path = collectionPath(resource, options.namespace);
  const accept = acceptFor(options, 'list');
  let token = from;
  for (let retries = 0; ; retries++) {
    try {
      const query = { labelSelector, fieldSelector, limit: pageSize, continue: token };
      const splitter = new ListSplitter(BATCH_BYTES);
      let sinceTurn = 0;
      for await (const chunk of client.stream(path, { query, accept, signal, timeoutMs })) {
        splitter.push(chunk);
        sinceTurn += chunk.length;
        if (sinceTurn < READ_BYTES_PER_TURN) continue;
        sinceTurn = 0;
        await nextTurn();
      }
      return splitter.end();
    } catch (error) {
      if (retries === MAX_RETRIES || !hasStatus(error, 410, 429)) throw error;
      if (error.status === 429) {
        const seconds = Math.min(error.retryAfterSeconds ?? 1, LONGEST_RETRY_SECONDS);
        await sleep(options.clock ?? systemClock, seconds * (1000 + 250 * Math.random()), signal);
      } else {
        token = textAt(error.body, 'metadata', 'continue');
        if (options.onExpired !== 'resume' || !token) throw error;
      }
    }
  }
}
