import type { Context } from '../../expression/context.js';
import { whyNoValue } from '../../expression/explain/paths.js';
import { compileSinglePath, type Path } from '../../expression/path.js';
import type { RecordedRead } from '../../expression/reads.js';
import type { Scope } from '../../expression/scope.js';
import { canonical, isList, type Json } from '../../util/json.js';
import { toText, truncate } from '../../util/text.js';

/** One part of a group's key. */
export interface KeyPart {
  readonly path: Path;
  readonly reads: readonly RecordedRead[];
}

/** Undefined if a part is missing. */
export function groupBy(parts: readonly KeyPart[], scope: Scope): string | undefined {
  const values = parts.map(({ path }) => path.one(scope) ?? null);
  return values.includes(null) ? undefined : canonical(values);
}

/** For when `groupBy` has found none. */
export const whyNoGroup = (parts: readonly KeyPart[], scope: Scope): readonly string[] =>
  scope.aside(() =>
    parts
      .filter(({ path }) => path.one(scope) === undefined)
      .map(({ path }) => `it is in no group: ${whyNoValue(path, scope)}`),
  );

export function compileKey(sources: readonly string[] = [], context: Context): KeyPart[] {
  return sources.map((source, index) => {
    const reads: RecordedRead[] = [];
    const here = context.at('per', index).recordingInto(reads);
    return { path: compileSinglePath(source, here, 'each part of a key is one value'), reads };
  });
}

/** A group's key as people read it. */
export function groupLabel(group: string): string {
  const parts = JSON.parse(group) as Json;
  return isList(parts) && parts.length > 0 ? truncate(parts.map(toText).join(', '), 253) : 'the cluster';
}

/** `namespace` or `projectId`: the last word of a path says best what a group is. */
export function lastWord(path: string): string {
  if (path === 'node.metadata.name') return 'node';
  return /([\w-]+)\W*$/.exec(path.replace(/\?\?.*/, ''))?.[1] ?? path;
}

/** A tenant knows these by what they are, and not by where a policy reads them. */
const PART_NAMES: ReadonlyMap<string, string> = new Map([
  ['namespaceObject.metadata.name', 'namespace'],
  ['object.spec.nodeName', 'node'],
]);

/** As in `namespace team-a`, or `the group of team blue and node n1`. */
export function describeGroup(per: readonly string[] | undefined, group: string): string {
  const values = JSON.parse(group) as Json;
  if (!per?.length || !isList(values)) return groupLabel(group);
  const parts = per.map(
    (path, at) => `${PART_NAMES.get(path) ?? lastWord(path)} ${truncate(toText(values[at]), 253)}`,
  );
  return per.length > 1 ? `the group of ${parts.join(' and ')}` : parts.join('');
}

/** As it was first released, for `Finding.formerly`. */
export const formerGroup = (per: readonly string[] | undefined, group: string): string =>
  `${(per ?? []).map(lastWord).join(', ')} ${groupLabel(group)}`.trim();
