// `match` and `exclude`. What Tallygate's `match` can say goes there, so that the API server sends less; the rest is a test.
import { builtinCatalog } from '../../../../k8s/builtins.js';
import { NAMESPACE, sameKind, type KindRef } from '../../../../k8s/kinds.js';
import type { Operation } from '../../../../k8s/review.js';
import { possibleOperations } from '../../../../policy/requests/requests.js';
import type { MatchSpec } from '../../../../policy/schema.js';
import { grouped } from '../../../../util/iterables.js';
import { canonical, isList, isObject, type Value } from '../../../../util/json.js';
import { unlessEmpty } from '../../builders/policies.js';
import { allHold, ALWAYS, anyHolds, negated, NEVER_TRUE, type Test } from '../../builders/tests.js';
import type { Names } from '../expressions/names.js';
import type { Block, Blocks } from '../schema.js';
import { filtersTest, kindsTest, operationsTest, subjectGlobs } from './blocks.js';
import { isGlobText, kindPattern, kindsOfPattern, writtenKind } from './kinds.js';

/** The requests of one subresource, or of objects themselves, that a rule is for. */
export interface RequestSelection {
  readonly match: MatchSpec & { readonly operations: Operation[] };
  /** Undefined if it can be any. */
  readonly kinds: readonly KindRef[] | undefined;
  readonly subresource: string;
  /** What must hold besides. */
  test(names: Names, of: 'rule' | 'exception'): Test;
}

/** A label or an annotation with an empty value is still a test. */
function isBlank(value: Value, field = ''): boolean {
  if (isList(value)) return value.length === 0;
  if (!isObject(value)) return value === undefined || value === '';
  const isOfEntries = field === 'matchLabels' || field === 'annotations';
  return Object.entries(value).every(([key, inner]) => !isOfEntries && isBlank(inner, key));
}

/** Alternatives, each of which is blocks that must all fit. An empty block fits nothing. */
export function alternativesIn({ any = [], all = [], ...block }: Blocks = {}): Block[][] {
  const alternatives = any.length > 0 ? any.map((one) => [one]) : [all.length > 0 ? all : [block]];
  return alternatives.filter((blocks) => !blocks.some((one) => isBlank(one)));
}

const kindsIn = (blocks: readonly Block[]): string[] =>
  blocks.map(({ resources }) => resources?.kinds ?? []).find((kinds) => kinds.length > 0) ?? [];

const operationsIn = (blocks: readonly Block[], among: readonly Operation[]): Operation[] =>
  among.filter((operation) =>
    blocks.every(
      ({ resources }) => !resources?.operations?.length || resources.operations.includes(operation),
    ),
  );

const withoutRouting = ({ resources, ...block }: Block): Block => ({
  ...block,
  resources: { ...resources, kinds: undefined, operations: undefined },
});

/** Whether a block has these of its fields, and no others. */
function hasOnly(block: Block, ...fields: readonly string[]): boolean {
  const entries = Object.entries<Value>({ ...block, resources: undefined, ...block.resources }).filter(
    ([field, value]) => !isBlank(value, field),
  );
  return entries.length > 0 && entries.every(([field]) => fields.includes(field));
}

interface Routed {
  readonly subresource: string;
  readonly kinds: readonly string[];
  readonly operations: readonly Operation[];
  /** Of the kinds, undefined if one of them can't be named. */
  readonly named: readonly KindRef[] | undefined;
}

function alternativeTest(blocks: readonly Block[], routed: Routed, names: Names, fitsNobody = false): Test {
  const operations = operationsIn(blocks, routed.operations);
  if (operations.length === 0) return NEVER_TRUE;
  const kindTests = blocks.map(({ resources: { kinds = [] } = {} }) => {
    if (kinds.length === 0) return ALWAYS;
    const own = kinds.filter((kind) => [routed.subresource, '*'].includes(kindPattern(kind).subresource));
    const kindOf = (written: string): string => kindPattern(written).kind;
    if (
      routed.named &&
      routed.kinds.every((kind) => own.includes(kind) || own.includes(kindOf(kind)) || own.includes('*'))
    )
      return ALWAYS;
    if (own.length === 0) return NEVER_TRUE;
    if (routed.subresource)
      throw names.refusal(
        "blocks for one subresource of different kinds can't be told apart; make a rule for each kind",
      );
    return kindsTest(own);
  });
  const ofOperations = operations.length < routed.operations.length ? operationsTest(operations) : ALWAYS;
  return allHold(...kindTests, ofOperations, ...blocks.map((block) => filtersTest(block, names, fitsNobody)));
}

