import { listPages } from '../cluster/list-pages.js';
import { deepEqual, listAt, objectAt, own, textAt } from '../model/json.js';
import { apiVersionOf, type ApiResource, type KindCatalog } from '../model/kinds.js';
import { namespaceOf, objectKey, uidOf, type KubeObject } from '../model/kube-object.js';
import { bytesPerReport, reportBody } from './report-body.js';
import { seriesOfReport, type ReportEntries, type SeriesSet } from './report-entries.js';
import { isOwnReport, OWNER, OWNER_LABEL, REPORT_NAME, servedReportKinds } from './report-formats.js';
import type { Gap } from './results.js';
import type { Writes } from './writes.js';

// Two pages are in memory at once.
const PAGE_SIZE = 50;

interface Publication {
  readonly writes: Writes;
  readonly resource: ApiResource;
  readonly found: ReportEntries['byNamespace'];
  readonly gaps: readonly Gap[];
}

/** Brings the stored reports into line with a scan, in each format that the cluster serves. */
export async function publishReports(
  writes: Writes,
  catalog: KindCatalog,
  { byNamespace: found }: ReportEntries,
  gaps: readonly Gap[],
): Promise<void> {
  for (const resource of servedReportKinds(catalog))
    await writes.attempt(`listing ${resource.plural}`, () => publish({ writes, resource, found, gaps }));
}

/** Compares with what is stored rather than with a memory, so a restart rewrites nothing and an edit is undone. */
async function publish(publication: Publication): Promise<void> {
  const { writes, resource, found } = publication;
  const { client, signal } = writes;
  const missing = new Set(
    [...found.keys()].filter((namespace) => resource.namespaced === (namespace !== '')),
  );
  const subject = (namespace: string): string => `${resource.kind} ${objectKey(namespace, REPORT_NAME)}`;

  const labelSelector = `${OWNER_LABEL}=${OWNER}`;
  const options = { labelSelector, pageSize: PAGE_SIZE, onExpired: 'resume', signal } as const;
  for await (const { items } of listPages(client, resource, options)) {
    for (const stored of items.filter(isOwnReport)) {
      missing.delete(namespaceOf(stored));
      await writes.attempt(subject(namespaceOf(stored)), () => revise(publication, stored));
    }
  }
  for (const namespace of missing) {
    const report = {
      apiVersion: apiVersionOf(resource),
      kind: resource.kind,
      metadata: { name: REPORT_NAME, namespace: namespace || undefined, labels: { [OWNER_LABEL]: OWNER } },
      ...reportBody(new Map(found.get(namespace)), bytesPerReport(found.size)),
    };
    // A report of this name that someone else made is a conflict, and stays as it is.
    await writes.attempt(subject(namespace), () => client.create(resource, report, { signal }));
  }
}

async function revise({ writes, resource, found, gaps }: Publication, stored: KubeObject): Promise<void> {
  const { client, signal } = writes;
  const namespace = namespaceOf(stored);
  const series: SeriesSet = new Map([...(found.get(namespace) ?? []), ...unverified(stored, gaps)]);
  if (series.size === 0 && gaps.length === 0) {
    const preconditions = {
      uid: uidOf(stored),
      resourceVersion: textAt(stored, 'metadata', 'resourceVersion'),
    };
    await client.delete(resource, namespace, REPORT_NAME, { preconditions, signal });
    return;
  }
  const body = reportBody(series, bytesPerReport(found.size));
  if (deepEqual(body, { summary: own(stored, 'summary'), results: listAt(stored, 'results') })) return;
  const metadata = { ...objectAt(stored, 'metadata'), managedFields: undefined };
  await client.replace(resource, { ...stored, metadata, ...body }, { signal });
}

/** What an earlier run found where this one could not look. It stands until a run can. */
function unverified(stored: KubeObject, gaps: readonly Gap[]): SeriesSet {
  const earlier = gaps.length > 0 ? [...seriesOfReport(stored)] : [];
  return new Map(
    earlier.filter(([, { policy, rule, kind }]) =>
      gaps.some((gap) => gap.policy === policy && gap.rule === rule && (gap.kind ?? kind) === kind),
    ),
  );
}
