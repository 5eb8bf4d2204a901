// Turns a body's statements into loops and tests, and its variables into the expressions that they stand for.
import { counted } from '../../../../util/text.js';
import { findBuiltin, whyNoBuiltin } from '../builtins/table.js';
import { named, type Expr } from '../model/expr.js';
import { constantOf, equal, isOfType, negate, NO_VALUE, truthy, YES } from '../model/logic.js';
import { childUnder, eachEntry, OBJECT_OF, SIZE } from '../model/operations.js';
import { holds, resultsOf, setOf, type Clause, type Query } from '../model/queries.js';
import { COLLECTION, T } from '../model/types.js';
import { applied, arrayOf, get, objectFrom } from '../model/values.js';
import { writtenName } from '../syntax/names.js';
import {
  fixedPath,
  patternVariables,
  RegoProblem,
  variablesIn,
  type RegoBody,
  type RegoTerm,
  type Statement,
} from '../syntax/tree.js';
import { overridden } from './input.js';

/** What lies outside a body. Each adds to `out` the tests that its result needs. */
export interface Globals {
  readonly input: Expr;
  /** The document at the longest start of `path` that names one, and how many of its names that took. */
  document(path: readonly string[], out: Clause[]): [value: Expr, taken: number];
  /** Undefined if there is no such function. */
  functionAt(path: readonly string[]): { arity: number; call(args: Expr[], out: Clause[]): Expr } | undefined;
  /** The same rules, over another `input`. */
  withInput(input: Expr): Globals;
  /** Throws if translating has taken too long. */
  spend(): void;
}

/** A variable is read before any statement has bound it, so a later statement has to go first. */
class UnboundError extends RegoProblem {}

type TermOf<Type> = Extract<RegoTerm, { type: Type }>;

const isWildcard = (name: string): boolean => writtenName(name) === '_';
const nameOfPattern = (term?: RegoTerm): string | undefined =>
  term?.type === 'var' && !isWildcard(term.name) ? writtenName(term.name) : undefined;

export class BodyScope {
  private readonly out: Clause[] = [];
  /** The variables that this body's own statements use. */
  private own: readonly string[] = [];

  constructor(
    private globals: Globals,
    private values = new Map<string, Expr>(),
    /** The variables of the bodies around this one, which it may read and not bind. */
    private readonly enclosing: ReadonlySet<string> = new Set(),
  ) {}

  /** With a value that is a list of the terms, if there are several. */
  query(body: RegoBody, head: readonly RegoTerm[]): Query {
    this.own = body
      .flatMap(({ type, terms }) => (type === 'some' ? [] : type === 'every' ? terms.slice(-1) : terms))
      .flatMap(variablesIn);
    this.inAnyOrder(body, (statement) => this.statement(statement));
    const values = this.terms(head);
    return { clauses: this.out, value: values.length > 1 ? arrayOf(values) : (values[0] ?? YES) };
  }

  /** Binds the pattern's variables that are not bound yet, and tests the rest of it. */
  match(pattern: RegoTerm, value: Expr): void {
    if (!this.isPattern(pattern)) this.out.push(equal(value, this.term(pattern)));
    else if (pattern.type === 'var') {
      if (this.enclosing.has(pattern.name)) throw this.unbound(pattern);
      this.values.set(pattern.name, named(value, writtenName(pattern.name)));
    } else if (pattern.type === 'collection') {
      const { of, items } = pattern;
      const parts = of === 'array' ? items : items.filter((_, at) => at % 2 === 1);
      this.out.push(isOfType(value, of === 'array' ? T.ARRAY : T.OBJECT));
      this.out.push(equal(applied(SIZE, value), constantOf(parts.length)));
      parts.forEach((part, at) => {
        const key = of === 'array' ? undefined : items[2 * at];
        // A list of the right length has each of its items.
        const isSure = !key && value.type.bits === T.ARRAY && get(value, constantOf(at)).op === 'get';
        this.match(part, childUnder(value, key ? this.term(key) : constantOf(at), isSure ? [] : this.out));
      });
    }
  }

