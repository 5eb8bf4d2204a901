import { compileWalk } from '../../../expression/path-steps.js';
import { hasPathStep, type PathSyntax, type Step } from '../../../expression/path-syntax.js';
import { valueNamed, type TranslationEnv } from '../environment.js';
import { Untranslatable, withinLimit } from '../vap-builder.js';
import {
  and,
  raw,
  binary,
  cel,
  conditional,
  FALSE,
  commaSeparated,
  listLiteral,
  literal,
  macro,
  not,
  TRUE,
  type CelExpr,
  mapLiteral,
} from '../../cel-printer.js';
import { equalsAny } from './equality.js';
import type { Combiner, LoopItems } from './logic.js';
import { isPerElement, variableValue } from './rule-cel.js';
import {
  assumePresent,
  alwaysPresent,
  elementOf,
  constantValue,
  withFallback,
  field,
  fieldAt,
  isA,
  itemAt,
  STRING,
  typeOf,
  valueOr,
  type SymbolicValue,
} from './symbolic-value.js';

type StepOf<Type extends Step['type']> = Extract<Step, { type: Type }>;

/** Items to loop over, and the value that each stands for. */
interface Elements extends LoopItems {
  readonly valueFor: (item: CelExpr) => SymbolicValue;
}

/** Kubernetes has no `lists.range`, so the positions of a slice are written out. */
const MAX_SLICE = 64;
const EMPTY = listLiteral([]);

function startOf(path: PathSyntax, env: TranslationEnv): [SymbolicValue, readonly Step[], variable?: string] {
  const { root, steps, text } = path;
  if (hasPathStep(path)) throw new Untranslatable(`${text} has a path as a step; write it in CEL`);
  const [first, ...rest] = steps;
  if (root !== 'variables' || first?.type !== 'key') return [valueNamed(root, env), steps];
  return [variableValue(first.key, env), rest, first.key];
}

function fallbackOf({ fallback }: PathSyntax, env: TranslationEnv): SymbolicValue | undefined {
  return (
    fallback && ('path' in fallback ? valueAt(fallback.path, env) : constantValue(fallback.literal, true))
  );
}

/** The value of a path that yields one. */
export function valueAt(path: PathSyntax, env: TranslationEnv): SymbolicValue {
  const [start, steps] = startOf(path, env);
  const value = steps.reduce(
    (parent, step) =>
      step.type === 'key'
        ? field(parent, step.key)
        : step.type === 'index'
          ? itemAt(parent, step.index)
          : parent,
    start,
  );
  const fallback = fallbackOf(path, env);
  return fallback ? withFallback(value, fallback) : value;
}

/** The values of a path, if they are known when the policy is exported. */
export function knownValuesAt(path: PathSyntax, env: TranslationEnv): SymbolicValue[] | undefined {
  const [{ known, isFromPolicy }, steps] = startOf(path, env);
  if (!known) return undefined;
  const values: SymbolicValue[] = [];
  const fallback = fallbackOf(path, env);
  compileWalk(steps)(known.value, undefined, (value) => values.push(constantValue(value, isFromPolicy)));
  return fallback ? values.map((value) => withFallback(value, fallback)) : values;
}

const orEmpty = (value: SymbolicValue, type: 'list' | 'map', otherwise = EMPTY): CelExpr =>
  typeOf(value) === type ? valueOr(value, otherwise) : conditional(isA(value, type), value.expr, otherwise);

/** The items of a list, or the values of a map. */
function childrenOf(value: SymbolicValue, nameHint: string, { builder }: TranslationEnv): Elements {
  const isMap = isA(value, 'map');
  const values = builder.withName('key', (key) => {
    const { present, expr } = elementOf(value, cel`${value.expr}[${key}]`);
    return macro(value.expr, 'map', key, commaSeparated(present === TRUE ? [expr] : [present, expr]));
  });
  const items = orEmpty(value, 'list', conditional(isMap, values, EMPTY));
  return { items, nameHint, isOrdered: isMap === FALSE, valueFor: (item) => elementOf(value, item) };
}

function keysOf(value: SymbolicValue, path: PathSyntax, { builder }: TranslationEnv): Elements {
  if (typeOf(value) === 'list')
    throw new Untranslatable(`${path.text} yields the positions in a list, which CEL can't`);
  if (isA(value, 'list') !== FALSE) builder.caveats.add(`${path.text} yields nothing for a list`);
  const items = builder.withName('key', (key) => {
    const { present } = elementOf(value, cel`${value.expr}[${key}]`);
    const keys = orEmpty(value, 'map', mapLiteral([]));
    return present === TRUE ? keys : macro(keys, 'filter', key, present);
  });
  return { items, nameHint: 'key', isOrdered: false, valueFor: (key) => alwaysPresent(key, STRING) };
}

