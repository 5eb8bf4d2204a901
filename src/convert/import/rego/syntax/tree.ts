import type { FieldPath } from '../../../../util/errors.js';

/** A place in a template's Rego. */
export interface Position {
  /** The field of the ConstraintTemplate that holds the text. */
  readonly field: FieldPath;
  readonly line: number;
  readonly offset: number;
}

/** Why some Rego can't be read or translated. */
export class RegoProblem extends Error {
  constructor(
    message: string,
    readonly at?: Position,
  ) {
    super(message);
  }
}

export type RegoTerm = { readonly at: Position } & (
  | { readonly type: 'scalar'; readonly value: null | boolean | number | string }
  | { readonly type: 'var'; readonly name: string }
  | { readonly type: 'ref'; readonly head: RegoTerm; readonly keys: readonly RegoTerm[] }
  /** An operator is a call whose name is its sign, or `in`. */
  | { readonly type: 'call'; readonly name: readonly string[]; readonly args: readonly RegoTerm[] }
  /** An object's items are its keys and values in turn. */
  | { readonly type: 'collection'; readonly of: CollectionType; readonly items: readonly RegoTerm[] }
  | {
      readonly type: 'comprehension';
      readonly of: CollectionType;
      readonly items: readonly RegoTerm[];
      readonly body: RegoBody;
    }
);

export type CollectionType = 'array' | 'set' | 'object';

export interface Statement {
  /**
   * The terms are: for `term`, itself; for `:=` and `=`, the two sides; for `some`, its variables; for `some in` and
   * `every`, the key, the value and the collection.
   */
  readonly type: 'term' | ':=' | '=' | 'some' | 'some in' | 'every';
  readonly terms: readonly RegoTerm[];
  /** Of `every`. */
  readonly body?: RegoBody;
  readonly isNegated?: boolean;
  /** Each `with target as value`. */
  readonly overrides?: readonly (readonly [target: RegoTerm, value: RegoTerm])[];
  readonly at: Position;
}

export type RegoBody = readonly Statement[];

export interface Alternative {
  readonly value: RegoTerm;
  readonly body: RegoBody;
}

/** One of the definitions of a rule or a function. */
export interface Definition {
  readonly name: readonly string[];
  /** `value` is a complete rule or a function; `sets` is an object of sets, as in `p[a] contains b`. */
  readonly form: 'value' | 'default' | 'set' | 'object' | 'sets';
  /** A function's parameters, or an object's keys, as in `p[a][b]`. */
  readonly params: readonly RegoTerm[];
  /** The first, and then each `else`. */
  readonly alternatives: readonly Alternative[];
  readonly at: Position;
}

export const hasKeys = ({ form }: Definition): boolean => form === 'object' || form === 'sets';

export interface RegoModule {
  readonly package: readonly string[];
  /** By the name under which each is known. */
  readonly imports: ReadonlyMap<string, readonly string[]>;
  readonly definitions: readonly Definition[];
}

/** The names in `a.b["c"]`, as far as they are fixed. */
export function fixedPath(term: RegoTerm): string[] {
  if (term.type === 'var') return [term.name];
  if (term.type !== 'ref' || term.head.type !== 'var') return [];
  const path = [term.head.name];
  for (const key of term.keys) {
    if (key.type !== 'scalar' || typeof key.value !== 'string') break;
    path.push(key.value);
  }
  return path;
}

/** The variables in a term, but for those in comprehensions, which have a scope of their own. */
export function variablesIn(term: RegoTerm): string[] {
  if (term.type === 'var') return [term.name];
  if (term.type === 'ref') return [term.head, ...term.keys].flatMap(variablesIn);
  if (term.type === 'call') return term.args.flatMap(variablesIn);
  return term.type === 'collection' ? term.items.flatMap(variablesIn) : [];
}

/** The variables that matching a value against the term would bind. */
export function patternVariables(term: RegoTerm): string[] {
  if (term.type === 'var') return [term.name];
  if (term.type !== 'collection' || term.of === 'set') return [];
  return term.items.flatMap((item, at) =>
    term.of === 'array' || at % 2 === 1 ? patternVariables(item) : [],
  );
}
