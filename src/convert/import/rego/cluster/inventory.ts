// Gatekeeper files objects at `cluster[apiVersion][kind][name]` and `namespace[namespace][apiVersion][kind][name]`.
// This turns every way of going through that tree into a loop over the objects of a kind, or a read by name.
import { apiVersionOf } from '../../../../k8s/kinds.js';
import {
  argAt,
  idOf,
  INVENTORY,
  isLoop,
  keepingName,
  partsOf,
  reads,
  same,
  type Expr,
  type Source,
} from '../model/expr.js';
import {
  choose,
  conjunction,
  conjuncts,
  constantOf,
  disjunction,
  EMPTY_LIST,
  equal,
  isEmptyConstant,
  textIn,
  YES,
} from '../model/logic.js';
import { OBJECT_OF, SINGLE, SIZE } from '../model/operations.js';
import {
  around,
  boundBy,
  clausesOf,
  equatedWith,
  exprOfClause,
  guardAndRest,
  holds,
  isLoopClause,
  loopClauseOf,
  loopOver,
  loopsIn,
  queriesOf,
  replaced,
  replacedIn,
  resultsOf,
  rewritten,
  spliced,
  testsIn,
  type Clause,
  type LoopClause,
  type Query,
  type Replacement,
} from '../model/queries.js';
import { NOTHING, T, typeOfStored, type ValueType } from '../model/types.js';
import { applied, arrayOf, fieldUnder, get, has, isCallOf, rootNamed, stepsOf } from '../model/values.js';
import { RegoProblem } from '../syntax/tree.js';
import { kindsNamed, sourceOf, type KnownKinds } from './kinds.js';
import {
  allStored,
  nameOfStored,
  namespaceOfStored,
  NAMESPACES_SOURCE,
  NO_NAMESPACE,
  readsCluster,
  storedAt,
} from './stored.js';

const level = (child: ValueType['child']): ValueType => ({ bits: T.OBJECT, child });

export function inventoryRoot(known: KnownKinds): Expr {
  const byApiVersion = (isNamespaced: boolean): ValueType =>
    level(() =>
      level((kind) =>
        level(() => typeOfStored(typeof kind === 'string' ? kindsNamed(kind, known) : [], isNamespaced)),
      ),
    );
  return rootNamed(
    INVENTORY,
    level((scope) =>
      scope === 'cluster'
        ? byApiVersion(false)
        : scope === 'namespace' || scope === undefined
          ? level(() => byApiVersion(true))
          : NOTHING,
    ),
  );
}

/** A path in the tree, as far as it goes. */
interface Place {
  readonly isNamespaced: boolean;
  readonly namespace: Expr | undefined;
  readonly apiVersion: Expr | undefined;
  readonly kind: Expr | undefined;
  readonly name: Expr | undefined;
  /** It goes on into the object. */
  readonly isInside: boolean;
}

type KindPlace = Place & { readonly apiVersion: Expr; readonly kind: Expr };

function placeOf(expr: Expr): Place | undefined {
  const [base, [scope, ...keys]] = stepsOf(expr);
  if (idOf(base) !== INVENTORY) return undefined;
  const isNamespaced = scope !== undefined && textIn(scope) === 'namespace';
  const [namespace, apiVersion, kind, name, inside] = isNamespaced ? keys : [undefined, ...keys];
  if (scope && textIn(scope) === undefined)
    throw new RegoProblem('say whether this reads data.inventory.cluster or data.inventory.namespace');
  return { isNamespaced, namespace, apiVersion, kind, name, isInside: inside !== undefined };
}

const hasKind = (place: Place | undefined): place is KindPlace => place?.kind !== undefined;
const isAboveKinds = (expr: Expr): boolean => idOf(stepsOf(expr)[0]) === INVENTORY && !hasKind(placeOf(expr));
const isOfOneKind = (expr: Expr): boolean => hasKind(placeOf(expr)) && !placeOf(expr)?.name;
const isBelow = (path: Expr, start: Expr): boolean =>
  same(path, start) || (path.op === 'get' && isBelow(argAt(path, 0), start));

/** A loop's item that is a level of the tree, as the path to it. */
function withLevelAsPath(expr: Expr): Expr | undefined {
  if (expr.op !== 'some' && expr.op !== 'flatMap') return undefined;
  const [loop, body] = [loopClauseOf(expr), argAt(expr, 3)];
  return isAboveKinds(loop.over) && reads(body, loop.item)
    ? around(expr.op, loop, replaced(body, [loop.item, get(loop.over, loop.key)]))
    : undefined;
}

