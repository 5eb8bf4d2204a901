// What has not become an index is looked up, as narrowly as its tests allow.
import { kindName } from '../../../../k8s/kinds.js';
import { MAX_LOOKUP_RESULTS } from '../../../../policy/lookup.js';
import { numeral } from '../../../../util/text.js';
import { fieldStep } from '../../builders/paths.js';
import { argAt, idOf, isVariableId, node, same, type Expr, type Source } from '../model/expr.js';
import { conjuncts, equal, textIn, YES } from '../model/logic.js';
import { SINGLE } from '../model/operations.js';
import {
  around,
  equatedWith,
  guardAndRest,
  loopClauseOf,
  loopOver,
  replaced,
  resultsOf,
  rewritten,
} from '../model/queries.js';
import { applied, concat, NAMESPACE_NAME, stepsOf } from '../model/values.js';
import {
  allStored,
  nameOfStored,
  namespaceOfStored,
  NO_NAMESPACE,
  readsCluster,
  typeInSource,
} from './stored.js';

interface Search {
  readonly by: string;
  readonly equals: Expr;
}

/** A field of `item` as a path that starts with `start`. */
function pathFrom(field: Expr, item: Expr, start: string): string | undefined {
  const [base, keys] = stepsOf(field);
  const names = keys.map(textIn);
  return same(base, item) && names.every((name) => name !== undefined)
    ? start + names.map(fieldStep).join('')
    : undefined;
}

/** Each field that must equal something for the body to give anything, also within the item's own lists. */
function searchesIn(loop: Expr & { op: 'some' | 'flatMap' }, start: string): Search[] {
  const { item } = loopClauseOf(loop);
  const [guard, rest] = guardAndRest(loop.op, argAt(loop, 3));
  return [...conjuncts(guard), rest].flatMap((part): Search[] => {
    if (part.op === 'some' || part.op === 'flatMap') {
      const list = pathFrom(argAt(part, 0), item, start);
      return list === undefined ? [] : searchesIn({ ...part, op: part.op }, `${list}[*]`);
    }
    return (part.op === 'eq' ? part.args : []).flatMap((side) => {
      const [by, equals] = [pathFrom(side, item, start), equatedWith(part, side, [item])];
      return by === undefined || !equals ? [] : [{ by, equals }];
    });
  });
}

const lowerFirst = (text: string): string => text.charAt(0).toLowerCase() + text.slice(1);

/** A lookup is made before a rule's loops, so it can read no variable but `element`, which is the rule's `forEach`. */
export function withScansLookedUp(expr: Expr, element: Expr | undefined, notes: string[]): Expr {
  const isKnownEarly = ({ free }: Expr): boolean =>
    [...free].every((id) => !isVariableId(id) || id === (element && idOf(element)));

  const list = (source: Source, namespace = NO_NAMESPACE, search?: Search): Expr => {
    const kinds = source.kinds.map(({ kind }) => kind).join(' and ');
    const where =
      !source.isNamespaced || same(namespace, NO_NAMESPACE)
        ? 'the cluster'
        : same(namespace, NAMESPACE_NAME)
          ? "the request's namespace"
          : 'one namespace';
    const which = search ? ` that has the right ${search.by.replace('object.', '')}` : '';
    notes.push(
      `it looks up every ${kinds} in ${where}${which}, so a request costs in proportion to their number, and can't be decided past ${numeral(MAX_LOOKUP_RESULTS)}`,
    );
    return concat(
      ...source.kinds.map((kind) => ({
        ...node(
          { op: 'lookup', kind: kindName(kind), by: search?.by },
          [namespace, ...(search ? [search.equals] : [])],
          allStored({ ...source, kinds: [kind] }).type,
        ),
        name: `${lowerFirst(kind.kind)}List`,
      })),
    );
  };

  const narrowed = (
    loop: Expr & { op: 'some' | 'flatMap' },
    source: Source,
    again: (part: Expr) => Expr,
  ): Expr => {
    const clause = loopClauseOf(loop);
    const field = namespaceOfStored(clause.item);
    const tests = conjuncts(guardAndRest(loop.op, argAt(loop, 3))[0]);
    const inNamespace = tests.find(
      (test) => source.isNamespaced && isKnownEarly(equatedWith(test, field, [clause.item]) ?? clause.item),
    );
    const namespace = inNamespace && equatedWith(inNamespace, field, []);
    const searches = searchesIn(loop, 'object').filter(
      ({ by, equals }) => isKnownEarly(equals) && !/^object\.(kind|apiVersion|metadata\.namespace)$/.test(by),
    );
    const search = searches.find(({ equals }) => equals.op !== 'const') ?? searches[0];
    const body = inNamespace ? replaced(argAt(loop, 3), [inNamespace, YES]) : argAt(loop, 3);
    const over = list(
      source,
      namespace && again(namespace),
      search && { ...search, equals: again(search.equals) },
    );
    return around(loop.op, { ...clause, over }, again(body));
  };

  return rewritten(expr, (part, again) => {
    if (!readsCluster(part)) return part;
    const [first] = part.args;
    if ((part.op === 'some' || part.op === 'flatMap') && first?.op === 'stored')
      return narrowed({ ...part, op: part.op }, first.source, again);
    if (part.op === 'stored') return list(part.source);
    if (part.op !== 'storedAt') return undefined;
    const [kind] = part.source.kinds;
    if (kind && isKnownEarly(part)) {
      const found = node(
        { op: 'lookup', kind: kindName(kind), by: 'name' },
        part.args.map(again),
        typeInSource(part.source),
      );
      return { ...found, name: part.name ?? lowerFirst(kind.kind) };
    }
    const loop = loopOver(allStored(part.source), 'other');
    const inNamespace = part.source.isNamespaced ? [equal(namespaceOfStored(loop.item), argAt(part, 0))] : [];
    return again(
      applied(
        SINGLE,
        resultsOf({
          clauses: [loop, ...inNamespace, equal(nameOfStored(loop.item), argAt(part, 1))],
          value: loop.item,
        }),
      ),
    );
  });
}
