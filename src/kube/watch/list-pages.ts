import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ApiResource } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import { dig, textAt } from '../../util/json.js';
import { ApiError, hasStatus } from '../client/api-error.js';
import type { KubeApi } from '../client/kube-api.js';
import { collectionPath } from '../client/resource-path.js';
import { ListSplitter, parseBatch } from './list-splitter.js';
import { acceptFor, withKind, type Selection } from './selection.js';

export interface ListOptions extends Selection {
  /** The most objects to ask for in one request. The number follows their size. */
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
const PAGE_SIZE = { first: 500, most: 2000 };
// The API server counts a page in objects, and the next ones may be a thousand times larger than the last.
const MAX_PAGE_BYTES = 24 * 2 ** 20;
// Pages shrink faster than they grow, so that few are given up on the way to a run of large objects.
const PAGE_FACTOR = { shrink: 8, grow: 4 };
// Parses in about a millisecond, and stays out of V8's large-object space.
const BATCH_BYTES = 64 * 1024;
// Left alone, a fast socket delivers 2 MB in one turn of the event loop.
const READ_BYTES_PER_TURN = 128 * 1024;
// The API server gives up on a list after 60 s.
const PAGE_TIMEOUT_MS = 65_000;
const MAX_RESUMES = 5;

const pageSizeAfter = (limit: number, bytesEach: number): number =>
  Math.min(Math.ceil(PAGE_BYTES / bytesEach), limit * PAGE_FACTOR.grow, PAGE_SIZE.most);

/**
 * Lists a kind in small batches, at least one, and lets the event loop turn before each. The next page is fetched
 * while this one is consumed, so two pages are held at most, as bytes.
 */
export async function* listPages(
  client: KubeApi,
  resource: ApiResource,
  options: ListOptions = {},
): AsyncGenerator<ListPage, void> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  if (options.signal?.aborted) abort();
  options.signal?.addEventListener('abort', abort);
  const prefetch = (size: number, token?: string) => {
    const page = fetchPage(client, resource, { ...options, signal: stop.signal }, size, token);
    // A failure is reported when the page is awaited, which a consumer that leaves early never does.
    page.catch(() => undefined);
    return page;
  };

  try {
    let next: ReturnType<typeof prefetch> | undefined = prefetch(options.pageSize ?? PAGE_SIZE.first);
    while (next) {
      const { envelope, batches, bytes, limit }: Awaited<ReturnType<typeof prefetch>> = await next;
      const token = textAt(envelope, 'metadata', 'continue');
      let onPage = batches.reduce((sum, { count }) => sum + count, 0);
      const size = Math.min(pageSizeAfter(limit, bytes / onPage), options.pageSize ?? Infinity);
      next = token ? prefetch(size, token) : undefined;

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
  client: KubeApi,
  resource: ApiResource,
  options: ListOptions,
  size: number,
  from?: string,
) {
  let limit = size;
  let token = from;
  for (let resumes = 0; ;) {
    try {
      const page = await readPage(client, resource, options, limit, token);
      if (page) return { ...page, limit };
      limit = Math.ceil(limit / PAGE_FACTOR.shrink);
    } catch (error) {
      if (resumes++ === MAX_RESUMES || options.onExpired !== 'resume' || !hasStatus(error, 410)) throw error;
      token = textAt(error.body, 'metadata', 'continue');
      if (!token) throw error;
    }
  }
}

/** Gives up, and returns nothing, if the page is too large and a smaller one can be asked for. */
async function readPage(
  client: KubeApi,
  resource: ApiResource,
  options: ListOptions,
  limit: number,
  token?: string,
) {
  const { labelSelector, fieldSelector, signal, timeoutMs = PAGE_TIMEOUT_MS } = options;
  const query = { labelSelector, fieldSelector, limit, continue: token };
  const request = { query, accept: acceptFor(options, 'list'), signal, timeoutMs };
  const splitter = new ListSplitter(BATCH_BYTES, options.fields);
  let bytes = 0;
  let turnedAt = 0;
  for await (const chunk of client.stream(collectionPath(resource, options.namespace), request)) {
    bytes += chunk.length;
    if (bytes > MAX_PAGE_BYTES && limit > 1) return undefined;
    splitter.push(chunk);
    if (bytes - turnedAt < READ_BYTES_PER_TURN) continue;
    turnedAt = bytes;
    await nextTurn();
  }
  return { ...splitter.end(), bytes };
}