/** Moves out of a block what `match` says in the same way. */
function nativeFilters(block: Block, { named, subresource }: Routed): { match: MatchSpec; rest: Block } {
  const { name, names = [], namespaces = [], namespaceSelector, selector, ...others } = block.resources ?? {};
  const isScoped = (kind: KindRef): boolean =>
    builtinCatalog.find({ ...kind, version: undefined })?.namespaced === true;
  const areNamespaced = named?.every(isScoped) === true;
  const haveNamespaces = named?.every((kind) => isScoped(kind) || sameKind(kind, NAMESPACE)) === true;
  const takes = {
    names: !name || names.length === 0,
    namespaces: haveNamespaces,
    namespaceSelector: areNamespaced && !isGlobText(JSON.stringify(namespaceSelector?.matchLabels ?? {})),
    // The body of a subresource has no labels of its object's.
    selector: subresource !== '' && !isGlobText(JSON.stringify(selector?.matchLabels ?? {})),
  };
  return {
    match: {
      names: takes.names ? unlessEmpty(name ? [name] : names) : undefined,
      namespaces: takes.namespaces ? unlessEmpty(namespaces) : undefined,
      namespaceSelector: takes.namespaceSelector ? namespaceSelector : undefined,
      objectSelector: takes.selector ? selector : undefined,
    },
    rest: {
      ...block,
      resources: {
        ...others,
        ...(!takes.names && { name, names }),
        ...(!takes.namespaces && { namespaces }),
        ...(!takes.namespaceSelector && { namespaceSelector }),
        ...(!takes.selector && { selector }),
      },
    },
  };
}

function selectionOf(
  given: readonly Block[][],
  excluded: readonly Block[][],
  subresource: string,
  defaults: readonly Operation[],
  names: Names,
): RequestSelection {
  const isOwn = (kind: string): boolean => kindPattern(kind).subresource === subresource;
  const alternatives = given.filter((blocks) => kindsIn(blocks).some(isOwn));
  const kinds = [...new Set(alternatives.flatMap(kindsIn).filter(isOwn))];
  const found = kinds.map((kind) => kindsOfPattern(kindPattern(kind), names.parts.input));
  const named = found.every((kind) => kind !== undefined) ? found.flat() : undefined;
  const unknown = kinds.filter((kind, at) => !found[at] && !isGlobText(kindPattern(kind).kind));
  if (!named && subresource)
    throw names.refusal(
      `the subresource ${subresource} needs its kind to be named, with its group if it is custom`,
    );
  if (unknown.length > 0) {
    names.parts.notes.push(
      `the group of ${unknown.join(' and ')} is not known, so the rule is sent every kind and picks by name; give the CRD as input too, or write the group`,
    );
  }

  const plain = (...fields: string[]): Block[] =>
    excluded.flatMap(([block, other]) => (block && !other && hasOnly(block, ...fields) ? [block] : []));
  const [byOperation, byNamespace, bySubject] = [
    plain('operations'),
    plain('namespaces').filter((block) => !block.resources?.namespaces?.includes('*')),
    plain('subjects'),
  ];
  const wanted = (blocks: readonly Block[]): Operation[] =>
    operationsIn(
      blocks,
      blocks.some(({ resources }) => resources?.operations?.length)
        ? possibleOperations(subresource)
        : defaults,
    );
  const operations = possibleOperations(subresource).filter(
    (operation) =>
      alternatives.some((blocks) => wanted(blocks).includes(operation)) &&
      !byOperation.some((block) => operationsIn([block], [operation]).length > 0),
  );
  const routed = { subresource, kinds, operations, named };

  const alike = grouped(alternatives, (blocks) =>
    canonical([blocks.map(withoutRouting), wanted(blocks), blocks.length > 1 && blocks]),
  );
  const merged = alike.map(([[first = {}, ...rest], ...others]) => [
    {
      ...first,
      resources: {
        ...first.resources,
        ...(others.length > 0 && { kinds: [[first], ...others].flatMap(kindsIn) }),
      },
    },
    ...rest,
  ]);
  const [[only, ...besides] = [], another] = merged;
  const native = only && !another ? nativeFilters(only, routed) : undefined;
  const tested = native ? [[native.rest, ...besides]] : merged;
  const subjects = bySubject.map(subjectGlobs);
  const left = excluded.filter(
    ([block]) => ![...byOperation, ...byNamespace, ...bySubject].some((one) => one === block),
  );
  return {
    kinds: named,
    subresource,
    match: {
      kinds: named ? [...new Set(named.map(writtenKind))] : ['*'],
      subresources: subresource ? [subresource] : undefined,
      operations,
      ...native?.match,
      excludeNamespaces: unlessEmpty(byNamespace.flatMap(({ resources }) => resources?.namespaces ?? [])),
      excludeUsers: unlessEmpty(subjects.flatMap(({ users }) => users)),
      excludeGroups: unlessEmpty(subjects.flatMap(({ groups }) => groups)),
    },
    test: (inRule, of) =>
      allHold(
        anyHolds(
          ...tested.map((blocks) => alternativeTest(blocks, routed, inRule.at('match'), of === 'rule')),
        ),
        ...left.map((blocks) => negated(alternativeTest(blocks, routed, inRule.at('exclude')))),
      ),
  };
}

/** `defaults` are the operations of a block that names none. */
export function selectionsOf(
  match: Blocks,
  exclude: Blocks | undefined,
  defaults: readonly Operation[],
  names: Names,
): RequestSelection[] {
  const alternatives = alternativesIn(match);
  const at = names.at('match');
  if (alternatives.length === 0 || alternatives.some((blocks) => kindsIn(blocks).length === 0))
    throw at.refusal('each block needs resources.kinds; write ["*"] for every kind');
  const subresources = new Set(alternatives.flatMap(kindsIn).map((kind) => kindPattern(kind).subresource));
  if ([...subresources].some(isGlobText))
    throw at.refusal('a wildcard for subresources is not translated; name those that are meant');
  return Array.from(subresources, (subresource) =>
    selectionOf(alternatives, alternativesIn(exclude), subresource, defaults, at),
  );
}
