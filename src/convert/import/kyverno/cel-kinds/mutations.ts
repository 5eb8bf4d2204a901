// One entry of a MutatingPolicy's `mutations`, as the body of a `mutate` rule.
import { z } from 'zod';
import { anyValue, type ConditionSpec } from '../../../../expression/condition-schema.js';
import type { RuleSpec } from '../../../../policy/schema.js';
import type { FieldPath } from '../../../../util/errors.js';
import { parsePointer } from '../../../../util/json-patch.js';
import { isObject, withValueAt, type Json } from '../../../../util/json.js';
import { literal } from '../../../cel-printer.js';
import { CelTokens, editCel, type TokenSpan } from '../../admission-policy/cel-tokens.js';
import type { Translation } from '../../admission-policy/translation.js';
import { escapeTemplate, escapeTemplates } from '../../builders/templates.js';
import { Unconvertible } from '../../conversion.js';
import { constantValueOf } from './constants.js';

type Mutate = NonNullable<RuleSpec['mutate']>;

export interface MutationBody {
  readonly when: readonly ConditionSpec[];
  /** `templateAt` is where a controller has the pod that the mutation is written for. */
  at(templateAt: readonly string[]): Mutate;
}

const patchSchema = z
  .array(
    z.object({
      op: z.enum(['add', 'remove', 'replace', 'move', 'copy', 'test']),
      path: z.string().regex(/^(\/([^~]|~[01])*)?$/),
      from: z.string().optional(),
      value: anyValue.optional(),
    }),
  )
  .min(1);

/** Server-side apply adds to the set of finalizers, where `merge` would replace it. */
const keepingFinalizers = (cel: string): string =>
  editCel(cel, (tokens, at) => {
    const span = tokens.has(at, "'metadata'", ':') ? entryOf(tokens, at + 2, 'finalizers') : undefined;
    return (
      span && { span, text: `(object.metadata.?finalizers.orValue([]) + (${tokens.text(span)})).distinct()` }
    );
  });

/** Whether it puts new items before a list of the object's. Server-side apply keeps that order, and `merge` appends. */
function prepends(cel: string): boolean {
  const tokens = new CelTokens(cel);
  return tokens.positions.some((at) => {
    const open = tokens.partner(at);
    const isFirst = tokens.has(at, ']', '+') && tokens.at(at + 2) !== '[' && tokens.at(open - 1) !== '+';
    return isFirst && (tokens.at(open + 1) === '{' || tokens.has(open + 1, 'dyn', '(', '{'));
  });
}

/** For a controller, Kyverno nests a leading `Object{` in the template, and elsewhere only renames the types that are a pod's. */
function isForTemplate(expression: string, notes: string[]): boolean {
  const tokens = new CelTokens(expression);
  const names = (...fields: string[]): boolean =>
    tokens.positions.some((at) => tokens.has(at, 'Object', ...fields.flatMap((field) => ['.', field])));
  const isLeading = tokens.has(0, 'Object', '{');
  const isMeant =
    isLeading || names('spec') || names('metadata', 'labels') || names('metadata', 'annotations');
  if (isMeant && (!isLeading || names('metadata')))
    notes.push("it changes the templates of pod controllers too, which Kyverno's derived rules fail to do");
  return isMeant;
}

export function convertApplyConfiguration(
  expression: string,
  path: FieldPath,
  translation: Translation,
): MutationBody {
  const cel = keepingFinalizers(translation.translate(expression, path));
  const constant = constantValueOf(cel);
  const fields = isObject(constant)
    ? escapeTemplates(constant)
    : `{{ ${translation.declare('changes', { cel })} }}`;
  const field = prepends(cel) ? 'strategicMerge' : 'merge';
  const at = (templateAt: readonly string[]): Mutate => ({
    [field]:
      templateAt.length > 0 && isForTemplate(expression, translation.notes)
        ? withValueAt({}, templateAt, fields)
        : fields,
  });
  return { when: [], at };
}

function testOf(pointer: string, value: Json): ConditionSpec {
  const steps = parsePointer(pointer).map(
    (step) => `[?${literal(/^\d+$/.test(step) ? Number(step) : step).text}]`,
  );
  return { cel: `optional.of(object)${steps.join('')}.orValue(null) == ${literal(value).text}` };
}

function entryOf(tokens: CelTokens, brace: number, key: string): TokenSpan | undefined {
  const entry =
    tokens.at(brace) === '{'
      ? tokens.items(brace).find(([first]) => tokens.string([first, first]) === key)
      : undefined;
  return entry && [entry[0] + 2, entry[1]];
}

function hasOperation(cel: string, op: string): boolean {
  const tokens = new CelTokens(cel);
  return tokens.positions.some((at) => tokens.string(entryOf(tokens, at, 'op')) === op);
}

/** Kyverno's `replace` also sets a field that is missing, as `add` does. They differ only for an item of a list. */
const replacingByAdd = (cel: string): string =>
  editCel(cel, (tokens, at) => {
    const op = entryOf(tokens, at, 'op');
    const path = entryOf(tokens, at, 'path');
    const end = path && tokens.split(path, '?').length === 1 ? tokens.string([path[1], path[1]]) : undefined;
    return op && tokens.string(op) === 'replace' && /\/[A-Za-z][^/]*$/.test(end ?? '')
      ? { span: op, text: "'add'" }
      : undefined;
  });

const REPLACING_BY_ADD =
  ".map(step, step.op == 'replace' && !step.path.matches('/[0-9]+$') ? {'op': 'add', 'path': step.path, 'value': step.value} : step)";

export function convertJsonPatch(
  expression: string,
  path: FieldPath,
  translation: Translation,
): MutationBody {
  const cel = replacingByAdd(translation.translate(expression, path));
  const operations = patchSchema.safeParse(constantValueOf(cel)).data ?? [];
  const start = operations.findIndex(({ op }) => op !== 'test');
  const changes = start < 0 ? [] : operations.slice(start);
  if (changes.length > 0 && changes.every(({ op }) => op !== 'test')) {
    const patch = changes.map(({ op, path: pointer, from, value = null }) => ({
      op,
      path: escapeTemplate(pointer),
      ...((op === 'move' || op === 'copy') && { from: escapeTemplate(from ?? '') }),
      ...((op === 'add' || op === 'replace') && { value: escapeTemplates(value) }),
    }));
    return {
      when: operations.slice(0, start).map((test) => testOf(test.path, test.value ?? null)),
      at: () => ({ patch }),
    };
  }
  if (hasOperation(cel, 'test'))
    throw new Unconvertible(
      'a failed test is an error in Tallygate; write it as a condition, as in ok ? [...] : []',
      path,
    );
  const written = translation.declare('patch', { cel });
  const patch = `{{ ${hasOperation(cel, 'replace') ? translation.declare('lenientPatch', { cel: written + REPLACING_BY_ADD }) : written} }}`;
  return { when: [], at: () => ({ patch }) };
}
