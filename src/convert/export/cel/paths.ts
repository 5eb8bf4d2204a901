import { compileWalk } from '../../../expression/path-steps.js';
import type { PathSyntax, Step } from '../../../expression/path-syntax.js';
import { termNamed, type Setting } from '../setting.js';
import { Untranslatable, withinLimit } from '../vap-builder.js';
import {
  and,
  atom,
  binary,
  cel,
  choose,
  FALSE,
  listed,
  listOf,
  literal,
  macro,
  not,
  TRUE,
  type Code,
} from './code.js';
import { equalsAny } from './equality.js';
import type { Fold, Range } from './logic.js';
import { isPerElement, variableTerm } from './own-cel.js';
import {
  assumed,
  certain,
  childOf,
  constant,
  either,
  field,
  fieldAt,
  isA,
  itemAt,
  STRING,
  typeOf,
  valueOr,
  type Term,
} from './term.js';

type StepOf<Type extends Step['type']> = Extract<Step, { type: Type }>;

/** A range, and the value that each of its items stands for. */
interface Elements extends Range {
  readonly termOf: (item: Code) => Term;
}

/** Kubernetes has no `lists.range`, so the positions of a slice are written out. */
const MAX_SLICE = 64;
const EMPTY = listOf([]);

function startOf({ root, steps }: PathSyntax, setting: Setting): [Term, readonly Step[], variable?: string] {
  const [first, ...rest] = steps;
  if (root !== 'variables' || first?.type !== 'key') return [termNamed(root, setting), steps];
  return [variableTerm(first.key, setting), rest, first.key];
}

function fallbackOf({ fallback }: PathSyntax, setting: Setting): Term | undefined {
  return (
    fallback && ('path' in fallback ? valueAt(fallback.path, setting) : constant(fallback.literal, true))
  );
}

/** The value of a path that yields one. */
export function valueAt(path: PathSyntax, setting: Setting): Term {
  const [start, steps] = startOf(path, setting);
  const term = steps.reduce(
    (parent, step) =>
      step.type === 'key'
        ? field(parent, step.key)
        : step.type === 'index'
          ? itemAt(parent, step.index)
          : parent,
    start,
  );
  const fallback = fallbackOf(path, setting);
  return fallback ? either(term, fallback) : term;
}

/** The values of a path, if they are known when the policy is exported. */
export function knownValuesAt(path: PathSyntax, setting: Setting): Term[] | undefined {
  const [{ known, isTrusted }, steps] = startOf(path, setting);
  if (!known) return undefined;
  const terms: Term[] = [];
  const fallback = fallbackOf(path, setting);
  compileWalk(steps)(known.value, undefined, (value) => terms.push(constant(value, isTrusted)));
  return fallback ? terms.map((term) => either(term, fallback)) : terms;
}

const orEmpty = (term: Term, type: 'list' | 'map', otherwise = EMPTY): Code =>
  typeOf(term) === type ? valueOr(term, otherwise) : choose(isA(term, type), term.code, otherwise);

/** The items of a list, or the values of a map. */
function childrenOf(term: Term, hint: string, { builder }: Setting): Elements {
  const isMap = isA(term, 'map');
  const values = builder.withName('key', (key) => {
    const { present, code } = childOf(term, cel`${term.code}[${key}]`);
    return macro(term.code, 'map', key, listed(present === TRUE ? [code] : [present, code]));
  });
  const items = orEmpty(term, 'list', choose(isMap, values, EMPTY));
  return { items, hint, isOrdered: isMap === FALSE, termOf: (item) => childOf(term, item) };
}

function keysOf(term: Term, path: PathSyntax, { builder }: Setting): Elements {
  if (typeOf(term) === 'list')
    throw new Untranslatable(`${path.text} yields the positions in a list, which CEL can't`);
  if (isA(term, 'list') !== FALSE) builder.caveats.add(`${path.text} yields nothing for a list`);
  const items = builder.withName('key', (key) => {
    const { present } = childOf(term, cel`${term.code}[${key}]`);
    const keys = orEmpty(term, 'map', atom('{}'));
    return present === TRUE ? keys : macro(keys, 'filter', key, present);
  });
  return { items, hint: 'key', isOrdered: false, termOf: (key) => certain(key, STRING) };
}

