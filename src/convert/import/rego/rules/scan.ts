// A loop over stored objects, seen as an index sees it: what is asked of the stored object alone, what of the request
// alone, and what ties the two together.
import { groupKind, kindName, NAMESPACE } from '../../../../k8s/kinds.js';
import type { FilterSpec } from '../../../../policy/match/filter-schema.js';
import { withJoins } from '../cluster/joins.js';
import {
  isOfKind,
  nameOfStored,
  NAMESPACES_SOURCE,
  NO_NAMESPACE,
  readsCluster,
  storedAt,
  typeInSource,
} from '../cluster/stored.js';
import { NAMESPACE_OBJECT } from '../lower/input.js';
import { areAlike, argAt, idOf, INVENTORY, reads, same, type Expr, type Source } from '../model/expr.js';
import { conjunction, conjuncts, disjuncts, negate, textIn } from '../model/logic.js';
import { loopClauseOf, replaced, type LoopClause } from '../model/queries.js';
import { fieldUnder, NAMESPACE_NAME, rootNamed, stepsOf } from '../model/values.js';
import { printedConditions, readyToPrint, type DraftSetting } from './draft.js';

const OWN_NAMESPACE = storedAt(NAMESPACES_SOURCE, NO_NAMESPACE, NAMESPACE_NAME);

/** An index is given the Namespace with each object, so reading it takes no lookup. */
export const withNamespaceObject = (expr: Expr): Expr => replaced(expr, [OWN_NAMESPACE, NAMESPACE_OBJECT]);

export const sameSource = (one: Source, other: Source): boolean =>
  one.kinds.map(kindName).join() === other.kinds.map(kindName).join();

export class StoredScan {
  readonly item: Expr;
  /** The stored object, as an index calls it. */
  readonly object: Expr;

  constructor(
    readonly loop: LoopClause,
    readonly source: Source,
  ) {
    this.item = loop.item;
    this.object = rootNamed('object', typeInSource(source));
  }

  static over(loop: LoopClause): StoredScan | undefined {
    return loop.over.op === 'stored' ? new StoredScan(loop, loop.over.source) : undefined;
  }

  get isOfNamespaces(): boolean {
    return isOfKind(this.source, NAMESPACE);
  }

  /** An expression about the stored object, as one about `object`. */
  indexed(expr: Expr): Expr {
    return withNamespaceObject(replaced(expr, [this.item, this.object]));
  }

  /** `inner` are the variables of loops within the stored object. */
  isIndexable(expr: Expr, inner: readonly Expr[] = []): boolean {
    const allowed = ['params', INVENTORY, ...[this.item, ...inner].map(idOf)];
    return [...expr.free].every((id) => allowed.includes(id)) && !readsCluster(this.indexed(expr));
  }

  /** The two sides of an equality between the stored object and the request. */
  sidesOf(test: Expr, inner: readonly Expr[] = []): [stored: Expr, request: Expr] | undefined {
    const sides = test.op === 'eq' ? test.args : [];
    const [stored, request] = [true, false].map((isStored) =>
      sides.find((side) => reads(side, this.item, ...inner) === isStored),
    );
    return stored && request && this.isIndexable(stored, inner)
      ? [stored, withNamespaceObject(request)]
      : undefined;
  }

  /** What the stored object and the request's must agree on, if that is what the test says. */
  sharedIn(test: Expr): Expr | undefined {
    const [stored, request] = this.sidesOf(test) ?? [];
    return stored && request && areAlike(this.indexed(stored), request) ? this.indexed(stored) : undefined;
  }

  /** If the test is that the two don't agree on all of some fields, as in "it is another object": those fields. */
  differencesIn(test: Expr): Expr[] | undefined {
    const isAboutType = (part: Expr): boolean =>
      part.op === 'eq' &&
      part.args.some((side) =>
        ['kind', 'apiVersion'].some((field) => same(side, fieldUnder(this.item, field))),
      );
    const saysSomething = (part: Expr): boolean => part.op !== 'has' && !isAboutType(part);
    const agreements = disjuncts(test).flatMap((option) =>
      conjuncts(negate(conjunction(...conjuncts(option).filter(saysSomething)))),
    );
    const isTypeOfRequest = (part: Expr): boolean =>
      !reads(part, this.item) && agreements.some((one) => isAboutType(one)) && part.op === 'or';
    const fields = agreements
      .filter((part) => saysSomething(part) && !isTypeOfRequest(part))
      .map((part) => this.sharedIn(part));
    return fields.length > 0 && fields.every((field) => field !== undefined) ? fields : undefined;
  }

  /** Whether objects that agree on these, which are about `object`, are one and the same. */
  isIdentity(fields: readonly Expr[]): boolean {
    const hasField = (wanted: Expr): boolean => fields.some((field) => same(field, wanted));
    if (
      [this.object, fieldUnder(this.object, 'metadata'), fieldUnder(this.object, 'metadata', 'uid')].some(
        hasField,
      )
    )
      return true;
    return hasField(nameOfStored(this.object)) && (!this.source.isNamespaced || hasField(NAMESPACE_NAME));
  }

  /** Whether the test is only that such an object exists, which any object that passes `tests` shows. */
  implies(tests: readonly Expr[], test: Expr): boolean {
    const other = test.op === 'some' ? StoredScan.over(loopClauseOf(test)) : undefined;
    if (!other || !sameSource(other.source, this.source)) return false;
    const wanted = conjuncts(withJoins(replaced(argAt(test, 3), [other.item, this.item])));
    return wanted.every((one) => tests.some((known) => areAlike(known, one)));
  }

  /** A rule's `of`. The tests are about `object`. */
  filterFor(tests: readonly Expr[], setting: DraftSetting): FilterSpec {
    const { tests: ready, printer } = readyToPrint({ tests, values: [] }, setting);
    return { kinds: this.source.kinds.map(kindName), where: printedConditions(ready, printer) };
  }

  isMatchedBy({ kinds }: DraftSetting): boolean {
    return (
      this.source.kinds.length === 1 &&
      kinds.map(groupKind).join() === this.source.kinds.map(groupKind).join()
    );
  }
}

/** A path that needs no guard, since a missing value there means that the object isn't counted. */
export function isIndexPath(expr: Expr): boolean {
  if (expr.op === 'orElse') return isIndexPath(argAt(expr, 0)) && argAt(expr, 1).op === 'const';
  const [base, keys] = stepsOf(expr);
  return base.op === 'root' && keys.every((key) => textIn(key) !== undefined || isIndexPath(key));
}
