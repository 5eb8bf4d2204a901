// The rules and functions of a template and its libs. Each is translated when it is first used, so that what no
// `violation` reaches, such as a test, can use anything.
import { groupedBy } from '../../../../util/iterables.js';
import { named, same, type Expr } from '../model/expr.js';
import { constantOf, NO, NO_VALUE, YES } from '../model/logic.js';
import { OBJECT_OF } from '../model/operations.js';
import { firstDefined, nestedObject, oneOf, valueOfQuery, type RuleValue } from '../model/outcomes.js';
import { resultsOf, setOf, type Clause, type Query } from '../model/queries.js';
import { applied, arrayOf } from '../model/values.js';
import { globalNames, withNamesSettled } from '../syntax/names.js';
import { hasKeys, RegoProblem, type Definition, type RegoModule } from '../syntax/tree.js';
import { BodyScope, type Globals } from './body.js';

/** Terms, with each function written out at each call. The largest template of the library takes about a hundredth. */
const MAX_TERMS = 200_000;
const MAX_CALL_DEPTH = 32;

export interface PlacedDefinition {
  readonly path: readonly string[];
  readonly definition: Definition;
}

export function definitionsIn(modules: readonly RegoModule[]): PlacedDefinition[] {
  const packages = groupedBy(modules, (module) => module.package.join('.'));
  return modules.flatMap((module) => {
    const siblings = packages.get(module.package.join('.')) ?? [];
    const globals = globalNames(
      module,
      siblings.flatMap(({ definitions }) => definitions.map(({ name }) => name[0] ?? '')),
    );
    return module.definitions.map((definition) => ({
      path: [...module.package, ...definition.name],
      definition: withNamesSettled(definition, globals),
    }));
  });
}

const idOfPath = (path: readonly string[]): string => JSON.stringify(path);
const isFunction = (definition: Definition): boolean => !hasKeys(definition) && definition.params.length > 0;

export class RegoProgram implements Globals {
  readonly #at: ReadonlyMap<string, readonly PlacedDefinition[]>;
  /** By each path that has rules under it, their next names. */
  readonly #below = new Map<string, Set<string>>();
  readonly #known = new Map<string, RuleValue>();
  readonly #calling: string[];
  #terms = 0;

  constructor(
    private readonly definitions: readonly PlacedDefinition[],
    readonly input: Expr,
    private readonly inventory: Expr,
    private readonly notes: string[],
    /** The program that this is a `with` in. */
    private readonly outer?: RegoProgram,
  ) {
    this.#calling = outer ? outer.#calling : [];
    this.#at = groupedBy(definitions, ({ path }) => idOfPath(path));
    for (const { path } of definitions.filter(({ definition }) => !isFunction(definition))) {
      path.forEach((name, depth) => {
        const parent = idOfPath(path.slice(0, depth));
        this.#below.set(parent, (this.#below.get(parent) ?? new Set()).add(name));
      });
    }
  }

  withInput(input: Expr): RegoProgram {
    this.spend(this.definitions.length);
    return new RegoProgram(this.definitions, input, this.inventory, this.notes, this);
  }

