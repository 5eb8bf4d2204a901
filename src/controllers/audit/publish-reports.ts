import { OWNER, OWNER_LABEL, REPORT_NAME, servedReportKinds } from '../../audit/report-kinds.js';
import type { Gap } from '../../audit/results.js';
import { apiVersionOf, type ApiResource, type KindCatalog } from '../../k8s/kinds.js';
import { labelsOf, namespaceOf, objectKey, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { ruleId } from '../../policy/rule-ref.js';
import { deepEqual, objectAt, textAt, type JsonObject } from '../../util/json.js';
import { bytesPerReport, reportBody } from './report-body.js';
import { seriesOfReport, type ReportEntries, type SeriesSet } from './report-entries.js';
import { bodyOf, ReportSeal } from './report-seal.js';
import type { Writes } from './writes.js';

// Two pages are in memory at once.
const PAGE_SIZE = 50;

interface Publication {
  readonly writes: Writes;
  readonly seal: ReportSeal;
  readonly resource: ApiResource;
  readonly found: ReportEntries['byNamespace'];
  /** The gaps, by `gapKey`. */
  readonly unread: ReadonlySet<string>;
}

const gapKey = ({ policy, rule }: Pick<Gap, 'policy' | 'rule'>, kind = '*'): string =>
  `${ruleId({ policy, rule })} ${kind}`;

const subjectOf = ({ kind }: ApiResource, namespace: string): string =>
  `${kind} ${objectKey(namespace, REPORT_NAME)}`;

/** Brings the stored reports into line with a scan, in each format that the cluster serves. */
export async function publishReports(
  writes: Writes,
  { catalog, ownNamespace }: { catalog: KindCatalog; ownNamespace: string },
  { byNamespace: found }: ReportEntries,
  gaps: readonly Gap[],
): Promise<void> {
  const resources = servedReportKinds(catalog);
  if (resources.length === 0) return;
  const unread = new Set(gaps.map((gap) => gapKey(gap, gap.kind)));
  await writes.step('the key that seals reports', async () => {
    const seal = await ReportSeal.open(writes.client, ownNamespace, writes.signal);
    for (const resource of resources)
      await writes.step(`listing ${resource.plural}`, () =>
        publish({ writes, seal, resource, found, unread }),
      );
  });
}

/** Compares with what is stored rather than with a memory, so a restart rewrites nothing and an edit is undone. */
async function publish(publication: Publication): Promise<void> {
  const { writes, resource, found } = publication;
  const { client, signal } = writes;
  const missing = new Set(
    [...found.keys()].filter((namespace) => resource.namespaced === (namespace !== '')),
  );

  const fieldSelector = `metadata.name=${REPORT_NAME}`;
  const options = { fieldSelector, pageSize: PAGE_SIZE, onExpired: 'resume', signal } as const;
  for await (const { items } of listPages(client, resource, options)) {
    for (const stored of items) {
      missing.delete(namespaceOf(stored));
      await writes.write('report', subjectOf(resource, namespaceOf(stored)), () =>
        revise(publication, stored),
      );
    }
  }
  for (const namespace of missing)
    await writes.write('report', subjectOf(resource, namespace), () => create(publication, namespace));
}

const bodyWith = ({ found }: Publication, namespace: string, earlier: SeriesSet = new Map()): JsonObject =>
  reportBody(new Map([...(found.get(namespace) ?? []), ...earlier]), bytesPerReport(found.size));

async function create(publication: Publication, namespace: string): Promise<void> {
  const { writes, seal, resource } = publication;
  const report = seal.sealed({
    apiVersion: apiVersionOf(resource),
    kind: resource.kind,
    metadata: { name: REPORT_NAME, namespace: namespace || undefined, labels: { [OWNER_LABEL]: OWNER } },
    ...bodyWith(publication, namespace),
  });
  await replace(publication, await writes.client.create(resource, report, writes.call));
}

function replace({ writes, seal, resource }: Publication, report: KubeObject): Promise<unknown> {
  const labels = { ...labelsOf(report), [OWNER_LABEL]: OWNER };
  const metadata = { ...objectAt(report, 'metadata'), labels, managedFields: undefined };
  return writes.client.replace(resource, seal.sealed({ ...report, metadata }), writes.call);
}

async function revise(publication: Publication, stored: KubeObject): Promise<void> {
  const { writes, seal, resource, found, unread } = publication;
  const namespace = namespaceOf(stored);
  if (!seal.isOurs(stored, bodyWith(publication, namespace))) {
    const reason = `${subjectOf(resource, namespace)}: someone else made it; delete it to get Tallygate's`;
    if (found.has(namespace)) writes.hindered('report', 'taken', reason);
    return;
  }
  if (!found.has(namespace) && unread.size === 0) {
    const preconditions = {
      uid: uidOf(stored),
      resourceVersion: textAt(stored, 'metadata', 'resourceVersion'),
    };
    await writes.client.delete(resource, namespace, REPORT_NAME, { preconditions, ...writes.call });
    return;
  }
  const body = bodyWith(publication, namespace, unverified(stored, unread));
  const isCurrent =
    seal.isSealed(stored) && labelsOf(stored)[OWNER_LABEL] === OWNER && deepEqual(body, bodyOf(stored));
  if (!isCurrent) await replace(publication, { ...stored, ...body });
}

/** What an earlier run found where this one could not look. It stands until a run can. */
function unverified(stored: KubeObject, unread: Publication['unread']): SeriesSet {
  const earlier = unread.size > 0 ? [...seriesOfReport(stored)] : [];
  return new Map(earlier.filter(([, one]) => unread.has(gapKey(one)) || unread.has(gapKey(one, one.kind))));
}
