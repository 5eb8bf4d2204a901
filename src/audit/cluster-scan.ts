import { projectionOf } from '../k8s/field-set.js';
import { groupKind } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { KubeApi } from '../kube/client/kube-api.js';
import { ApiError } from '../kube/client/api-error.js';
import { listInto } from '../kube/watch/list-into.js';
import type { Auditor } from './auditor.js';
import { fieldsRead, type AuditTask } from './tasks.js';
import { KeptFields } from './kept-fields.js';
import { ListedNamespaces } from './listed-namespaces.js';
import { planListings, type Listing, type ServedKinds } from './listings.js';
import type { Result, Scan } from './results.js';

export interface ScannedCluster extends ServedKinds {
  readonly client: KubeApi;
  readonly pageSize?: number;
}

interface Source extends ScannedCluster {
  readonly namespaces: ListedNamespaces;
}

/** Tasks that had to wait for a list to end, as a `limit` waits for the kind that it counts. */
interface Backlog {
  readonly listing: Listing;
  readonly tasks: readonly AuditTask[];
}

/** Audits a cluster from lists alone. It keeps no whole object, and lists most kinds once. */
export async function* scanCluster(auditor: Auditor, cluster: ScannedCluster): Scan {
  const backlogs: Backlog[] = [];
  const kept = new KeptFields(() => auditor.freeBytes);
  const listings = await planListings(auditor, cluster);
  const namespaces = new ListedNamespaces(cluster.client, listings);
  const source = { ...cluster, namespaces };
  for (const listing of listings) {
    const [ready, waiting] = auditor.split(listing.tasks);
    const fields = fieldsRead(waiting);
    if (waiting.length > 0 && fields.keep !== 'all') kept.begin(listing, projectionOf(fields));
    try {
      yield* judgeAll(auditor, list(auditor, source, listing), ready, (object) => {
        if (listing.tasks.length > 0) auditor.coverage.objects++;
        kept.offer(listing, object);
      });
      if (waiting.length > 0) backlogs.push({ listing, tasks: waiting });
    } catch (error) {
      kept.take(listing);
      giveUp(auditor, listing, error);
    }
  }
  for (const backlog of backlogs) yield* catchUp(auditor, source, backlog, kept.take(backlog.listing));
}

/** Without `kept`, it lists the kind again. */
async function* catchUp(
  auditor: Auditor,
  cluster: Source,
  { listing, tasks }: Backlog,
  kept?: readonly KubeObject[],
): Scan {
  const [ready, blocked] = auditor.split(tasks);
  for (const { rule, requirements } of blocked)
    auditor.miss(rule, groupKind(listing.resource), auditor.whyNotReady(requirements) ?? '');
  if (ready.length === 0) return;
  const again = { ...listing, tasks: ready, listSinks: [] };
  try {
    yield* judgeAll(auditor, kept ? [kept] : list(auditor, cluster, again), ready);
  } catch (error) {
    giveUp(auditor, again, error);
  }
}

/** Fills the listing's sinks, and yields the objects for its rules to judge. */
async function* list(
  { settings: { signal, onProgress }, pacer }: Auditor,
  { client, pageSize, namespaces }: Source,
  listing: Listing,
): AsyncGenerator<readonly KubeObject[]> {
  const { name, resource, namespace, tasks, listSinks } = listing;
  const fields = fieldsRead([...tasks, ...listSinks]);
  const options = { namespace, fields, pageSize, signal };
  const sinks = listSinks.map(({ sink }) => sink);
  let done = 0;
  onProgress?.({ subject: name, done });
  for await (const { items, remaining } of listInto(client, resource, sinks, options, pacer)) {
    yield await namespaces.admit(listing, items);
    done += items.length;
    onProgress?.({ subject: name, done, total: remaining === undefined ? undefined : done + remaining });
  }
  namespaces.ended(listing);
}

async function* judgeAll(
  auditor: Auditor,
  batches: AsyncIterable<readonly KubeObject[]> | Iterable<readonly KubeObject[]>,
  tasks: readonly AuditTask[],
  take?: (object: KubeObject) => void,
): Scan {
  for await (const batch of batches) {
    let results: Result[] = [];
    for (const object of batch) {
      take?.(object);
      auditor.judge(object, tasks, results);
      if (!auditor.pacer.isDue) continue;
      yield results;
      results = [];
      await auditor.pause();
    }
    yield results;
  }
}

/** A kind that can't be read costs only the rules that need it. */
function giveUp(auditor: Auditor, { name, resource, tasks, listSinks }: Listing, error: unknown): void {
  auditor.settings.signal?.throwIfAborted();
  if (!(error instanceof ApiError)) throw error;
  const remedy = `; allow "list" on ${resource.plural} in the API group "${resource.group}"`;
  const reason = `${name} can't be listed: ${error.status === 403 ? `forbidden${remedy}` : error.message}`;
  for (const listSink of listSinks) listSink.failure = reason;
  for (const { rule } of tasks) auditor.miss(rule, groupKind(resource), reason);
}
