// A pattern passes, fails or is skipped. A skip rises until a list in which another item passed absorbs it.
import { isList, isObject, type Json, type JsonObject } from '../../../../util/json.js';
import { binary, cel, FALSE, literal, macro, raw, TRUE } from '../../../cel-printer.js';
import {
  allHold,
  ALWAYS,
  anyHolds,
  negated,
  NEVER_TRUE,
  quantified,
  type Test,
} from '../../builders/tests.js';
import { fitsGlob } from '../expressions/comparisons.js';
import { hasHoles, piecesOf } from '../expressions/holes.js';
import { textOfPieces } from '../expressions/jmespath.js';
import { bindItem } from '../expressions/lists.js';
import type { Names } from '../expressions/names.js';
import {
  assumed,
  certain,
  entryTerm,
  fieldShapes,
  hasType,
  isOnly,
  itemShapes,
  itemsOrNone,
  uncertain,
  optionalTerm,
  typesOf,
  UNKNOWN,
  valueOrElse,
  type Term,
} from '../expressions/term.js';
import { anchoredKey, type Anchor } from './anchors.js';
import { isThere, scalarTest } from './scalars.js';

export interface Outcomes {
  readonly passes: Test;
  /** It passes or is skipped. The same object as `passes` if it is never skipped. */
  readonly holds: Test;
  /** Every skip of it is due to a `<()` with no list in between. */
  readonly skipsGlobally?: boolean;
  /** It fails where there is no value. */
  readonly needsValue?: boolean;
}

const unskipped = (test: Test, needsValue = false): Outcomes => ({ passes: test, holds: test, needsValue });
const maySkip = ({ passes, holds }: Outcomes): boolean => passes !== holds;
const skips = (outcomes: Outcomes): Test =>
  maySkip(outcomes) ? allHold(outcomes.holds, negated(outcomes.passes)) : NEVER_TRUE;

/** The items of a list, each under a name, for `quantified`. */
export function overList(list: Term, names: Names) {
  const [name, item, inside] = bindItem(list, names);
  const items = {
    path: list.path && isOnly(list, 'list') ? `${list.path}[*]` : undefined,
    cel: itemsOrNone(list),
  };
  return {
    item,
    inside,
    every: (body: Test): Test => quantified('every', items, name, body),
    some: (body: Test): Test => quantified('some', items, name, body),
  };
}

function isA(value: Term, type: 'list' | 'map'): Test {
  const test = type === 'map' && value.path === 'object.spec' ? TRUE : hasType(value, type);
  return test === FALSE ? NEVER_TRUE : allHold(isThere(value), { cel: test });
}

/** Whether it is false where the value is null. */
const failsForNull = (pattern: Json): boolean =>
  typeof pattern === 'string'
    ? !hasHoles(pattern) && !/(^|[|&<>=!-])\s*[-+]?[.\d]/.test(pattern)
    : pattern !== null;

function scalarOutcomes(value: Term, pattern: Json, names: Names): Outcomes {
  const needsValue = failsForNull(pattern);
  if (!typesOf(value).includes('list')) return unskipped(scalarTest(value, pattern, names), needsValue);
  // Each item of a list must fit.
  if (isOnly(value, 'list')) {
    const { item, inside, every } = overList(value, names);
    const ofNull = scalarTest(
      {
        ...value,
        present: FALSE,
        value: raw('null'),
        optional: undefined,
        path: undefined,
        shapes: item.shapes,
      },
      pattern,
      names,
    );
    const isAllowed = needsValue ? isThere(value) : anyHolds(isThere(value), ofNull);
    return unskipped(allHold(isAllowed, every(scalarTest(item, pattern, inside))), needsValue);
  }
  const [name, inside] = names.binding('one');
  const one = value.present === TRUE ? certain(raw(name), [UNKNOWN]) : uncertain(raw(name), [UNKNOWN]);
  return unskipped(
    { cel: macro(cel`[${value.value}].flatten()`, 'all', name, scalarTest(one, pattern, inside).cel) },
    needsValue,
  );
}

