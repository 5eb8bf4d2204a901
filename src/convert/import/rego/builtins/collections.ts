// The built-ins for lists, sets and objects.
import { cel } from '../../../cel-printer.js';
import { same, type CelOperation, type Expr } from '../model/expr.js';
import { BOOL, choose, conjunction, equal, isOfType, negate, YES } from '../model/logic.js';
import {
  allAreOfType,
  celOperation,
  childUnder,
  eachEntry,
  isIn,
  NUMBER,
  OBJECT_OF,
  SIZE,
  SUM,
  unmadePairs,
} from '../model/operations.js';
import { holds, loopOver, resultsOf, setOf, type Clause } from '../model/queries.js';
import {
  ANY_JSON,
  COLLECTION,
  collectionType,
  mayBeSet,
  recordType,
  required,
  T,
  TEXT,
  unionType,
  type ValueType,
} from '../model/types.js';
import { applied, arrayOf, concat, orElse, regoOperation, writtenItems } from '../model/values.js';
import { always, builtin, computedBy, LIST, sameInCel, type Builtin, type Builtins } from './builtin.js';

const { ANY, STRING, INT, ARRAY, OBJECT, SET } = T;

const ANY_VALUE: ValueType = { bits: ANY, holdsSets: true, child: () => ANY_VALUE };
const VALUE_AT = regoOperation('object_get', ANY_JSON, 'partial');
const PRODUCT = regoOperation('product', NUMBER);
const WALK = regoOperation('walk', (value) =>
  collectionType(
    ARRAY,
    recordType(ARRAY, [
      [0, required(collectionType(ARRAY, ANY_JSON))],
      [1, required(unionType([ANY_JSON, value]))],
    ]),
  ),
);

function objectGet(object: Expr, key: Expr, otherwise: Expr): Expr {
  const steps = key.type.bits & ARRAY ? writtenItems(key) : [key];
  if (!steps) return orElse(applied(VALUE_AT, object, key), otherwise);
  const guards: Expr[] = [];
  const found = steps.reduce((parent, step) => childUnder(parent, step, guards), object);
  const isPath = found.op === 'get' && guards.every((guard) => guard.op === 'has' || same(guard, YES));
  return isPath ? orElse(found, otherwise) : choose(conjunction(...guards), found, otherwise);
}

function keySetOf(object: Expr): Expr {
  const clauses: Clause[] = [];
  return setOf(resultsOf({ clauses, value: eachEntry(object, clauses)[0] }));
}

/** An object lists its keys, and anything else its items. */
const listedIn = (keys: Expr): Expr =>
  keys.type.bits & OBJECT ? choose(isOfType(keys, OBJECT), keySetOf(keys), keys) : keys;

const objectWith = (isKept: (isListed: Expr) => Expr): Builtin =>
  always([OBJECT, COLLECTION], (object, keys) => {
    const clauses: Clause[] = [];
    const [key, item] = eachEntry(object, clauses);
    clauses.push(isKept(isIn(key, listedIn(keys))));
    return applied(OBJECT_OF, resultsOf({ clauses, value: arrayOf([key, item]) }));
  });

function membersOfAll(sets: Expr, keeps: (member: Expr) => Expr): Expr {
  const outer = loopOver(sets, 'members');
  const inner = loopOver(outer.item, 'member');
  return setOf(resultsOf({ clauses: [outer, inner, keeps(inner.item)], value: inner.item }));
}

function holdsForAll(collection: Expr, test: (item: Expr) => Expr): Expr {
  const loop = loopOver(collection);
  return negate(holds([loop, negate(test(loop.item))]));
}

const aggregate = (operation: CelOperation): Builtin =>
  builtin([LIST], (out, list) => {
    out.push(allAreOfType(list, T.NUMBER));
    return applied(operation, list);
  });

/** A patch can put anything anywhere, a set too if there is one to begin with. */
const patchedType = (...given: ValueType[]): ValueType => (given.some(mayBeSet) ? ANY_VALUE : ANY_JSON);

function count(value: Expr): Expr {
  const pairs = unmadePairs(value);
  return applied(SIZE, pairs ? setOf(pairs) : value);
}

export const COLLECTION_BUILTINS: Builtins = {
  ...sameInCel({
    sort: [[LIST], (list) => collectionType(ARRAY, list.child())],
    min: [[LIST], (list) => list.child(), 'partial'],
    max: [[LIST], (list) => list.child(), 'partial'],
    'array.slice': [[ARRAY, INT, INT], (list) => collectionType(ARRAY, list.child())],
    'array.flatten': [
      [ARRAY],
      (list) => collectionType(ARRAY, unionType([list.child(), list.child().child()])),
    ],
    'graph.reachable': [[OBJECT, LIST], (graph) => collectionType(SET, graph.hasOtherKeys ? ANY_JSON : TEXT)],
    'json.patch': [[ANY, ARRAY], patchedType, 'partial'],
    'object.union': [
      [OBJECT, OBJECT],
      (...objects) => collectionType(OBJECT, unionType([ANY_JSON, ...objects.map((one) => one.child())])),
    ],
    'object.subset': [[COLLECTION, COLLECTION], BOOL, 'partial'],
    'object.union_n': [[ARRAY], collectionType(OBJECT, ANY_JSON), 'partial'],
    'json.filter': [[OBJECT, LIST], collectionType(OBJECT, ANY_JSON), 'partial'],
    'json.remove': [[OBJECT, LIST], collectionType(OBJECT, ANY_JSON), 'partial'],
  }),
  count: always([STRING | COLLECTION], count),
  sum: aggregate(SUM),
  product: aggregate(PRODUCT),
  all: always([LIST], (list) => holdsForAll(list, (item) => equal(item, YES))),
  any: always([LIST], (list) => negate(holdsForAll(list, (item) => negate(equal(item, YES))))),
  'array.concat': always([ARRAY, ARRAY], concat),
  'array.reverse': computedBy(
    [ARRAY],
    celOperation(
      'reverseList',
      (list) => collectionType(ARRAY, list.child()),
      (list) => cel`${list}.reverse()`,
    ),
  ),
  cast_array: always([LIST], (list) => {
    const loop = loopOver(list);
    return resultsOf({ clauses: [loop], value: loop.item });
  }),
  cast_set: always([LIST], setOf),
  union: always([SET], (sets) => membersOfAll(sets, () => YES)),
  intersection: always([SET], (sets) =>
    membersOfAll(sets, (member) => holdsForAll(sets, (set) => isIn(member, set))),
  ),
  'object.get': always([OBJECT, ANY, ANY], objectGet),
  'object.keys': always([OBJECT], keySetOf),
  'object.filter': objectWith((isListed) => isListed),
  'object.remove': objectWith(negate),
  walk: builtin([ANY], (out, value) => eachEntry(applied(WALK, value), out, 'entry')[1]),
};
