import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { escapePointer } from '../../../util/json-patch.js';
import type { RuleSpec } from '../../../policy/schema.js';
import type { Json } from '../../../util/json.js';
import { fieldStep, filterStep } from '../builders/paths.js';
import { mutateRule, type MutateFields } from '../builders/rules.js';
import { escapeTemplate } from '../builders/templates.js';
import type { ItemStep, LocationStep } from './location.js';

/** Whether the first `depth` steps of the location must lead to something. */
export interface PathTest {
  readonly depth: number;
  readonly exists: boolean;
}

/** The location's end, as seen from the last list item on the way to it, or else from the object. */
interface LocationEnd {
  readonly root: string;
  readonly fields: readonly string[];
  readonly pointer: string;
}

/** What a mutator does at its location. Values are already safe from being read as templates. */
export interface Edit {
  readonly name: string;
  at(end: LocationEnd): Omit<MutateFields, 'forEach'>;
  /** What to put there when a list item on the way has to be made. Absent for an edit that makes nothing. */
  readonly initial?: Json;
}

const isItem = (step: LocationStep): step is ItemStep => typeof step !== 'string';
const isGlob = (step: LocationStep): boolean => isItem(step) && step.value === undefined;

function pathOf(steps: readonly LocationStep[]): string {
  const written = steps.map((step) => {
    if (!isItem(step)) return fieldStep(step);
    if (step.value === undefined) return '[*]';
    return filterStep(step.key, step.value);
  });
  return written.join('');
}

/** `leaf` inside the objects and list items that `steps` go through. */
function nested([step, ...rest]: readonly LocationStep[], leaf: Json): Json {
  if (step === undefined) return leaf;
  return isItem(step) ? [newItem(step, rest, leaf)] : { [escapeTemplate(step)]: nested(rest, leaf) };
}

function newItem({ key, value = '' }: ItemStep, rest: readonly LocationStep[], leaf: Json): Json {
  if (rest.length === 0) return leaf;
  return {
    [escapeTemplate(key)]: typeof value === 'string' ? escapeTemplate(value) : value,
    ...(nested(rest, leaf) as object),
  };
}

/** The `forEach` and `when` of a rule that writes after the first `stop` steps. Undefined if the path tests forbid that. */
function scopeAt(steps: readonly LocationStep[], stop: number, tests: readonly PathTest[]) {
  const start = steps.slice(0, stop).findLastIndex(isItem) + 1;
  if (tests.some(({ depth, exists }) => (exists ? depth > stop : depth <= start))) return undefined;
  const root = start === 0 ? 'object' : 'item';
  const fields = steps.slice(start, stop).filter((step) => typeof step === 'string');
  const when: ConditionSpec[] = tests
    .filter(({ depth }) => depth > start && depth <= stop)
    .map(({ depth, exists }) => ({ path: root + pathOf(steps.slice(start, depth)), exists }));
  return {
    forEach: start === 0 ? undefined : { path: `object${pathOf(steps.slice(0, start))}`, as: root },
    when,
    end: {
      root,
      fields,
      pointer: escapeTemplate(fields.map((field) => `/${escapePointer(field)}`).join('')),
    },
  };
}

function editingRule(steps: readonly LocationStep[], tests: readonly PathTest[], edit: Edit): RuleSpec[] {
  const scope = scopeAt(steps, steps.length, tests);
  if (!scope) return [];
  const { variables, when = [], mutate } = edit.at(scope.end);
  return [
    mutateRule(edit.name, { forEach: scope.forEach, variables, when: [...scope.when, ...when], mutate }),
  ];
}

function addingRule(
  steps: readonly LocationStep[],
  at: number,
  tests: readonly PathTest[],
  leaf: Json,
): RuleSpec[] {
  const [step, ...rest] = steps.slice(at);
  const scope = scopeAt(steps, at, tests);
  // A glob further on would find nothing to change in a new item.
  if (!scope || step === undefined || !isItem(step) || [step, ...rest].some(isGlob)) return [];
  const { root, fields, pointer } = scope.end;
  return [
    mutateRule(`add-item-${steps.slice(0, at + 1).filter(isItem).length}`, {
      forEach: scope.forEach,
      when: [...scope.when, { none: root + pathOf([...fields, step]), exists: true }],
      mutate: { patch: [{ op: 'add', path: `${pointer}/-`, value: newItem(step, rest, leaf) }] },
    }),
  ];
}

/**
 * One rule for where the location's list items are all there, and one for each item that Gatekeeper would make.
 * The deepest comes first, so that no rule tests what an earlier one made.
 */
export function mutationRules(
  steps: readonly LocationStep[],
  tests: readonly PathTest[],
  edit: Edit,
): RuleSpec[] {
  const { initial } = edit;
  const adding =
    initial === undefined
      ? []
      : [...steps.keys()].reverse().flatMap((at) => addingRule(steps, at, tests, initial));
  return [...editingRule(steps, tests, edit), ...adding];
}
