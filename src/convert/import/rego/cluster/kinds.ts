// Which kinds a path under `data.inventory` can reach. Tallygate watches a kind only if a policy names it.
import { groupKind, kindOf, type KindCatalog, type KindRef } from '../../../../k8s/kinds.js';
import type { Expr, Source } from '../model/expr.js';
import { textIn } from '../model/logic.js';
import { RegoProblem } from '../syntax/tree.js';

export interface KnownKinds {
  readonly catalog: KindCatalog;
  /** Those that the Constraint matches. */
  readonly matched: readonly KindRef[];
  /** Those that Gatekeeper is told to sync, or that the template says it needs. */
  readonly synced: readonly KindRef[];
}

const SAY_WHICH = 'import the Config or the SyncSet that syncs them in the same run';

export function kindsNamed(name: string, { catalog, matched, synced }: KnownKinds): KindRef[] {
  const all = [...catalog.named(name), ...matched, ...synced].filter(({ kind }) => kind === name);
  return [...new Map(all.map(({ group, kind }) => [groupKind({ group, kind }), { group, kind }])).values()];
}

function namesOf(kind: Expr, { synced }: KnownKinds, notes: string[]): string[] {
  const given = kind.type.values?.filter((value) => typeof value === 'string');
  const names = [...new Set(given ?? synced.map((one) => one.kind))];
  if (!given && names.length === 0)
    throw new RegoProblem(`it can't be told which kinds this reads from data.inventory; ${SAY_WHICH}`);
  if (textIn(kind) === undefined)
    notes.push(
      `it computes a kind to read from data.inventory, and will find only ${names.join(', ') || 'nothing'}; import it again for others`,
    );
  return names;
}

export function sourceOf(
  apiVersion: Expr,
  kind: Expr,
  isNamespaced: boolean,
  known: KnownKinds,
  notes: string[],
): Source {
  const fixed = textIn(apiVersion);
  const kinds = namesOf(kind, known, notes).flatMap((name) => {
    const found = fixed === undefined ? kindsNamed(name, known) : [kindOf({ apiVersion: fixed, kind: name })];
    if (found.length === 0)
      throw new RegoProblem(
        `the group of the kind ${name} is not known; import its CRD too, or ${SAY_WHICH}`,
      );
    // The core group has only ever had v1.
    return found.map((ref) => (ref.group === '' && ref.version === 'v1' ? { group: '', kind: name } : ref));
  });
  const isThere = ({ group, kind: name }: KindRef): boolean => {
    const isBuiltinElsewhere = group === '' && !known.catalog.find({ group, kind: name });
    return !isBuiltinElsewhere && known.catalog.find({ group, kind: name })?.namespaced !== !isNamespaced;
  };
  if (kinds.length > 0 && !kinds.some(isThere))
    notes.push(
      `data.inventory.${isNamespaced ? 'namespace' : 'cluster'} never has ${kinds.map(groupKind).join(' or ')}, so nothing is found there, as in Gatekeeper`,
    );
  return { kinds: kinds.filter(isThere), isNamespaced };
}
