import { builtinCatalog, isBuiltin } from '../../../../k8s/builtins.js';
import { groupKind, isOnlyInFiles, kindName, type KindRef } from '../../../../k8s/kinds.js';
import type { JsonObject } from '../../../../util/json.js';
import { kindsInInput } from '../../input-kinds.js';

/** One entry of `kinds`. Each part is a glob. */
export interface KindPattern {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly subresource: string;
}

const VERSION = /^(\*|v\d+((alpha|beta)\d+)?)$/;
export const isGlobText = (text: string): boolean => /[*?]/.test(text);

export function kindPattern(written: string): KindPattern {
  if (written === '*/*') return { group: '*', version: '*', kind: '*', subresource: '*' };
  const parts = written.split('/');
  const length =
    parts.length === 4 ||
    (parts.length === 3 && !VERSION.test(parts[0] ?? '')) ||
    (parts.length === 3 && VERSION.test(parts[1] ?? '') && /^[A-Z]/.test(parts[2] ?? ''))
      ? 2
      : Number(parts.length > 1 && VERSION.test(parts[0] ?? ''));
  const [version = '*', group = '*'] = parts.splice(0, length).reverse();
  const [kind = '', subresource = ''] = parts.join('.').split('.');
  return { group, version, kind, subresource };
}

/** The kinds that a pattern names, if that can be told from the built-in kinds and the CRDs among the input. */
export function kindsOfPattern(
  { group, version, kind }: KindPattern,
  input: readonly JsonObject[],
): KindRef[] | undefined {
  if (isGlobText(kind) || (group !== '*' && isGlobText(group))) return undefined;
  const pinned = isGlobText(version) ? {} : { version };
  const known = kindsInInput(input)
    .named(kind)
    .filter((one) => [one.group, '*'].includes(group) && [one.version, '*'].includes(version));
  const builtIn = known.find((one) => one.group === '') ?? known.find(isBuiltin);
  // A built-in kind with one version needs no pin.
  if (builtIn)
    return [{ group: builtIn.group, kind, ...(builtinCatalog.versionsOf(builtIn).length !== 1 && pinned) }];
  const inGroup = (one: string): KindRef => ({ group: one, kind, ...pinned });
  if (known.length > 0) return Array.from(new Set(known.map((one) => one.group)), inGroup);
  if (group !== '*') return [inGroup(group)];
  return isOnlyInFiles({ group: 'policy', kind }) ? [inGroup('policy')] : undefined;
}

/** As `match.kinds` has it. */
export const writtenKind = (kind: KindRef): string =>
  !kind.version &&
  builtinCatalog.find(kind) &&
  builtinCatalog.named(kind.kind).every((one) => groupKind(one) === groupKind(kind))
    ? kind.kind
    : kindName(kind);

/** For a lookup. It is pinned where the preferred version is another, whose fields may differ. */
export function kindAtVersion(kind: Required<KindRef>, input: readonly JsonObject[]): string {
  const isPinned = kindsInInput(input).find(kind)?.preferred === false;
  return writtenKind(isPinned ? kind : { ...kind, version: undefined });
}
