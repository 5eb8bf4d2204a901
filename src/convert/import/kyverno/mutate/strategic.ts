// `patchStrategicMerge`: its anchors become conditions, and what is left a plain patch.
import { isList, isObject, type Json, type JsonObject } from '../../../../util/json.js';
import { toText } from '../../../../util/text.js';
import { and, binary, macro, not, or, TRUE, type CelExpr } from '../../../cel-printer.js';
import { allHold, type Test } from '../../builders/tests.js';
import { hasHoles, piecesOf } from '../expressions/holes.js';
import { textOfPieces } from '../expressions/jmespath.js';
import { bindItem } from '../expressions/lists.js';
import type { Names } from '../expressions/names.js';
import {
  assumed,
  certain,
  constantTerm,
  entryTerm,
  fieldTerm,
  itemsOrNone,
  typesOf,
  valueOrElse,
  type Term,
} from '../expressions/term.js';
import { anchoredKey } from '../patterns/anchors.js';
import { overList, patternOutcomes } from '../patterns/pattern.js';
import { isThere } from '../patterns/scalars.js';
import { treeTerm, valueTree, type PatchTree } from './patch-tree.js';

export interface Resolved {
  /** Absent if nothing is left. */
  readonly tree?: PatchTree;
  /** `()`, which in a list's item pick the items to patch, and elsewhere decide the whole patch. */
  readonly conditions: readonly Test[];
  /** `<()`, which always decide the whole patch. */
  readonly globals: readonly Test[];
  /** Whether anything is left of it for this object, if that depends on `+()` or on the items that a template picks. */
  readonly adds?: CelExpr;
}

function hasAnchor(value: Json | undefined, wanted: readonly string[], isInLists = true): boolean {
  if (isList(value)) return isInLists && value.some((item) => hasAnchor(item, wanted));
  return (
    isObject(value) &&
    Object.entries(value).some(
      ([key, inner]) => wanted.includes(anchoredKey(key).anchor ?? '') || hasAnchor(inner, wanted, isInLists),
    )
  );
}

function mapLeaves(value: Json, ofKey: (key: string) => string, ofLeaf: (leaf: Json) => Json): Json {
  if (isList(value)) return value.map((item) => mapLeaves(item, ofKey, ofLeaf));
  if (!isObject(value)) return ofLeaf(value);
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [ofKey(key), mapLeaves(inner ?? null, ofKey, ofLeaf)]),
  );
}

export const withoutAdditions = (value: Json): Json =>
  mapLeaves(
    value,
    (key) => (anchoredKey(key).anchor === 'add' ? anchoredKey(key).name : key),
    (leaf) => leaf,
  );

/** Whether all that it does is to set single values that are missing. `defaults` would also add to a map or a list. */
export const onlyAdds = (patch: JsonObject, target: Term): boolean =>
  Object.entries(patch).every(([key, value]) => {
    const { name, anchor } = anchoredKey(key);
    const existing = fieldTerm(target, name);
    if (anchor !== 'add')
      return !anchor && isObject(value) && Object.keys(value).length > 0 && onlyAdds(value, existing);
    const mayHaveParts = typesOf(existing).some((type) => type === 'map' || type === 'list');
    return typeof value !== 'object' && !(mayHaveParts && typeof value === 'string' && hasHoles(value));
  });

function conditionOn(value: Term, pattern: Json, names: Names): Test {
  // A condition compares scalars as text.
  const asText = mapLeaves(
    pattern,
    (key) => key,
    (leaf) => (typeof leaf === 'boolean' || typeof leaf === 'number' ? String(leaf) : leaf),
  );
  return allHold(
    isThere(value),
    pattern === '*'
      ? isThere(value)
      : patternOutcomes({ ...assumed(value), path: value.path }, asText, names).passes,
  );
}

/** What is there, or else what `+()` gives. */
function addition(existing: Term, written: Json, names: Names): PatchTree {
  const given = treeTerm(valueTree(withoutAdditions(written), names));
  const isWord = typeof given.constant === 'string' && /^[\w./-]*$/.test(given.constant);
  const fallback = isWord
    ? `'${toText(given.constant)}'`
    : ['number', 'boolean'].includes(typeof given.constant)
      ? toText(given.constant)
      : undefined;
  const path = existing.path && fallback && `${existing.path} ?? ${fallback}`;
  return { term: certain(valueOrElse(existing, given.value), given.shapes, { path }) };
}

