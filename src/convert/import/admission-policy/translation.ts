import { compileCel } from '../../../expression/cel/index.js';
import { ROOTS } from '../../../expression/context.js';
import type { RuleSpec } from '../../../policy/schema.js';
import { SyntaxProblem, type FieldPath } from '../../../util/errors.js';
import { Unconvertible } from '../conversion.js';
import { replaceRoot } from './cel-tokens.js';

type VariableSpec = NonNullable<RuleSpec['variables']>[number];

/** Rewrites what one source's CEL has and Tallygate's lacks. */
export type Dialect = (expression: string, path: FieldPath, translation: Translation) => string;

/** A space at the end of a line would have YAML print the whole as one quoted line. Only a long string can hold one. */
const trimmed = (cel: string): string =>
  /'''|"""/.test(cel)
    ? cel.trim()
    : cel
        .split('\n')
        .map((line) => line.trimEnd())
        .join('\n')
        .trim();

/** The expressions of one policy on their way into Tallygate's CEL, and the variables that they come to need. */
export class Translation {
  readonly variables: VariableSpec[] = [];
  readonly notes: string[] = [];
  /** The name of the `forEach` element, if there is one. */
  element: string | undefined;
  private readonly roots = new Map<string, () => string>();

  /** `authored` are the source's own variables, whose names are kept free. */
  constructor(
    private readonly authored: readonly { name: string; expression: string }[],
    private readonly dialect: Dialect = (expression) => expression,
  ) {}

  /** Adds a variable, unless there is one like it, and gives the way to read it. */
  declare(wanted: string, definition: Omit<VariableSpec, 'name'>): string {
    const isAuthored = (name: string): boolean => this.authored.some((one) => one.name === name);
    const same = this.variables.find(
      ({ name, ...other }) => !isAuthored(name) && JSON.stringify(other) === JSON.stringify(definition),
    );
    if (same) return `variables.${same.name}`;
    let name = wanted;
    for (let count = 2; isAuthored(name) || this.variables.some((one) => one.name === name); count++)
      name = `${wanted}${count}`;
    this.variables.push({ name, ...definition });
    return `variables.${name}`;
  }

  /** From now on, a root is read as what `replacement` gives. */
  redirect(root: string, replacement: () => string): void {
    this.roots.set(root, replacement);
  }

  /** For a part of an expression that a dialect moves into a variable. */
  redirected(expression: string): string {
    return [...this.roots].reduce(
      (text, [root, replacement]) => replaceRoot(text, root, replacement),
      expression,
    );
  }

  /** The expression in Tallygate's CEL, which is known to compile. */
  translate(expression: string, path: FieldPath): string {
    const text = this.redirected(this.dialect(trimmed(expression), path, this));
    const roots = new Set([...ROOTS, ...(this.element ? [this.element] : [])]);
    try {
      compileCel(text, { roots, variables: new Set(this.variables.map(({ name }) => name)) });
    } catch (error) {
      throw error instanceof SyntaxProblem ? new Unconvertible(error.message, path) : error;
    }
    return text;
  }

  /** `path` is that of their list. */
  translateVariables(path: FieldPath): void {
    for (const [index, { name, expression }] of this.authored.entries()) {
      const cel = this.translate(expression, [...path, index, 'expression']);
      this.variables.push({ name, cel });
    }
  }

  /** On a DELETE, Tallygate's `object` is the one that would go, and Kubernetes' is null. This reads the latter. */
  newObject(): string {
    return this.declare('newObject', { cel: "request.operation == 'DELETE' ? null : object" });
  }

  expectDeletes(): void {
    this.redirect('object', () => this.newObject());
  }

  /** A Namespace is its own `namespaceObject` in Tallygate, and has none in Kubernetes. */
  expectNamespaces(): void {
    this.redirect('namespaceObject', () =>
      this.declare('outerNamespace', {
        cel: "object.?kind.orValue('') == 'Namespace' ? null : namespaceObject",
      }),
    );
  }
}