  spend(terms = 1): void {
    if (this.outer) this.outer.spend(terms);
    else if ((this.#terms += terms) > MAX_TERMS)
      throw new RegoProblem('with its functions written out at each call, the template is too large');
  }

  document(path: readonly string[], out: Clause[]): [value: Expr, taken: number] {
    if (path[0] === 'inventory') return [this.inventory, 1];
    const rule = path.findIndex((_, at) => this.#at.has(idOfPath(path.slice(0, at + 1))));
    const found = rule < 0 ? path : path.slice(0, rule + 1);
    if (rule >= 0 || (path.length > 0 && this.#below.has(idOfPath(path))))
      return [this.use(found, [], out), found.length];
    const problem = `${['data', ...path].join('.')} is not a rule of this template or of its libs`;
    // Gatekeeper refuses a template that reads any other part of `data`.
    if (path[0] !== 'lib') throw new RegoProblem(problem);
    this.notes.push(`${problem}, so it is undefined, as in Gatekeeper`);
    out.push(NO);
    return [NO_VALUE, found.length];
  }

  functionAt(path: readonly string[]): ReturnType<Globals['functionAt']> {
    const [first] = this.definitionsAt(path);
    return first && { arity: first.params.length, call: (args, out) => this.use(path, args, out) };
  }

  private definitionsAt(path: readonly string[]): Definition[] {
    return (this.#at.get(idOfPath(path)) ?? []).map(({ definition }) => definition);
  }

  /** A set's members, or an object's `[...keys, value]`. */
  queryOf({ params, alternatives, at }: Definition): Query {
    const [first] = alternatives;
    if (!first || alternatives.length > 1)
      throw new RegoProblem('"else" is not translated after violation, or after a rule with a key', at);
    return new BodyScope(this).query(first.body, [...params, first.value]);
  }

  private use(path: readonly string[], args: readonly Expr[], out: Clause[]): Expr {
    const id = idOfPath(path);
    const call = id + args.map(({ key }) => key).join();
    let outcome = this.#known.get(call);
    if (!outcome) {
      if (this.#calling.includes(id)) throw new RegoProblem(`${path.join('.')} refers to itself`);
      if (this.#calling.length > MAX_CALL_DEPTH)
        throw new RegoProblem(`rules and functions are nested more than ${MAX_CALL_DEPTH} deep`);
      this.#calling.push(id);
      try {
        // Under a `with` a rule is like a function of its input, whose guards are the caller's.
        const isRule = args.length === 0 && !this.outer;
        this.#known.set(call, (outcome = withName(this.evaluate(path, args), path.at(-1) ?? '', isRule)));
      } finally {
        this.#calling.pop();
      }
    }
    out.push(outcome.test);
    return outcome.value;
  }

  private evaluate(path: readonly string[], args: readonly Expr[]): RuleValue {
    const definitions = this.definitionsAt(path);
    const forms = new Set(definitions.map(({ form }) => form));
    if (forms.has('set'))
      return { test: YES, value: setOf(resultsOf(...definitions.map((one) => this.queryOf(one)))) };
    if (!forms.has('value') && !forms.has('default')) return { test: YES, value: this.objectAt(path) };
    const outcomes = (form: Definition['form']): RuleValue[] =>
      definitions.filter((one) => one.form === form).map((one) => this.outcomeOf(one, args));
    return firstDefined([oneOf(outcomes('value'), path.at(-1) ?? ''), ...outcomes('default')]);
  }

  /** Of the rules with keys at this path, and of those whose names go on from it. */
  private objectAt(path: readonly string[]): Expr {
    const definitions = this.definitionsAt(path);
    const children = [...(this.#below.get(idOfPath(path)) ?? [])].map((name) => {
      const clauses: Clause[] = [];
      return { clauses, value: arrayOf([constantOf(name), this.use([...path, name], [], clauses)]) };
    });
    const rows = resultsOf(...definitions.map((one) => this.queryOf(one)), ...children);
    const nested = definitions.find(({ form, params }) => form === 'sets' || params.length > 1);
    if (!nested) return applied(OBJECT_OF, rows);
    const { form, params, at } = nested;
    if (
      children.length > 0 ||
      definitions.some((one) => one.form !== form || one.params.length !== params.length)
    )
      throw new RegoProblem(
        `the heads of ${path.at(-1) ?? ''} differ in their shape, which is not translated`,
        at,
      );
    return nestedObject(rows, params.length, form === 'sets' ? 'members' : 'values');
  }

  private outcomeOf({ name, params, alternatives, at }: Definition, args: readonly Expr[]): RuleValue {
    if (params.length !== args.length)
      throw new RegoProblem(`${name.join('.')} is used with another number of arguments`, at);
    return firstDefined(
      alternatives.map(({ body, value }) => {
        const scope = new BodyScope(this);
        params.forEach((param, position) => scope.match(param, args[position] ?? NO_VALUE));
        return valueOfQuery(scope.query(body, [value]));
      }),
    );
  }
}

/** A rule that is true or undefined is named by its test, and any other by its value. */
function withName({ test, value }: RuleValue, name: string, isRule: boolean): RuleValue {
  const asRule = (expr: Expr): Expr => {
    const isTrivial =
      expr.op === 'get' || expr.op === 'root' || (expr.op === 'const' && typeof expr.value !== 'object');
    return !isRule || isTrivial
      ? named(expr, name)
      : { ...expr, name, isRule: true, isTotal: same(test, YES) };
  };
  return same(value, YES)
    ? { test: asRule(test), value }
    : { test: named(test, `has_${name}`), value: asRule(value) };
}