function sliceOf(
  value: SymbolicValue,
  { from = 0, to }: StepOf<'slice'>,
  path: PathSyntax,
  { builder }: TranslationEnv,
): Elements {
  const isFromEnd = from < 0;
  const end = to ?? (isFromEnd ? 0 : Infinity);
  if (end - from > MAX_SLICE || (to !== undefined && to < 0 !== isFromEnd))
    throw new Untranslatable(
      `${path.text} has a slice that is long or of no fixed length, which Kubernetes' CEL can't take`,
    );
  const offsets = Array.from({ length: Math.max(0, end - from) }, (_, at) => Math.abs(from + at));
  const size = cel`size(${value.expr})`;
  const items = builder.withName('at', (at) =>
    macro(
      literal(offsets),
      'filter',
      at,
      and(isA(value, 'list'), binary(raw(at), isFromEnd ? '<=' : '<', size)),
    ),
  );
  const valueFor = (at: CelExpr): SymbolicValue =>
    elementOf(value, cel`${value.expr}[${isFromEnd ? binary(size, '-', at) : at}]`);
  return { items, nameHint: 'at', isOrdered: true, valueFor };
}

function filtered(
  elements: Elements,
  { field: keys, test }: StepOf<'filter'>,
  { builder }: TranslationEnv,
): Elements {
  const items = builder.withName(elements.nameHint, (name) => {
    const found = fieldAt(elements.valueFor(raw(name)), ...keys);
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

interface Visitor {
  readonly combiner: Combiner;
  /** The author's name for each value. */
  readonly as?: string;
  readonly visit: (value: SymbolicValue) => CelExpr;
}

/** Combines a result for each value that a path yields, with a loop for each step that yields several. */
export function walkPath(path: PathSyntax, env: TranslationEnv, { combiner, as, visit }: Visitor): CelExpr {
  const known = knownValuesAt(path, env);
  if (known) return withinLimit(combiner.combine(known.map(visit)));

  const arrive = (value: SymbolicValue): CelExpr => {
    const fallback = fallbackOf(path, env);
    if (!fallback || value.present === TRUE) return visit(value);
    const otherwise = visit({ ...fallback, isFromPolicy: false });
    return value.present === FALSE
      ? otherwise
      : conditional(value.present, visit(assumePresent(value)), otherwise);
  };
  const follow = (value: SymbolicValue, [step, ...rest]: readonly Step[], key: string): CelExpr => {
    if (!step) return arrive(value);
    if (step.type === 'key') return follow(field(value, step.key), rest, step.key);
    if (step.type === 'index') return follow(itemAt(value, step.index), rest, '');
    if (step.type === 'descend')
      throw new Untranslatable(`${path.text} searches at any depth, which CEL can't`);
    if (value.present === FALSE) return combiner.combine([]);
    const elements = elementsOf(value, step, (rest.length === 0 ? as : undefined) ?? singular(key));
    return combiner.loop(elements, (item) => follow(elements.valueFor(item), rest, ''));
  };
  const elementsOf = (value: SymbolicValue, step: Step, nameHint: string): Elements => {
    if (step.type === 'keys') return keysOf(value, path, env);
    if (step.type === 'slice') return sliceOf(value, step, path, env);
    const children = childrenOf(value, nameHint, env);
    return step.type === 'filter' ? filtered(children, step, env) : children;
  };

  const [start, steps, variable] = startOf(path, env);
  const direct =
    variable === undefined || !isPerElement(variable, env)
      ? follow(start, steps, variable ?? path.root)
      : undefined;
  if (direct && (direct.mayFail || !start.expr.mayFail)) return withinLimit(direct);
  // Naming the value computes it once, and keeps its error even if the result doesn't depend on it.
  const range = {
    items: listLiteral([start.expr]),
    nameHint: variable ?? 'item',
    isOrdered: true,
    isSingle: true,
  };
  const named = (item: CelExpr): SymbolicValue =>
    start.present === TRUE ? { ...start, expr: item } : elementOf(alwaysPresent(item), item);
  return withinLimit(combiner.loop(range, (item) => follow(named(item), steps, variable ?? '')));
}