function listOutcomes(value: Term, pattern: readonly Json[], names: Names): Outcomes {
  const [first] = pattern;
  const isAList = isA(value, 'list');
  if (first === undefined || isAList.cel === FALSE) return unskipped(NEVER_TRUE, true);
  if (isList(first)) {
    const parts = pattern.map((inner, at) => {
      const item = optionalTerm(
        cel`${itemsOrNone(value)}[?${literal(at)}]`,
        cel`${value.direct}[${literal(at)}]`,
        itemShapes(value),
      );
      return patternOutcomes(item, inner, names.at(at));
    });
    const holds = allHold(isAList, ...parts.map((part) => part.holds));
    return parts.some(maySkip)
      ? { holds, passes: allHold(holds, anyHolds(...parts.map((part) => part.passes))), needsValue: true }
      : unskipped(holds, true);
  }
  const { item, inside, every, some } = overList(value, names);
  const ofItem = isObject(first)
    ? patternOutcomes(item, first, inside.at(0))
    : scalarOutcomes(item, first, inside.at(0));
  const holds = allHold(isAList, every(ofItem.holds));
  if (!maySkip(ofItem)) return unskipped(holds, true);
  const isEmpty = {
    cel: binary(itemsOrNone(value), '==', raw('[]')),
    spec: value.path === undefined ? undefined : { path: value.path, equals: [] },
  };
  return { holds, passes: allHold(holds, anyHolds(isEmpty, some(ofItem.passes))), needsValue: true };
}

interface Entry {
  readonly written: string;
  readonly anchor: Anchor | undefined;
  readonly pattern: Json;
  readonly present: Test;
  /** Of the value under the key, there or not. */
  readonly outcomes: () => Outcomes;
}

function somePasses(value: Term, pattern: Json, names: Names): Outcomes {
  if (!isList(pattern) || !pattern.every(isObject)) throw names.refusal('^() needs a list of maps');
  const { item, inside, some } = overList(value, names);
  const tests = pattern.map((one, at) => some(patternOutcomes(item, one, inside.at(at)).passes));
  return unskipped(allHold(...tests), true);
}

function entryOf(map: Term, written: string, pattern: Json, names: Names, takesGlobs: boolean): Entry {
  const { name, anchor } = anchoredKey(written);
  const key = textOfPieces(piecesOf(name), names);
  const outcomesOf = (value: Term, inside: Names): Outcomes => {
    if (anchor === 'some') return somePasses(value, pattern, inside);
    if (pattern === '*' && !anchor) return unskipped(isThere(value), true);
    return patternOutcomes(
      value,
      pattern,
      inside,
      /^(labels|annotations)$/.test(name) &&
        names.place.at(-2) !== undefined &&
        anchoredKey(String(names.place.at(-2))).name === 'metadata',
    );
  };
  if (!takesGlobs || !/[*?]/.test(name.replace(/\{\{.*\}\}/, ''))) {
    const value = entryTerm(map, key);
    const there = anchor ? { ...assumed(value), path: value.path } : value;
    return { written, anchor, pattern, present: isThere(value), outcomes: () => outcomesOf(there, names) };
  }
  // Kyverno tests one of the keys that fit, and which is undefined. Here that is all of them.
  const [bound, inside] = names.binding('key');
  const keys = macro(
    valueOrElse(map, raw('{}')),
    'filter',
    bound,
    fitsGlob(certain(raw(bound), 'string'), key),
  );
  const present = { cel: binary(keys, '!=', raw('[]')) };
  const outcomes = (): Outcomes => {
    const { passes } = outcomesOf(certain(cel`${map.direct}[${bound}]`, fieldShapes(map)), inside);
    const all = {
      cel: macro(keys, anchor === 'condition' || anchor === 'global' ? 'exists' : 'all', bound, passes.cel),
    };
    return unskipped(anchor || !failsForNull(pattern) ? all : allHold(present, all), failsForNull(pattern));
  };
  return { written, anchor, pattern, present, outcomes };
}

const hasAnchors = (pattern: Json): boolean =>
  isList(pattern)
    ? pattern.some(hasAnchors)
    : isObject(pattern) &&
      Object.entries(pattern).some(
        ([key, inner]) => anchoredKey(key).anchor !== undefined || hasAnchors(inner ?? null),
      );