/** That a level is there needs no test of its own where something is sought in it anyway. */
function withoutImpliedLevels(expr: Expr): Expr | undefined {
  const [guard, rest] = expr.op === 'and' ? [expr, YES] : guardAndRest('flatMap', expr);
  const tests = conjuncts(guard);
  const sought = [...tests, rest].flatMap((part) =>
    isLoop(part) || part.op === 'has' ? [{ part, path: argAt(part, 0) }] : [],
  );
  const isImplied = (test: Expr): boolean => {
    const path = test.op === 'has' ? argAt(test, 0) : YES;
    return (
      (isAboveKinds(path) || isOfOneKind(path)) &&
      sought.some((one) => one.part !== test && isBelow(one.path, path))
    );
  };
  if (!tests.some(isImplied)) return undefined;
  const kept = conjunction(...tests.filter((test) => !isImplied(test)));
  return expr.op === 'and' ? kept : choose(kept, rest, EMPTY_LIST);
}

class Resolver {
  constructor(
    private readonly known: KnownKinds,
    private readonly notes: string[],
  ) {}

  resolved(expr: Expr): Expr {
    const untilDone = (whole: Expr, change: (part: Expr) => Expr | undefined): Expr =>
      rewritten(whole, (part, again) => {
        if (!readsCluster(part)) return part;
        const changed = change(part);
        return changed && keepingName(again(changed), part);
      });
    return untilDone(
      untilDone(expr, withLevelAsPath),
      (part) => withoutImpliedLevels(part) ?? this.changed(part),
    );
  }

  private changed(expr: Expr): Expr | undefined {
    const [first] = expr.args;
    const isOfTree = first !== undefined && (isAboveKinds(first) || isOfOneKind(first));
    if (isOfTree && isLoop(expr)) {
      if (expr.op === 'flatMap')
        return resultsOf(...queriesOf(expr).flatMap((query) => this.overObjects(query)));
      const queries = this.overObjects({ clauses: clausesOf(expr, readsCluster), value: YES });
      return disjunction(...queries.map(({ clauses }) => holds(clauses)));
    }
    if (isOfTree && expr.op === 'has') return this.isSynced(first);
    if (isOfTree && expr.op === 'orElse' && isOfOneKind(first))
      return isEmptyConstant(argAt(expr, 1)) ? first : choose(this.isSynced(first), first, argAt(expr, 1));
    const counted =
      isCallOf(expr, SIZE) &&
      first &&
      (first.op === 'orElse' && isEmptyConstant(argAt(first, 1)) ? argAt(first, 0) : first);
    if (counted && isOfOneKind(counted))
      return applied(
        SIZE,
        this.listAt(counted, ({ item }) => item),
      );

    const place = placeOf(expr);
    if (!place || place.isInside) return undefined;
    if (!hasKind(place))
      throw new RegoProblem('this uses a whole level of data.inventory as a value; name the kind to read');
    return place.name
      ? this.objectAt(place, place.name)
      : applied(
          OBJECT_OF,
          this.listAt(expr, ({ key, item }) => arrayOf([key, item])),
        );
  }

  private listAt(path: Expr, valueOf: (loop: LoopClause) => Expr): Expr {
    const loop = loopOver(path, 'other');
    return resultsOf({ clauses: [loop], value: valueOf(loop) });
  }

  /** A level is there if it has an object. Above the kinds that depends on all that is synced. */
  private isSynced(path: Expr): Expr {
    if (isOfOneKind(path)) return holds([loopOver(path, 'other')]);
    const { namespace, apiVersion } = placeOf(path) ?? {};
    if (namespace ?? apiVersion)
      this.notes.push(
        'it asks whether data.inventory has a namespace or an apiVersion at all, which is taken to be so',
      );
    return YES;
  }

  private sourceAt({ apiVersion, kind, isNamespaced }: KindPlace): Source {
    return sourceOf(apiVersion, kind, isNamespaced, this.known, this.notes);
  }

  private objectAt(place: KindPlace, name: Expr): Expr {
    const source = this.sourceAt(place);
    const namespace = place.namespace ?? NO_NAMESPACE;
    if (place.apiVersion.op === 'const' && place.kind.op === 'const')
      return storedAt(source, namespace, name);
    const options = source.kinds.map((kind): Query => {
      const object = storedAt({ ...source, kinds: [kind] }, namespace, name);
      const isAsked = equal(place.kind, constantOf(kind.kind));
      return {
        clauses: [isAsked, has(object), equal(fieldUnder(object, 'apiVersion'), place.apiVersion)],
        value: object,
      };
    });
    return applied(SINGLE, resultsOf(...options));
  }