  private isPattern(term: RegoTerm): boolean {
    return patternVariables(term).some(
      (name) => name !== 'input' && name !== 'data' && !this.values.has(name),
    );
  }

  private unbound({ name, at }: TermOf<'var'>): UnboundError {
    return new UnboundError(
      `nothing gives "${writtenName(name)}" a value; if it is a rule of a library, add that to libs`,
      at,
    );
  }

  private inner(): BodyScope {
    const enclosing = [...this.enclosing, ...this.own.filter((name) => !isWildcard(name))];
    return new BodyScope(this.globals, new Map(this.values), new Set(enclosing));
  }

  /** As OPA does: in the order written, but that one which reads an unbound variable waits for the next to be taken. */
  private inAnyOrder<Item>(items: readonly Item[], take: (item: Item) => void): void {
    const waiting = [...items];
    let first: UnboundError | undefined;
    for (let at = 0; at < waiting.length; at++) {
      const [length, values] = [this.out.length, waiting.length > 1 ? new Map(this.values) : this.values];
      try {
        take(waiting[at] as Item);
        waiting.splice(at, 1);
        [at, first] = [-1, undefined];
      } catch (error) {
        if (!(error instanceof UnboundError)) throw error;
        [this.out.length, this.values] = [length, values];
        first ??= error;
      }
    }
    if (first) throw first;
  }

  private statement(statement: Statement): void {
    const { globals } = this;
    const input = (statement.overrides ?? []).reduce(
      (whole, [target, value]) => overridden(whole, target, this.term(value)),
      globals.input,
    );
    if (input !== globals.input) this.globals = globals.withInput(input);
    try {
      this.plainStatement(statement);
    } finally {
      this.globals = globals;
    }
  }

  private plainStatement(statement: Statement): void {
    const { type, terms, isNegated } = statement;
    const [first, second, third] = terms;

    if (!first || type === 'some') return;
    if (isNegated) this.negation(first, second);
    else if (second && third) this.quantifier(statement, first, second, this.term(third));
    else if (second) this.unify(first, second);
    else this.out.push(truthy(this.term(first)));
  }

  private quantifier({ body }: Statement, key: RegoTerm, item: RegoTerm, collection: Expr): void {
    const scope = body ? this.inner() : this;
    const [keyValue, itemValue] = eachEntry(collection, scope.out, nameOfPattern(item), nameOfPattern(key));
    scope.match(key, keyValue);
    scope.match(item, itemValue);
    if (!body) return;
    const { clauses } = scope.inner().query(body, []);
    this.out.push(isOfType(collection, COLLECTION), negate(holds([...scope.out, negate(holds(clauses))])));
  }

  private unify(left: RegoTerm, right: RegoTerm): void {
    const arePaired =
      left.type === 'collection' &&
      right.type === 'collection' &&
      left.of === 'array' &&
      right.of === 'array';
    if (arePaired && left.items.length === right.items.length)
      this.inAnyOrder([...left.items.entries()], ([at, item]) => this.unify(item, right.items[at] ?? item));
    else if (this.isPattern(left)) this.match(left, this.term(right, nameOfPattern(left)));
    else this.match(right, this.term(left));
  }

  /** OPA evaluates a call's arguments and a reference's keys before the `not`, so that one which is undefined fails the body. */
  private negation(term: RegoTerm, other: RegoTerm | undefined): void {
    const inner = this.inner();
    const side = (one: RegoTerm): Expr =>
      one.type === 'ref' || one.type === 'var' ? this.reference(one, inner) : this.term(one);
    const sides = other
      ? [term, other]
      : term.type === 'call' && term.name.join() === '=='
        ? term.args
        : undefined;
    if (sides) {
      const [left = NO_VALUE, right = NO_VALUE] = sides.map(side);
      inner.out.push(equal(left, right));
    } else inner.out.push(truthy(term.type === 'call' ? this.call(term, inner) : side(term)));
    this.out.push(negate(holds(inner.out)));
  }

