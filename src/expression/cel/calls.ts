import { SyntaxProblem } from '../../model/errors.js';
import { suggestion } from '../../model/suggest.js';
import { constant, type Code, type Frame, type Scope } from './code.js';
import { MACRO_METHODS, type Call } from './forms.js';
import { LIBRARY } from './library/index.js';
import type { Overload } from './library/overload.js';
import { fail, Failure, Meter, quote } from './meter.js';
import { kindOf, type StaticKind, type Val } from './values.js';

const MOST_SIGNATURES = 4;

/** A function, a method or an operator. What is known of the arguments narrows the overloads here; the rest waits. */
export function compileCall(call: Call, scope: Scope, place: string): Code {
  const { name, offset } = call;
  const overloads = LIBRARY.get(name);
  if (!overloads) throw unknownFunction(call);
  const args = call.args.map((arg) => scope.compile(arg, scope));
  const kinds = args.map((arg) => arg.kind);
  const candidates = overloads
    .filter((overload) => accepts(overload, kinds))
    .map((overload) => atCompileTime(call.args.at(1)?.start ?? offset, () => specialise(overload, args)));
  const [first] = candidates;
  if (!first)
    throw new SyntaxProblem(`can't apply ${signature(name, kinds)}${alternatives(overloads)}`, offset);

  const runs = args.map((arg) => arg.run);
  const apply = (values: Val[], meter: Meter): Val => {
    for (const value of values) if (typeof value === 'string') meter.spendOnText(value.length);
    const actual = values.map(kindOf);
    for (const overload of candidates) if (accepts(overload, actual)) return overload.run(...values, meter);
    return fail(`can't apply ${signature(name, actual)} in ${place}`);
  };

  const literals = args.map((arg) => arg.constant).filter((value) => value !== undefined);
  if (first.parsesText && literals.length === args.length)
    return constant(atCompileTime(offset, () => apply(literals, new Meter())));
  return {
    kind: candidates.every(({ result }) => result === first.result) ? first.result : 'dyn',
    run: (frame: Frame) =>
      apply(
        runs.map((run) => run(frame)),
        frame,
      ),
  };
}

function accepts({ params }: Overload, kinds: readonly StaticKind[]): boolean {
  if (params.length !== kinds.length) return false;
  for (let at = 0; at < params.length; at++) {
    if (params[at] !== kinds[at] && params[at] !== 'dyn' && kinds[at] !== 'dyn') return false;
  }
  return true;
}

function specialise(overload: Overload, args: readonly Code[]): Overload {
  const pattern = args[1]?.constant;
  if (!overload.withPattern || typeof pattern !== 'string') return overload;
  return { ...overload, run: overload.withPattern(pattern) };
}

/** A literal that is sure to fail is the author's mistake, so it is reported to the author. */
function atCompileTime<T>(offset: number, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof Failure ? new SyntaxProblem(error.message, offset) : error;
  }
}

function signature(name: string, kinds: readonly StaticKind[]): string {
  if (name.startsWith('.')) return `${kinds[0] ?? ''}${name}(${kinds.slice(1).join(', ')})`;
  if (/^\w/.test(name) && name !== 'in') return `${name}(${kinds.join(', ')})`;
  return kinds.length === 1 ? `${name}${kinds.join('')}` : kinds.join(` ${name} `);
}

function alternatives(overloads: readonly Overload[]): string {
  if (overloads.length > MOST_SIGNATURES) return '; convert with int(), double() or string()';
  return `; use ${overloads.map(({ name, params }) => signature(name, params)).join(' or ')}`;
}

function unknownFunction({ name, offset }: Call): SyntaxProblem {
  const isMethod = name.startsWith('.');
  const bare = isMethod ? name.slice(1) : name;
  const names = [...LIBRARY.keys()];
  const methods = [
    ...names.filter((known) => known.startsWith('.')).map((known) => known.slice(1)),
    ...MACRO_METHODS,
  ];
  const functions = [...names.filter((known) => /^\w/.test(known) && known !== 'in'), 'has', 'cel.bind'];
  let fix = suggestion(bare, isMethod ? methods : functions) || '; docs/cel.md lists them all';
  if (isMethod && functions.includes(bare)) fix = `; write ${bare}(value)`;
  if (!isMethod && methods.includes(bare)) fix = `; write value.${bare}(...)`;
  return new SyntaxProblem(`unknown ${isMethod ? 'method' : 'function'} ${quote(bare)}${fix}`, offset);
}
