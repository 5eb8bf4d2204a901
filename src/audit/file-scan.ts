import { isNamedKind } from '../engine/named-kinds.js';
import { withDefaults } from '../engine/static-engine.js';
import { resourceKey } from '../files/baseline/identity.js';
import { asStoredObject, whyUnknownKind, type ObjectDocument } from '../files/object-files.js';
import { Regions, type Region } from '../files/regions.js';
import { formatLocation, LocatedError } from '../files/source.js';
import { projectionOf, type Projection } from '../k8s/field-set.js';
import { kindName, kindOf, type KindCatalog, type KindRef } from '../k8s/kinds.js';
import { displayNameOf, nameOf, namespaceOf, refOf, type KubeObject } from '../k8s/kube-object.js';
import { isReview } from '../k8s/review.js';
import type { FieldPath } from '../util/errors.js';
import { withValueAt } from '../util/json.js';
import { counted, printable } from '../util/text.js';
import type { Auditor, ListSink } from './auditor.js';
import { requirementsOfRule, fieldsRead, type AuditTask } from './tasks.js';
import type { Result, Scan } from './results.js';
import { Spool } from './spool.js';

export interface ScannedFiles {
  readonly documents: AsyncIterable<ObjectDocument>;
  readonly catalog: KindCatalog;
  /** Whether results say where in a file they are, which costs a second look at the text. */
  readonly locates?: boolean;
  /** Takes what is suspect about the input, a line at a time. */
  readonly warn?: (line: string) => void;
}

/** What becomes of the objects of one kind and version. */
interface KindPlan {
  readonly listSinks: readonly ListSink[];
  readonly ready: readonly AuditTask[];
  /** Files are in no order, so a rule that reads other objects waits until all have been read. */
  readonly waiting: readonly AuditTask[];
  readonly project: Projection;
}

const BATCH_SIZE = 200;

function plannerFor(auditor: Auditor): (object: KubeObject) => KindPlan {
  const known = new Map<string, KindPlan>();
  const decide = (kind: Required<KindRef>): KindPlan => {
    const [ready, waiting] = auditor.split(auditor.tasksOn(kind));
    const listSinks = auditor.listSinks.filter(({ source }) => isNamedKind(source.kind, kind));
    return { listSinks, ready, waiting, project: projectionOf(fieldsRead(waiting)) };
  };
  return (object) => {
    const kind = kindOf(object);
    let plan = known.get(kindName(kind));
    if (!plan) known.set(kindName(kind), (plan = decide(kind)));
    return plan;
  };
}

/** Passes the documents on, and warns of the first of each unknown kind, or of there being none. */
async function* withWarnings(
  { documents, catalog, warn }: ScannedFiles,
  { coverage }: Auditor,
): AsyncGenerator<ObjectDocument> {
  const seen = new Set<string>();
  for await (const document of documents) {
    const kind = kindOf(document.value);
    const why =
      seen.size < seen.add(kindName(kind)).size && !isReview(document.value) && whyUnknownKind(kind, catalog);
    if (why) warn?.(printable(`${formatLocation(document.locate(['kind']))}: warning: ${why}`));
    yield document;
  }
  // As when the command before a pipe has failed.
  if (seen.size + coverage.unreadable.length === 0) warn?.('warning: no object was found in the inventory');
}

/** Objects that have only `generateName` would be one to an index. The first keeps the name that results give it. */
function namer(): (object: KubeObject) => KubeObject {
  const counts = new Map<string, number>();
  return (object) => {
    if (nameOf(object)) return object;
    const key = resourceKey(refOf(object));
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    const name = displayNameOf(object) + (count > 1 ? `(${count})` : '');
    return withValueAt(object, ['metadata', 'name'], name) as KubeObject;
  };
}

/** Undefined for a document that no cluster could hold, which is noted. */
function storedIn(document: ObjectDocument, { coverage }: Auditor): KubeObject | undefined {
  try {
    return asStoredObject(document);
  } catch (error) {
    if (!(error instanceof LocatedError)) throw error;
    coverage.unreadable.push(error);
    return undefined;
  }
}

/** Audits the objects in files, reading each once. For rules that wait for the end, the fields they read are spooled. */
export async function* scanFiles(auditor: Auditor, files: ScannedFiles): Scan {
  const { catalog, locates } = files;
  const { policies, onProgress, serverDefaults, namespace } = auditor.settings;
  auditor.require(
    [...auditor.rules].flatMap((rule) =>
      rule.audits.flatMap((route) => requirementsOfRule(policies, { rule, route }, auditor.readsPlugins)),
    ),
  );
  const planFor = plannerFor(auditor);
  const backlog = new Spool<[object: KubeObject, Region | null, written: KubeObject | null]>();
  const regions = new Regions();
  const named = namer();
  let results: Result[] = [];
  let done = 0;

  for await (const document of withWarnings(files, auditor)) {
    const stored = storedIn(document, auditor);
    if (!stored) continue;
    const given = withDefaults(stored, catalog, namespace);
    const object = serverDefaults ? serverDefaults.received(given) : given;
    const written = object === given ? undefined : given;
    // A pipe is read once, so what decides defaults in it counts from here on.
    if (serverDefaults) serverDefaults.add(object);
    const { listSinks, ready, waiting, project } = planFor(object);
    const locate = locates ? (place: FieldPath) => regions.of(document, place) : undefined;
    const indexed = listSinks.length > 0 ? named(object) : object;
    for (const { source, sink } of listSinks)
      if (source.namespace === '' || source.namespace === namespaceOf(object)) sink.upsert(indexed);
    if (namespace === undefined || namespace === namespaceOf(object)) {
      if (ready.length + waiting.length > 0) auditor.coverage.objects++;
      auditor.judge(object, ready, results, locate, written);
      if (waiting.length > 0)
        backlog.push([
          project(indexed) as KubeObject,
          locate?.([]) ?? null,
          written ? (project(written) as KubeObject) : null,
        ]);
    }
    if (++done % BATCH_SIZE !== 0 && results.length < BATCH_SIZE) continue;
    onProgress?.({ subject: document.file, done });
    yield results;
    results = [];
  }

  const [first, ...others] = auditor.coverage.unreadable;
  if (first) {
    const more = others.length > 0 ? ` (and ${counted(others.length, 'other place')} can't be read)` : '';
    // With a part of the inventory missing, a rule that looks at other objects could report false violations.
    for (const listSink of auditor.listSinks) listSink.failure = first.message + more;
    for (const rule of auditor.rules) auditor.miss(rule, undefined, first.message + more);
    yield results;
    return;
  }

  for (const { sink } of auditor.listSinks) await auditor.pacer.finish(sink.endList());
  for (const [object, region, written] of backlog.drain()) {
    auditor.judge(object, planFor(object).waiting, results, () => region ?? undefined, written ?? undefined);
    if (results.length < BATCH_SIZE) continue;
    yield results;
    results = [];
  }
  yield results;
}
