import type { Meter } from '../meter.js';
import type { Kinds, StaticKind, Val } from '../values.js';

type ValueOf<K> = K extends keyof Kinds ? Kinds[K] : Val;
type Arguments<Params extends readonly StaticKind[]> = {
  -readonly [At in keyof Params]: ValueOf<Params[At]>;
};

/** Takes the arguments, then the meter. Reading string arguments once is already paid for; any other work is not. */
export type Implementation = (...args: (Val | Meter)[]) => Val;

export interface Overload {
  /** An operator, a function's name, or a dot and a method's name, whose receiver is the first parameter. */
  readonly name: string;
  readonly params: readonly StaticKind[];
  readonly result: StaticKind;
  readonly run: Implementation;
  /** What every call costs, if it takes much longer than an operator. */
  readonly steps?: number;
  /** It reads strings much faster than most, or only in part, and pays for that itself. */
  readonly paysForText?: boolean;
  /** Given a literal, it is evaluated once, when the expression is compiled. */
  readonly parsesText?: boolean;
  /** A faster `run` for when the second argument is this literal. */
  readonly withPattern?: (pattern: string) => Implementation;
}

export function define<const Params extends readonly StaticKind[], Result extends StaticKind>(
  name: string,
  params: Params,
  result: Result,
  run: (...args: [...Arguments<Params>, Meter]) => ValueOf<Result>,
): Overload {
  // Sound because a call checks its arguments against `params` first.
  return { name, params, result, run: run as unknown as Implementation };
}

const STEPS_PER_PARSE = 20;

/** A function from text to a value of another kind. */
export const defineParser = <Result extends StaticKind>(
  name: string,
  result: Result,
  parse: (text: string) => ValueOf<Result>,
): Overload => ({ ...define(name, ['string'], result, parse), steps: STEPS_PER_PARSE, parsesText: true });
