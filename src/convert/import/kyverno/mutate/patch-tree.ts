import { isList, isObject, objectAt, type Json } from '../../../../util/json.js';
import { toText } from '../../../../util/text.js';
import { piecesOf, type Piece } from '../expressions/holes.js';
import { textOfPieces, listTerm, mapTerm, substituted } from '../expressions/jmespath.js';
import type { Names } from '../expressions/names.js';
import { constantTerm, isOnly, spoilsNextPiece, type Term } from '../expressions/term.js';

/** A value of which parts are worked out. It is written as YAML with templates, or inside a loop as CEL. */
export type PatchTree =
  | { readonly term: Term; readonly pieces?: readonly Term[] }
  | { readonly items: readonly PatchTree[] }
  | { readonly entries: readonly (readonly [key: Term, value: PatchTree])[] };

/** A string is a whole `term`, or text with variables in it. */
export function textTree(pieces: readonly Piece[], names: Names, keepsType = true): PatchTree {
  const [only] = pieces;
  if (keepsType && typeof only === 'object' && pieces.length === 1)
    return { term: substituted('', names, true, () => [only]), pieces: [shown(only, names)] };
  const term = textOfPieces(pieces, names);
  const parts = pieces.length > 1 ? pieces.map((piece) => shown(piece, names, true)) : undefined;
  return { term, pieces: parts?.slice(0, -1).some(spoilsNextPiece) ? undefined : parts };
}

/** A template's missing value is an error too, so a plain path will do there. */
function shown(piece: Piece, names: Names, isInText = false): Term {
  const lenient = substituted('', names, false, () => [piece]);
  if (lenient.path !== undefined && (!isInText || isOnly(lenient, 'string'))) return lenient;
  return isInText ? textOfPieces([piece], names) : substituted('', names, true, () => [piece]);
}

export function valueTree(value: Json, names: Names, split = piecesOf): PatchTree {
  if (typeof value === 'string') return textTree(split(value), names);
  if (isList(value)) return { items: value.map((item, at) => valueTree(item, names.at(at), split)) };
  if (!isObject(value)) return { term: constantTerm(value) };
  return {
    entries: Object.entries(value).map(([key, field]) => [
      textOfPieces(split(key), names),
      valueTree(field ?? null, names.at(key), split),
    ]),
  };
}

export function treeTerm(tree: PatchTree): Term {
  if ('term' in tree) return tree.term;
  return 'items' in tree
    ? listTerm(tree.items.map(treeTerm))
    : mapTerm(tree.entries.map(([key, value]) => [key, treeTerm(value)]));
}

/** For a tree that is a map. */
export const fieldsTemplate = (tree: PatchTree, names: Names): Record<string, Json> =>
  objectAt(treeTemplate(tree, names)) as Record<string, Json>;

export function treeTemplate(tree: PatchTree, names: Names, hint = 'patch'): Json {
  if ('items' in tree) return tree.items.map((item) => treeTemplate(item, names, hint));
  if ('entries' in tree) {
    return Object.fromEntries(
      tree.entries.map(([key, value]) => [
        toText(names.template(key, 'key')),
        treeTemplate(
          value,
          names,
          typeof key.constant === 'string' ? key.constant.replace(/.*\//, '') : hint,
        ),
      ]),
    );
  }
  const [only, ...others] = tree.pieces ?? [tree.term];
  if (only && others.length === 0) return names.template(only, hint);
  return [only ?? tree.term, ...others].map((piece) => toText(names.template(piece, hint))).join('');
}
