import { z } from 'zod';
import { selectorSchema, type ConditionSpec } from '../../../expression/condition-schema.js';
import { groupKind } from '../../../k8s/kinds.js';
import type { MatchSpec, PolicySpec } from '../../../policy/schema.js';
import { FALSE } from '../../cel-printer.js';
import { anyOf, celCondition, isLike } from '../builders/conditions.js';
import { unlessEmpty } from '../builders/policies.js';
import { isOpen, kindConditions, listedKinds, type KindSet } from './kinds.js';

const glob = z.string().regex(/^\*?[^*?]*\*?$/, 'a star may only start or end the text');
const globs = z.array(glob.min(1));

/** Strict, since passing over a field would widen the match. */
export const matchSchema = z
  .strictObject({
    kinds: z.array(z.strictObject({ apiGroups: z.array(z.string()), kinds: z.array(z.string()) }).partial()),
    scope: z.string(),
    namespaces: globs,
    excludedNamespaces: globs,
    labelSelector: selectorSchema,
    namespaceSelector: selectorSchema,
    name: glob,
    source: z.enum(['', 'All', 'Original', 'Generated']),
  })
  .partial();
export type GatekeeperMatch = z.infer<typeof matchSchema>;

const unlessAny = (list: string[] = []): string[] | undefined =>
  list.length === 0 || list.includes('*') ? undefined : list;

export const kindSetsOf = ({ kinds = [] }: GatekeeperMatch): KindSet[] =>
  kinds.length === 0
    ? [{}]
    : kinds.map((entry) => ({ groups: unlessAny(entry.apiGroups), kinds: unlessAny(entry.kinds) }));

/** Gatekeeper tries only a glob that ends in a star on generateName. `match.names` would try every glob on it. */
function nameConditions(name = ''): ConditionSpec[] {
  if (name === '' || name === '*') return [];
  const fields = name.endsWith('*') ? ['name', 'generateName'] : ['name'];
  return [anyOf(fields.map((field) => isLike(`object.metadata.${field}`, name)))];
}

function whyNeverFires({ source }: GatekeeperMatch, kinds: readonly string[]): string | undefined {
  if (source === 'Generated')
    return 'source: Generated matches no real object; to judge the pods of workloads, use match.podTemplates';
  return kinds.length === 0
    ? 'its match names no kind that it could apply to; check apiGroups and kinds'
    : undefined;
}

/** The requests that a converted policy applies to. */
export interface AppliesTo {
  readonly sets: readonly KindSet[];
  /** How to write the kinds, if not by their plain names. */
  readonly names?: readonly string[];
  readonly where?: readonly ConditionSpec[];
  readonly operations?: MatchSpec['operations'];
}

/** The fields of a policy that say who is judged. */
export function convertMatch(
  match: GatekeeperMatch,
  { sets, names, where = [], operations }: AppliesTo,
  notes: string[],
): Pick<PolicySpec, 'failurePolicy'> & { match: MatchSpec } {
  const isWildcard = sets.some(isOpen);
  const kinds = isWildcard ? ['*'] : [...(names ?? listedKinds(sets).map(groupKind))];
  const reason = whyNeverFires(match, kinds);
  if (reason) {
    notes.push(`it will never fire, as in Gatekeeper: ${reason}`);
    return {
      match: { kinds: isWildcard || kinds.length === 0 ? ['Pod'] : kinds, where: [celCondition(FALSE)] },
    };
  }
  if (isWildcard) {
    notes.push(
      "its match is open to any group or kind, so every write goes to the webhook, under failurePolicy Ignore like Gatekeeper's; naming the kinds is cheaper, and can fail closed",
    );
  }
  const listed = listedKinds(sets).map(({ kind }) => kind);
  for (const kind of isWildcard ? [] : sets.flatMap((set) => set.kinds ?? []))
    if (!listed.includes(kind)) notes.push(`its apiGroups have no kind ${kind}, so that was left out`);
  const byNamespace = {
    scope: match.scope === 'Cluster' || match.scope === 'Namespaced' ? match.scope : undefined,
    namespaces: unlessEmpty(match.namespaces),
    excludeNamespaces: unlessEmpty(match.excludedNamespaces),
    namespaceSelector: match.namespaceSelector,
  } satisfies MatchSpec;
  return {
    failurePolicy: isWildcard ? 'Ignore' : undefined,
    match: {
      kinds,
      operations,
      ...byNamespace,
      withoutNamespace: Object.values(byNamespace).some(Boolean) ? 'AsClusterScoped' : undefined,
      objectSelector: match.labelSelector,
      where: unlessEmpty([
        ...(isWildcard ? kindConditions(sets) : []),
        ...nameConditions(match.name),
        ...where,
      ]),
    },
  };
}
