import { SyntaxProblem } from '../../util/errors.js';
import { suggestion } from '../../util/suggest.js';
import { afterLookingAhead, mapTogether } from '../suspension.js';
import { constant, Frame, type Code, type Run, type CelScope, type CelSource } from './code.js';
import { MACRO_METHODS, type CelCall } from './forms.js';
import { LIBRARY } from './library/index.js';
import type { Implementation, Overload } from './library/overload.js';
import { fail, CelError, quoteText } from './meter.js';
import { celKindOf, type Kind, type StaticKind, type Val } from './values.js';

const MOST_SIGNATURES = 4;
const NO_INPUT: CelSource = { root: () => null, variable: () => null };

/** A function, a method or an operator. What is known of the arguments narrows the overloads here; the rest waits. */
export function compileCall(call: CelCall, scope: CelScope, place: string): Code {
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

  const run = dispatch(candidates, args, (actual) =>
    fail(`can't apply ${signature(name, actual)} in ${place}`),
  );
  if (first.parsesText && args.every((arg) => arg.constant !== undefined))
    return constant(atCompileTime(offset, () => run(new Frame(NO_INPUT))));
  return { kind: candidates.every(({ result }) => result === first.result) ? first.result : 'dyn', run };
}

function dispatch(
  candidates: readonly Overload[],
  args: readonly Code[],
  refuse: (kinds: Kind[]) => never,
): Run {
  const choose = (kinds: Kind[], frame: Frame): Implementation => {
    for (const overload of candidates) {
      if (!accepts(overload, kinds)) continue;
      if (overload.steps) frame.spend(overload.steps);
      return overload.run;
    }
    return refuse(kinds);
  };
  const paysForText = candidates.every((overload) => overload.paysForText);
  const runs = args.map(({ run }): Run =>
    paysForText
      ? run
      : (frame) => {
          const value = run(frame);
          if (typeof value === 'string') frame.spendOnText(value.length);
          return value;
        },
  );

  // Nearly every call has one or two arguments, and spreading them would be most of its time.
  const [first, second] = runs;
  if (first && runs.length === 1) {
    return (frame) => {
      const value = first(frame);
      return choose([celKindOf(value)], frame)(value, frame);
    };
  }
  if (first && second && runs.length === 2) {
    return (frame) => {
      let left: Val;
      try {
        left = first(frame);
      } catch (error) {
        throw afterLookingAhead(error, second, frame);
      }
      const right = second(frame);
      return choose([celKindOf(left), celKindOf(right)], frame)(left, right, frame);
    };
  }
  return (frame) => {
    const values = mapTogether(runs, (run) => run(frame));
    return choose(values.map(celKindOf), frame)(...values, frame);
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
    throw error instanceof CelError ? new SyntaxProblem(error.message, offset) : error;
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

function unknownFunction({ name, offset }: CelCall): SyntaxProblem {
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
  return new SyntaxProblem(`unknown ${isMethod ? 'method' : 'function'} ${quoteText(bare)}${fix}`, offset);
}