function sliceOf(
  term: Term,
  { from = 0, to }: StepOf<'slice'>,
  path: PathSyntax,
  { builder }: Setting,
): Elements {
  const isFromEnd = from < 0;
  const end = to ?? (isFromEnd ? 0 : Infinity);
  if (end - from > MAX_SLICE || (to !== undefined && to < 0 !== isFromEnd))
    throw new Untranslatable(
      `${path.text} has a slice that is long or of no fixed length, which Kubernetes' CEL can't take`,
    );
  const offsets = Array.from({ length: Math.max(0, end - from) }, (_, at) => Math.abs(from + at));
  const size = cel`size(${term.code})`;
  const items = builder.withName('at', (at) =>
    macro(
      literal(offsets),
      'filter',
      at,
      and(isA(term, 'list'), binary(atom(at), isFromEnd ? '<=' : '<', size)),
    ),
  );
  const termOf = (at: Code): Term =>
    childOf(term, cel`${term.code}[${isFromEnd ? binary(size, '-', at) : at}]`);
  return { items, hint: 'at', isOrdered: true, termOf };
}

function filtered(
  elements: Elements,
  { field: keys, test }: StepOf<'filter'>,
  { builder }: Setting,
): Elements {
  const items = builder.withName(elements.hint, (name) => {
    const found = fieldAt(elements.termOf(atom(name)), ...keys);
    const isEqual =
      test && (test.literal === null ? not(found.present) : equalsAny(found, [test.literal], builder));
    return macro(
      elements.items,
      'filter',
      name,
      !isEqual ? found.present : test.equal ? isEqual : not(isEqual),
    );
  });
  return { ...elements, items };
}

/** `port` for `ports`. */
export function singular(key: string): string {
  const word = key.replace(/ies$/, 'y').replace(/(?<=ss)es$|(?<!s)s$/, '');
  return word !== key && /^[A-Za-z]\w{2,}$/.test(word) ? word : 'item';
}

export interface Visitor {
  readonly fold: Fold;
  /** The author's name for each value. */
  readonly as?: string;
  readonly visit: (value: Term) => Code;
}

/** Folds a result for each value that a path yields, with a loop for each step that yields several. */
export function walk(path: PathSyntax, setting: Setting, { fold, as, visit }: Visitor): Code {
  const known = knownValuesAt(path, setting);
  if (known) return withinLimit(fold.combine(known.map(visit)));

  const arrive = (term: Term): Code => {
    const fallback = fallbackOf(path, setting);
    if (!fallback || term.present === TRUE) return visit(term);
    const otherwise = visit({ ...fallback, isTrusted: false });
    return term.present === FALSE ? otherwise : choose(term.present, visit(assumed(term)), otherwise);
  };
  const follow = (term: Term, [step, ...rest]: readonly Step[], key: string): Code => {
    if (!step) return arrive(term);
    if (step.type === 'key') return follow(field(term, step.key), rest, step.key);
    if (step.type === 'index') return follow(itemAt(term, step.index), rest, '');
    if (step.type === 'descend')
      throw new Untranslatable(`${path.text} searches at any depth, which CEL can't`);
    if (term.present === FALSE) return fold.combine([]);
    const elements = elementsOf(term, step, (rest.length === 0 ? as : undefined) ?? singular(key));
    return fold.loop(elements, (item) => follow(elements.termOf(item), rest, ''));
  };
  const elementsOf = (term: Term, step: Step, hint: string): Elements => {
    if (step.type === 'keys') return keysOf(term, path, setting);
    if (step.type === 'slice') return sliceOf(term, step, path, setting);
    const children = childrenOf(term, hint, setting);
    return step.type === 'filter' ? filtered(children, step, setting) : children;
  };

  const [start, steps, variable] = startOf(path, setting);
  const direct =
    variable === undefined || !isPerElement(variable, setting)
      ? follow(start, steps, variable ?? path.root)
      : undefined;
  if (direct && (direct.mayFail || !start.code.mayFail)) return withinLimit(direct);
  // Naming the value computes it once, and keeps its error even if the result doesn't depend on it.
  const range = { items: listOf([start.code]), hint: variable ?? 'item', isOrdered: true, isSingle: true };
  const named = (item: Code): Term =>
    start.present === TRUE ? { ...start, code: item } : childOf(certain(item), item);
  return withinLimit(fold.loop(range, (item) => follow(named(item), steps, variable ?? '')));
}
