import { atom, RESERVED_WORDS, type Code } from './cel/code.js';

/** Something that a ValidatingAdmissionPolicy can't do as Tallygate does. The message completes "not exported: …". */
export class Untranslatable extends Error {}

/** CEL's parser takes no more. */
const MAX_LENGTH = 100_000;

export function withinLimit(code: Code): Code {
  if (code.text.length <= MAX_LENGTH) return code;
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

function unused(hint: string, isTaken: (name: string) => boolean): string {
  let name = hint;
  for (let count = 2; isTaken(name); count++) name = `${hint}${count}`;
  return name;
}

/** What accumulates while one ValidatingAdmissionPolicy is written. */
export class VapBuilder {
  /** Cases in which it may decide otherwise than Tallygate. */
  readonly caveats = new Set<string>();
  private readonly variables = new Map<string, string>();
  private readonly loopNames: string[] = [];

  /** Declares a variable, unless it is declared already, and gives the code that reads it. */
  define(hint: string, code: Code): Code {
    const { text, mayFail } = withinLimit(code);
    const name = unused(
      hint,
      (taken) =>
        taken === 'namespace' ||
        RESERVED_WORDS.includes(taken) ||
        (this.variables.get(taken) ?? text) !== text,
    );
    this.variables.set(name, text);
    return atom(`variables.${name}`, mayFail);
  }

  /** Lends a name for a loop's variable that hides no other. */
  withName<Result>(hint: string, use: (name: string) => Result): Result {
    const name = unused(hint, (taken) => TAKEN_NAMES.includes(taken) || this.loopNames.includes(taken));
    this.loopNames.push(name);
    try {
      return use(name);
    } finally {
      this.loopNames.pop();
    }
  }

  /** For work on which no verdict depends. */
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
