import { setImmediate as nextTurn } from 'node:timers/promises';
import { dig, textAt } from '../model/json.js';
import type { ApiResource } from '../model/kinds.js';
import type { KubeObject } from '../model/kube-object.js';
import type { ApiClient } from './api-client.js';
import { ApiError, hasStatus } from './api-error.js';
import { ListSplitter, parseBatch } from './list-splitter.js';
import { collectionPath } from './resource-path.js';
import { acceptFor, withKind, type Selection } from './selection.js';

export interface ListOptions extends Selection {
  /** Objects asked for in one request. By default it follows the size of the objects. */
  readonly pageSize?: number;
  /**
   * When the snapshot is compacted away mid-list: throw the 410 (the default), or go on from the same key in a
   * newer snapshot, which gives each object once but no single version to watch from.
   */
  readonly onExpired?: 'throw' | 'resume';
  /** For each request. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface ListPage {
  readonly items: readonly KubeObject[];
  readonly resourceVersion: string;
  /** How many objects follow these. Under a selector the API server doesn't say. */
  readonly remaining?: number;
}

// A page costs the API server about as much as 300 pods do, so small objects come in larger pages. Large ones come
// in smaller pages, which bounds memory on both sides.
const PAGE_BYTES = 4 * 2 ** 20;
const PAGE_SIZE = { first: 500, least: 50, most: 2000 };
// Parses in about a millisecond, and stays out of V8's large-object space.
const BATCH_BYTES = 64 * 1024;
// Left alone, a fast socket delivers 2 MB in one turn of the event loop.
const READ_BYTES_PER_TURN = 128 * 1024;
// The API server gives up on a list after 60 s.
const PAGE_TIMEOUT_MS = 65_000;
const MAX_RESUMES = 5;

const pageSizeFor = (bytesEach: number): number =>
  Math.min(Math.max(Math.floor(PAGE_BYTES / bytesEach), PAGE_SIZE.least), PAGE_SIZE.most);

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
  const prefetch = (suggestedSize: number, token?: string) => {
    const page = fetchPage(
      client,
      resource,
      { ...options, signal: stop.signal },
      options.pageSize ?? suggestedSize,
      token,
    );
    // A failure is reported when the page is awaited, which a consumer that leaves early never does.
    page.catch(() => undefined);
    return page;
  };

  try {
    let next: ReturnType<typeof prefetch> | undefined = prefetch(PAGE_SIZE.first);
    while (next) {
      const { envelope, batches, bytes }: Awaited<ReturnType<typeof prefetch>> = await next;
      const token = textAt(envelope, 'metadata', 'continue');
      let onPage = batches.reduce((sum, { count }) => sum + count, 0);
      next = token ? prefetch(pageSizeFor(bytes / onPage), token) : undefined;

      const resourceVersion = textAt(envelope, 'metadata', 'resourceVersion') ?? '';
      const onServer = token ? dig(envelope, 'metadata', 'remainingItemCount') : 0;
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

async function fetchPage(
  client: ApiClient,
  resource: ApiResource,
  options: ListOptions,
  limit: number,
  from?: string,
) {
  const { labelSelector, fieldSelector, signal, timeoutMs = PAGE_TIMEOUT_MS } = options;
  const path = collectionPath(resource, options.namespace);
  const accept = acceptFor(options, 'list');
  let token = from;
  for (let resumes = 0; ; resumes++) {
    try {
      const query = { labelSelector, fieldSelector, limit, continue: token };
      const splitter = new ListSplitter(BATCH_BYTES, options.fields);
      let bytes = 0;
      let turnedAt = 0;
      for await (const chunk of client.stream(path, { query, accept, signal, timeoutMs })) {
        splitter.push(chunk);
        bytes += chunk.length;
        if (bytes - turnedAt < READ_BYTES_PER_TURN) continue;
        turnedAt = bytes;
        await nextTurn();
      }
      return { ...splitter.end(), bytes };
    } catch (error) {
      if (resumes === MAX_RESUMES || options.onExpired !== 'resume' || !hasStatus(error, 410)) throw error;
      token = textAt(error.body, 'metadata', 'continue');
      if (!token) throw error;
    }
  }
}
