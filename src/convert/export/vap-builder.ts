import { raw, RESERVED_WORDS, type CelExpr } from '../cel-printer.js';

/** Something that a ValidatingAdmissionPolicy can't do as Tallygate does. The message completes "not exported: …". */
export class Untranslatable extends Error {}

/** The result of `work`, or undefined if it is untranslatable. */
export function ifTranslatable<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof Untranslatable) return undefined;
    throw error;
  }
}

/** The API server's CEL parser refuses a longer expression. */
const MAX_LENGTH = 100_000;

export function withinLimit(expr: CelExpr): CelExpr {
  if (expr.text.length <= MAX_LENGTH) return expr;
  throw new Untranslatable(`its CEL would be longer than the ${MAX_LENGTH} characters that Kubernetes takes`);
}

const TAKEN_NAMES = [
  ...RESERVED_WORDS,
  'namespace',
  'object',
  'oldObject',
  'request',
  'namespaceObject',
  'params',
  'variables',
  'authorizer',
  'bool',
  'bytes',
  'double',
  'dyn',
  'int',
  'list',
  'map',
  'string',
  'type',
  'uint',
  'null_type',
  'optional',
  'optional_type',
  'sets',
  'strings',
  'format',
  'ip',
  'cidr',
];

function unused(nameHint: string, isTaken: (name: string) => boolean): string {
  let name = nameHint;
  for (let count = 2; isTaken(name); count++) name = `${nameHint}${count}`;
  return name;
}

/** What accumulates while one ValidatingAdmissionPolicy is written. */
export class VapBuilder {
  /** Cases in which it may decide otherwise than Tallygate. */
  readonly caveats = new Set<string>();
  private readonly variables = new Map<string, string>();
  private readonly loopNames: string[] = [];

  /** Declares a variable, unless it is declared already, and gives the expression that reads it. */
  define(nameHint: string, expr: CelExpr): CelExpr {
    const { text, mayFail } = withinLimit(expr);
    const name = unused(
      nameHint,
      (taken) =>
        taken === 'namespace' ||
        RESERVED_WORDS.includes(taken) ||
        (this.variables.get(taken) ?? text) !== text,
    );
    this.variables.set(name, text);
    return raw(`variables.${name}`, mayFail);
  }

  /** Lends a name for a loop's variable that hides no other. */
  withName<Result>(nameHint: string, use: (name: string) => Result): Result {
    const name = unused(nameHint, (taken) => TAKEN_NAMES.includes(taken) || this.loopNames.includes(taken));
    this.loopNames.push(name);
    try {
      return use(name);
    } finally {
      this.loopNames.pop();
    }
  }

  /** Drops the caveats that `work` adds. Caveats are about verdicts, and a message changes none. */
  withoutCaveats<Result>(work: () => Result): Result {
    const before = new Set(this.caveats);
    try {
      return work();
    } finally {
      for (const caveat of this.caveats) if (!before.has(caveat)) this.caveats.delete(caveat);
    }
  }

  /** The variables that these expressions need, each after those that it reads. */
  variablesFor(expressions: readonly string[]): { name: string; expression: string }[] {
    const namesIn = (text: string): string[] => text.match(/(?<=\bvariables\.)\w+/g) ?? [];
    const needed = new Set(expressions.flatMap(namesIn));
    for (const name of needed) for (const inner of namesIn(this.variables.get(name) ?? '')) needed.add(inner);
    return [...this.variables]
      .filter(([name]) => needed.has(name))
      .map(([name, expression]) => ({ name, expression }));
  }
}