function resolveMap(patch: JsonObject, target: Term, names: Names): Resolved {
  const entries: [Term, PatchTree][] = [];
  const conditions: Test[] = [];
  const globals: Test[] = [];
  const adds: CelExpr[] = [];
  for (const [written, given = null] of Object.entries(patch)) {
    const here = names.at(written);
    const { name, anchor } = anchoredKey(written);
    const key = textOfPieces(piecesOf(name), here);
    const existing = entryTerm(target, key);
    const addsInside =
      isObject(given) && Object.keys(given).some((inner) => anchoredKey(inner).anchor === 'add');
    if (anchor === 'add') {
      entries.push([key, addition(existing, given, here)]);
      adds.push(not(existing.present));
    } else if (anchor === 'condition' || anchor === 'global')
      (anchor === 'global' ? globals : conditions).push(
        addsInside ? isThere(existing) : conditionOn(existing, given, here),
      );
    else if (anchor) throw here.refusal('this anchor has a meaning only in a validation');
    if (anchor === 'add' || (anchor && !addsInside)) continue;
    const inner = resolvePatch(given, existing, here);
    if (inner.tree) {
      entries.push([key, inner.tree]);
      adds.push(inner.adds ?? TRUE);
    }
    conditions.push(...inner.conditions);
    globals.push(...inner.globals);
  }
  return { tree: entries.length > 0 ? { entries } : undefined, conditions, globals, adds: or(...adds) };
}

/** An item with anchors stands for each of the object's items that has a name and meets its conditions. */
function resolveTemplate(item: JsonObject, list: Term, names: Names): Resolved {
  if (hasAnchor(item, ['global'])) {
    const { item: one, inside, some } = overList(list, names);
    const { conditions, globals } = resolveMap(item, one, inside);
    if (!hasAnchor(item, ['condition'], false))
      return { conditions: [], globals: [some(allHold(...conditions, ...globals))] };
  }
  if (list.shapes.some((shape) => shape.type !== 'list' || !shape.mergeKeys.includes('name')))
    throw names.refusal(
      "this list's items are not merged by name, so Kyverno would drop the others; use patchesJson6902 in a foreach",
    );
  const [name, one, inside] = bindItem(list, names);
  const { tree, conditions, globals, adds = TRUE } = resolveMap(item, one, inside);
  const passes = and(...[...conditions, ...globals].map((test) => test.cel));
  const decisive = globals.length > 0 ? [{ cel: macro(itemsOrNone(list), 'exists', name, passes) }] : [];
  const fields = tree && 'entries' in tree ? tree.entries.filter(([key]) => key.constant !== 'name') : [];
  if (fields.length === 0) return { conditions: [], globals: decisive };
  const patch = treeTerm({
    entries: [[constantTerm('name'), { term: fieldTerm(one, 'name', true) }], ...fields],
  });
  // An item that is patched moves to the front, so one that lacks nothing is left out.
  const isPatched = and(passes, adds);
  const chosen = isPatched === TRUE ? itemsOrNone(list) : macro(itemsOrNone(list), 'filter', name, isPatched);
  return {
    tree: { term: certain(macro(chosen, 'map', name, patch.value), 'list') },
    conditions: [],
    globals: decisive,
    adds: macro(itemsOrNone(list), 'exists', name, isPatched),
  };
}

function resolveList(patch: readonly Json[], list: Term, names: Names): Resolved {
  if (!hasAnchor(patch, ['condition', 'global', 'add']))
    return { tree: valueTree(patch, names), conditions: [], globals: [] };
  const parts = patch.map((item, at): Resolved =>
    isObject(item) && hasAnchor(item, ['condition', 'global', 'add'])
      ? resolveTemplate(item, list, names.at(at))
      : { tree: { items: [valueTree(item, names.at(at))] }, conditions: [], globals: [] },
  );
  const [first, ...others] = parts.flatMap(({ tree }) => tree ?? []);
  const joined =
    first && others.reduce((all, tree) => binary(all, '+', treeTerm(tree).value), treeTerm(first).value);
  const tree = others.length > 0 && joined ? { term: certain(joined, 'list') } : first;
  const adds = or(...parts.flatMap((part) => (part.tree ? (part.adds ?? TRUE) : [])));
  return { tree, conditions: [], globals: parts.flatMap(({ globals }) => globals), adds };
}

/** `target` is what the object has at the same place. */
export function resolvePatch(patch: Json, target: Term, names: Names): Resolved {
  if (isObject(patch)) return resolveMap(patch, target, names);
  if (isList(patch)) return resolveList(patch, target, names);
  return {
    tree: valueTree(
      patch,
      names.defining('@', () => assumed(target)),
    ),
    conditions: [],
    globals: [],
  };
}
