// `patchesJson6902`: text into which variables are put before it is read as YAML.
import { z } from 'zod';
import { anyValue } from '../../../../expression/condition-schema.js';
import { parseDocuments } from '../../../../files/documents.js';
import { messageOf } from '../../../../util/errors.js';
import { isList, isObject, own, type Json } from '../../../../util/json.js';
import { parseField } from '../../conversion.js';
import { withMarks, unmarked } from '../expressions/holes.js';
import { textOfPieces } from '../expressions/jmespath.js';
import type { Names } from '../expressions/names.js';
import { constantTerm, type Term } from '../expressions/term.js';
import { textTree, type PatchTree } from './patch-tree.js';

const operationsSchema = z.array(
  z.object({
    op: z.enum(['add', 'remove', 'replace', 'move', 'copy', 'test']),
    path: z.string(),
    from: z.string().optional(),
    value: anyValue.optional(),
  }),
);

export interface JsonPatch {
  readonly tree: PatchTree;
  /** A pointer has a variable in it. A template would escape its slashes, which Kyverno leaves to the author. */
  readonly needsCel: boolean;
}

export function jsonPatchTree(written: string, names: Names): JsonPatch {
  const { text, holes } = withMarks(written);
  const isQuoted = (value: string): boolean => text.includes(`"${value}"`) || text.includes(`'${value}'`);
  const treeOf = (value: Json): PatchTree => {
    if (typeof value === 'string') return textTree(unmarked(value, holes), names, !isQuoted(value));
    if (isList(value)) return { items: value.map(treeOf) };
    if (!isObject(value)) return { term: constantTerm(value) };
    return {
      entries: Object.entries(value).map(([key, field]) => [
        textOfPieces(unmarked(key, holes), names),
        treeOf(field ?? null),
      ]),
    };
  };
  let parsed: Json | undefined;
  try {
    // Under a key, since a list at the top would be read as several documents.
    parsed = own(
      parseDocuments(`operations:\n${text.replace(/^/gm, '  ')}`, 'patchesJson6902')[0]?.value,
      'operations',
    );
  } catch (error) {
    throw names.refusal(`it is not YAML: ${messageOf(error)}`);
  }
  const operations = parseField(operationsSchema, parsed ?? [], names.place);
  const items = operations.map(({ op, path, from, value }): PatchTree => {
    const field = (name: string, tree: PatchTree): [Term, PatchTree] => [constantTerm(name), tree];
    const pointer = (given: string): PatchTree => textTree(unmarked(given, holes), names, false);
    return {
      entries: [
        field('op', treeOf(op)),
        field('path', pointer(op === 'add' ? path.replace(/\/-1$/, '/-') : path)),
        ...(from === undefined ? [] : [field('from', pointer(from))]),
        ...(['add', 'replace', 'test'].includes(op) ? [field('value', treeOf(value ?? null))] : []),
        ...(op === 'remove' ? [field('optional', treeOf(true))] : []),
      ],
    };
  });
  return {
    tree: { items },
    needsCel: operations.some(({ path, from = '' }) => (path + from).includes('__hole')),
  };
}