  private terms(terms: readonly RegoTerm[]): Expr[] {
    const values = terms.map(() => NO_VALUE);
    this.inAnyOrder([...terms.entries()], ([at, term]) => {
      values[at] = this.term(term);
    });
    return values;
  }

  private term(term: RegoTerm, name?: string): Expr {
    try {
      this.globals.spend();
      switch (term.type) {
        case 'scalar':
          return constantOf(term.value);
        case 'var':
        case 'ref':
          return this.reference(term, this, name);
        case 'call':
          return this.call(term, this);
        case 'collection': {
          const items = this.terms(term.items);
          return term.of === 'object'
            ? objectFrom(items)
            : term.of === 'set'
              ? setOf(arrayOf(items))
              : arrayOf(items);
        }
        case 'comprehension': {
          const results = resultsOf(this.inner().query(term.body, term.items));
          return term.of === 'object'
            ? applied(OBJECT_OF, results)
            : term.of === 'set'
              ? setOf(results)
              : results;
        }
      }
    } catch (error) {
      throw error instanceof RegoProblem && !error.at ? new RegoProblem(error.message, term.at) : error;
    }
  }

  /** Whether there is a value at all is tested in `within`. `name` is the variable that it is assigned to. */
  private reference(term: TermOf<'var' | 'ref'>, within: BodyScope, name?: string): Expr {
    const [head, keys] = term.type === 'ref' ? [term.head, term.keys] : [term, []];
    const [start, taken] =
      head.type === 'var' ? this.variable(head, fixedPath(term), within.out) : [this.term(head), 0];
    return keys.slice(taken).reduce((container, key, at, { length }) => {
      const isLast = at === length - 1;
      if (!this.isPattern(key)) {
        const guards: Clause[] = [];
        const child = childUnder(container, this.term(key), guards);
        // The next step's test says that this one's value is there too.
        if (isLast || child.op !== 'get' || child.type.bits & T.SET) within.out.push(...guards);
        return child;
      }
      const itemName = (isLast ? name : undefined) ?? nameOfItem(keys[taken + at - 1], head);
      const [keyValue, item] = eachEntry(container, within.out, itemName, nameOfPattern(key));
      within.match(key, keyValue);
      return item;
    }, start);
  }

  private variable(
    term: TermOf<'var'>,
    path: readonly string[],
    out: Clause[],
  ): [value: Expr, taken: number] {
    const value = this.values.get(term.name) ?? (term.name === 'input' ? this.globals.input : undefined);
    if (value) return [value, 0];
    if (term.name !== 'data') throw this.unbound(term);
    return this.globals.document(path.slice(1), out);
  }

  /** An argument beyond a function's own is matched against its result. */
  private call({ name: path, args, at }: TermOf<'call'>, within: BodyScope): Expr {
    const name = path.join('.');
    if (name === 'print') return YES;
    const defined = path[0] === 'data' ? this.globals.functionAt(path.slice(1)) : undefined;
    const builtin = defined ? undefined : findBuiltin(name, args.length);
    const arity = defined?.arity ?? builtin?.params.length;
    if (arity === undefined) throw new RegoProblem(whyNoBuiltin(name), at);
    if (args.length < arity || args.length > arity + 1)
      throw new RegoProblem(`${name} takes ${counted(arity, 'argument')}`, at);
    const values = this.terms(args.slice(0, arity));
    within.out.push(
      ...(builtin?.params.map((bits, position) => isOfType(values[position] ?? NO_VALUE, bits)) ?? []),
    );
    const result = defined?.call(values, within.out) ?? builtin?.apply(within.out, ...values) ?? NO_VALUE;
    const output = args[arity];
    if (output) within.match(output, result);
    return output ? YES : result;
  }
}

/** `container` for an item of `containers`. */
function nameOfItem(field: RegoTerm | undefined, head: RegoTerm): string | undefined {
  const plural = field?.type === 'scalar' ? String(field.value) : field ? undefined : nameOfPattern(head);
  return plural?.endsWith('s')
    ? plural.replace(/ies$/, 'y').replace(/(?<=(?:ss|us|x))es$|(?<!s)s$/, '')
    : undefined;
}