  /** Without loops over the tree. */
  private overObjects(query: Query): Query[] {
    const loops = loopsIn(query.clauses);
    const levels = loops.filter(({ over }) => isAboveKinds(over));
    const isAccess = (clause: Clause): boolean => {
      if (isLoopClause(clause)) return isOfOneKind(clause.over);
      const place = clause.op === 'has' ? placeOf(argAt(clause, 0)) : undefined;
      return (
        place?.name !== undefined &&
        !place.isInside &&
        levels.some(({ key }) =>
          [place.namespace, place.apiVersion, place.kind].some((step) => step && same(step, key)),
        )
      );
    };
    const access = query.clauses.find(isAccess);
    if (access) return this.overObjects(this.withAccess(query, access, levels));
    const [first] = levels;
    return first ? this.overKeys(query, first).flatMap((one) => this.overObjects(one)) : [query];
  }

  /** The loops over the levels on the way to an object become one loop over objects, which say themselves where they are. */
  private withAccess(query: Query, access: Clause, levels: readonly LoopClause[]): Query {
    const path = isLoopClause(access) ? access.over : argAt(access, 0);
    const place = placeOf(path);
    if (!hasKind(place)) return query;
    // Under any kind, it may ask each object for its own.
    const ownKind = fieldUnder(isLoopClause(access) ? access.item : path, 'kind');
    const asked = testsIn(query.clauses)
      .flatMap(conjuncts)
      .map((test) => equatedWith(test, ownKind, boundBy(query.clauses)));
    const kind = (place.kind.op === 'var' ? asked.find((one) => one?.type.values) : undefined) ?? place.kind;
    const loop = loopOver(
      allStored(this.sourceAt({ ...place, kind })),
      (isLoopClause(access) && access.item.name !== 'item' && access.item.name) || 'other',
    );
    const { item } = loop;
    const steps: [Expr | undefined, Expr][] = [
      [place.namespace, namespaceOfStored(item)],
      [place.apiVersion.op === 'const' ? undefined : place.apiVersion, fieldUnder(item, 'apiVersion')],
      [place.kind.op === 'const' ? undefined : place.kind, fieldUnder(item, 'kind')],
      [isLoopClause(access) ? access.key : place.name, nameOfStored(item)],
    ];
    const passed = levels.filter(({ key, over }) => isBelow(path, get(over, key)));
    const isBound = (step: Expr): boolean =>
      [...passed, ...loopsIn([access])].some(({ key }) => same(key, step));
    const pairs = steps.filter((pair): pair is [Expr, Expr] => pair[0] !== undefined);
    const tests = pairs.flatMap(([step, field]) => (isBound(step) ? [] : equal(field, step)));

    const isOnTheWay = (clause: Clause): boolean =>
      isLoopClause(clause) ? passed.includes(clause) : clause.op === 'has' && isBelow(path, argAt(clause, 0));
    const start = passed[0] ?? access;
    const clauses = query.clauses.flatMap((clause): Clause[] => [
      ...(clause === start ? [loop] : []),
      ...(clause === access ? tests : isOnTheWay(clause) ? [] : [clause]),
    ]);
    const object: Replacement = [isLoopClause(access) ? access.item : path, item];
    return replacedIn({ ...query, clauses }, object, ...pairs.filter(([step]) => isBound(step)));
  }

  /** For a level whose objects are read further in, as in a count for each namespace. */
  private overKeys(query: Query, loop: LoopClause): Query[] {
    const place = placeOf(loop.over);
    if (place?.isNamespaced && !place.namespace) {
      const namespaces = loopOver(allStored(NAMESPACES_SOURCE), 'space');
      const isThere = has(get(loop.over, loop.key));
      return [
        replacedIn(
          spliced(query, loop, namespaces),
          [isThere, YES],
          [loop.key, nameOfStored(namespaces.item)],
        ),
      ];
    }
    const parts = [...query.clauses.map(exprOfClause), query.value].flatMap((expr) => [
      ...partsOf(expr).values(),
    ]);
    const kinds = parts
      .map(placeOf)
      .filter(hasKind)
      .filter(({ apiVersion }) => same(apiVersion, loop.key))
      .flatMap((one) => this.sourceAt(one).kinds);
    if (kinds.length === 0)
      throw new RegoProblem(
        'this goes through data.inventory without coming to a kind; name the kind to read',
      );
    const versions = kinds.map(
      (kind) =>
        this.known.catalog.find(kind) ??
        this.known.synced.find((one) => one.kind === kind.kind && one.version),
    );
    const apiVersions = new Set(
      versions.flatMap((kind) =>
        kind?.version ? apiVersionOf({ group: kind.group, version: kind.version }) : [],
      ),
    );
    return [...apiVersions].map((apiVersion) =>
      replacedIn(spliced(query, loop), [loop.key, constantOf(apiVersion)]),
    );
  }
}

export const withInventoryResolved = (expr: Expr, known: KnownKinds, notes: string[]): Expr =>
  new Resolver(known, notes).resolved(expr);
