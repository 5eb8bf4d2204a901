import type { Diagnostic } from '../../expression/context.js';
import { groupKind, kindName, type KindCatalog, type KindRef } from '../../k8s/kinds.js';
import { anyGlob } from '../../util/glob.js';
import { misspelt, nearest, suggestion } from '../../util/suggest.js';
import { quote } from '../../util/text.js';
import { listOfKinds } from './filters.js';
import type { Mention } from './mentions.js';
import { warningAt } from './warning.js';

/** By key, the values on any object of one kind, unless they are too many to keep. */
export type LabelValues = ReadonlyMap<string, ReadonlySet<string> | 'many'>;

/** What a cluster has, as far as it was asked. An answer is undefined where it is not known. */
export interface ClusterContents {
  readonly catalog: KindCatalog;
  namespaces(): Promise<readonly string[] | undefined>;
  nodeConditions(): Promise<readonly string[] | undefined>;
  /** Undefined too if there is no object of these kinds. */
  labels(kinds: readonly KindRef[]): Promise<readonly LabelValues[] | undefined>;
}

function aboutKind(kind: KindRef, catalog: KindCatalog, served: KindCatalog): string | undefined {
  if (catalog.find(kind) || !served.lacks(kind)) return undefined;
  const versions = catalog.versionsOf(kind);
  const likely =
    versions.length > 0
      ? kindName({ ...kind, version: versions[0] })
      : nearest(kindName(kind), catalog.preferred.map(groupKind));
  return `the cluster doesn't serve ${kindName(kind)}; ${likely ? `did you mean "${likely}"? If not, ` : ''}install its CRD, or remove it`;
}

/** `missing` says that the cluster lacks `word`. */
function aboutWord(
  word: string,
  known: readonly string[] | undefined,
  isNeeded: boolean,
  missing: string,
  otherwise: string,
): string | undefined {
  if (!known || known.includes(word)) return undefined;
  if (isNeeded) return missing + (suggestion(word, [...new Set(known)].sort()) || `; ${otherwise}`);
  const likely = misspelt(word, known);
  return likely && `${missing}; did you mean "${likely}"?`;
}

async function aboutLabel(
  { on, key, value, isNeeded }: Extract<Mention, { type: 'label' }>,
  cluster: ClusterContents,
): Promise<string | undefined> {
  const labels = on === '*' ? undefined : await cluster.labels(on);
  const values = (labels ?? []).flatMap((ofKind) => ofKind.get(key) ?? []);
  const none = `no ${listOfKinds(on)} in the cluster has the label`;
  const otherwise = 'correct it, or label those that are meant';
  if (values.length === 0)
    return aboutWord(
      key,
      labels?.flatMap((ofKind) => [...ofKind.keys()]),
      isNeeded,
      `${none} ${quote(key)}`,
      otherwise,
    );
  if (value === undefined || values.includes('many')) return undefined;
  return aboutWord(
    value,
    values.flatMap((ofKind) => Array.from(ofKind)),
    isNeeded,
    `${none} ${key}=${value}`,
    otherwise,
  );
}

async function aboutMention(
  mention: Mention,
  cluster: ClusterContents,
  catalog: KindCatalog,
): Promise<string | undefined> {
  switch (mention.type) {
    case 'kind':
      return aboutKind(mention.kind, catalog, cluster.catalog);
    case 'label':
      return aboutLabel(mention, cluster);
    case 'condition':
      return aboutWord(
        mention.name,
        await cluster.nodeConditions(),
        true,
        `no node reports the condition ${quote(mention.name)}`,
        'correct it, or install what reports it',
      );
    case 'namespace': {
      const { glob, isNeeded } = mention;
      const names = await cluster.namespaces();
      if (names?.some(anyGlob([glob]))) return undefined;
      return aboutWord(
        glob,
        names,
        isNeeded,
        `no namespace in the cluster fits ${quote(glob)}`,
        'correct it, or create the namespace',
      );
    }
  }
}

/** What a cluster lacks of these. `catalog` has its kinds, and those whose CRDs are about to be installed. */
export async function clusterWarnings(
  mentions: Iterable<Mention>,
  cluster: ClusterContents,
  catalog: KindCatalog,
): Promise<Diagnostic[]> {
  const warnings: Diagnostic[] = [];
  for (const mention of mentions) {
    const message = await aboutMention(mention, cluster, catalog);
    if (message) warnings.push(warningAt(mention, message));
  }
  return warnings;
}