/** `outcomes` where the key is there, and a pass where it is not. */
function ifPresent({ present }: Entry, outcomes: Outcomes): Outcomes {
  const orAbsent = (test: Test): Test => anyHolds(negated(present), test);
  const passes = orAbsent(outcomes.passes);
  return {
    ...outcomes,
    passes,
    holds: maySkip(outcomes) ? orAbsent(outcomes.holds) : passes,
    needsValue: false,
  };
}

/** Whether all hold, and then `last`. A skip for which `ends` is true leaves the rest untested. */
function inOrder(results: readonly Outcomes[], ends: (one: Outcomes) => boolean, last = ALWAYS): Test {
  return results.reduceRight(
    (rest, one) => allHold(one.holds, ends(one) ? anyHolds(negated(one.passes), rest) : rest),
    last,
  );
}

function mapOutcomes(value: Term, pattern: JsonObject, names: Names, takesGlobs: boolean): Outcomes {
  const entries = Object.entries(pattern).map(([key, inner]) =>
    entryOf(value, key, inner ?? null, names.at(key), takesGlobs),
  );
  const having = (...anchors: readonly (Anchor | undefined)[]): Entry[] =>
    entries
      .filter(({ anchor }) => anchors.includes(anchor))
      .sort((left, right) => (left.written < right.written ? -1 : 1));
  const [added] = having('add');
  if (added) throw names.at(added.written).refusal('+() has a meaning only in a mutation');

  const conditions = having('condition').map((entry) => allHold(entry.present, entry.outcomes().passes));
  const anchored = having('ifPresent', 'absent', 'some').map((entry) =>
    entry.anchor === 'absent' ? unskipped(negated(entry.present)) : ifPresent(entry, entry.outcomes()),
  );
  const isFirst = ({ anchor, pattern: inner }: Entry): boolean => anchor === 'global' || hasAnchors(inner);
  const byText = having(undefined, 'global');
  const others = [...byText.filter(isFirst).reverse(), ...byText.filter((entry) => !isFirst(entry))].map(
    (entry): Outcomes => {
      if (!entry.anchor) return entry.outcomes();
      return { passes: ifPresent(entry, entry.outcomes()).passes, holds: { cel: TRUE }, skipsGlobally: true };
    },
  );

  const isMet = allHold(
    ...conditions,
    ...anchored.filter((one) => one.skipsGlobally).map((one) => negated(skips(one))),
  );
  const local = anchored.filter((one) => !one.skipsGlobally);
  const isSkippedInside =
    conditions.length === 0
      ? allHold(
          anyHolds(...local.map(skips)),
          ...anchored.map((one) => (maySkip(one) ? negated(one.passes) : NEVER_TRUE)),
        )
      : NEVER_TRUE;
  const anchorsHold = allHold(...anchored.map(({ holds }) => holds));
  const needsValue =
    conditions.length === 0 &&
    others.some((one, at) => one.needsValue === true && !others.slice(0, at).some(maySkip)) &&
    !anchored.some(maySkip);
  const isMap = needsValue && typesOf(value).includes('map') ? ALWAYS : isA(value, 'map');

  const passes = allHold(
    isMap,
    isMet,
    anchorsHold,
    negated(isSkippedInside),
    ...others.map((one) => one.passes),
  );
  const skipping = [...anchored, ...others].filter(maySkip);
  if (isSkippedInside.cel === FALSE && isMet.cel === TRUE && !others.some(maySkip))
    return unskipped(passes, true);
  const rest = anyHolds(isSkippedInside, inOrder(others, maySkip));
  const afterConditions = inOrder(anchored, (one) => maySkip(one) && one.skipsGlobally === true, rest);
  const holds = allHold(isMap, anyHolds(negated(allHold(...conditions)), afterConditions));
  return {
    passes,
    holds: { ...holds },
    needsValue: true,
    skipsGlobally: conditions.length === 0 && skipping.every((one) => one.skipsGlobally),
  };
}

/** `takesGlobs`: the value is a map of labels or annotations, in whose keys a pattern may have wildcards. */
export function patternOutcomes(value: Term, pattern: Json, names: Names, takesGlobs = false): Outcomes {
  if (isObject(pattern)) return mapOutcomes(value, pattern, names, takesGlobs);
  return isList(pattern) ? listOutcomes(value, pattern, names) : scalarOutcomes(value, pattern, names);
}
