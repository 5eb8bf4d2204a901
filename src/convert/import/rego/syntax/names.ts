// Settles what each name in a definition means. Afterwards a rule is a path under `data`, and each variable that is
// declared has a name of its own, so that statements can be taken in another order.
import { scalarTerm } from './terms.js';
import {
  hasKeys,
  patternVariables,
  variablesIn,
  type Definition,
  type RegoBody,
  type RegoModule,
  type RegoTerm,
  type Statement,
} from './tree.js';

/** What a variable was called in the source. */
export const writtenName = (name: string): string => name.replace(/#.*/, '');

class Names {
  constructor(
    private readonly globals: ReadonlyMap<string, readonly string[]>,
    private readonly declared = new Map<string, string>(),
    private readonly counter = { next: 0 },
  ) {}

  inner(): Names {
    return new Names(this.globals, new Map(this.declared), this.counter);
  }

  declare(names: readonly string[]): void {
    for (const name of names) this.declared.set(name, `${name}#${this.counter.next++}`);
  }

  term(term: RegoTerm): RegoTerm {
    const all = (terms: readonly RegoTerm[]): RegoTerm[] => terms.map((one) => this.term(one));
    const { at } = term;
    switch (term.type) {
      case 'scalar':
        return term;
      case 'var': {
        if (term.name === '_') this.declare(['_']);
        const local = this.declared.get(term.name);
        const [name = term.name, ...keys] =
          local === undefined ? (this.globals.get(term.name) ?? []) : [local];
        const head = { ...term, name };
        return keys.length > 0
          ? { type: 'ref', head, keys: keys.map((key) => scalarTerm(key, at)), at }
          : head;
      }
      case 'ref': {
        const [head, keys] = [this.term(term.head), all(term.keys)];
        return head.type === 'ref' ? { ...head, keys: [...head.keys, ...keys] } : { ...term, head, keys };
      }
      case 'call': {
        const [first = '', ...rest] = term.name;
        return { ...term, name: [...(this.globals.get(first) ?? [first]), ...rest], args: all(term.args) };
      }
      case 'collection':
        return { ...term, items: all(term.items) };
      case 'comprehension': {
        const inner = this.inner();
        return { ...term, body: inner.body(term.body), items: term.items.map((item) => inner.term(item)) };
      }
    }
  }

  body(body: RegoBody): RegoBody {
    return body.map((statement) => {
      const overrides = statement.overrides?.map(
        ([target, value]) => [this.term(target), this.term(value)] as const,
      );
      return this.statement({ ...statement, overrides });
    });
  }

  /** What a statement declares is not yet in scope in its last term, which gives the value. */
  private statement(statement: Statement): Statement {
    const { type, terms, body } = statement;
    if (type === 'some') this.declare(terms.flatMap(variablesIn));
    if (type === 'some' || type === 'term' || type === '=')
      return { ...statement, terms: terms.map((one) => this.term(one)) };
    const value = terms.slice(-1).map((one) => this.term(one));
    const scope = body ? this.inner() : this;
    scope.declare(terms.slice(0, -1).flatMap(patternVariables));
    const patterns = terms.slice(0, -1).map((one) => scope.term(one));
    return { ...statement, terms: [...patterns, ...value], body: body && scope.body(body) };
  }
}

/** `rules` is the first part of the name of each rule in the package, which other modules may add to. */
export function globalNames(module: RegoModule, rules: readonly string[]): Map<string, readonly string[]> {
  return new Map([
    ...rules.map((name) => [name, ['data', ...module.package, name]] as const),
    ...module.imports,
  ]);
}

export function withNamesSettled(
  definition: Definition,
  globals: ReadonlyMap<string, readonly string[]>,
): Definition {
  const outer = new Names(globals);
  const isKey = hasKeys(definition);
  if (!isKey) outer.declare(definition.params.flatMap(patternVariables));
  let params = isKey ? [] : definition.params.map((param) => outer.term(param));
  const alternatives = definition.alternatives.map(({ value, body }) => {
    const names = outer.inner();
    const settled = { body: names.body(body), value: names.term(value) };
    if (isKey) params = definition.params.map((param) => names.term(param));
    return settled;
  });
  return { ...definition, params, alternatives };
}
