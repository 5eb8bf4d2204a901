import { define, type Overload } from '../library/overload.js';
import { CelError, type Meter } from '../meter.js';
import { isBox, NONE, Optional, type Kinds, type StaticKind, type Val } from '../values.js';

type Arguments<Params extends readonly StaticKind[]> = {
  -readonly [At in keyof Params]: Params[At] extends keyof Kinds ? Kinds[Params[At]] : Val;
};

/** A built-in that can be undefined, which here is an empty optional. */
export const definePartial = <const Params extends readonly StaticKind[]>(
  name: string,
  params: Params,
  run: (...args: [...Arguments<Params>, Meter]) => Val | undefined,
): Overload =>
  define(`rego.${name}`, params, 'optional', (...args) => {
    const result = run(...args);
    return result === undefined ? NONE : new Optional(result);
  });

/** For a parser of CEL's own, which fails where Rego's is undefined. Running out of steps is no `CelError`, and stays an error. */
export function unlessMalformed<Result>(parse: () => Result): Result | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof CelError) return undefined;
    throw error;
  }
}

/** One of CEL's own functions, as undefined where it fails. */
export function borrowed(
  group: readonly Overload[],
  name: string,
  params = 'string',
): (args: readonly Val[], meter: Meter) => Val | undefined {
  const overload = group.find((one) => one.name === name && one.params.join() === params);
  if (!overload) throw new Error(`CEL has no ${name}(${params})`);
  return (args, meter) => {
    meter.spend(overload.steps ?? 0);
    return unlessMalformed(() => overload.run(...args, meter));
  };
}

/** What a time, a duration or bytes hold. */
export const unboxed = (value: Val | undefined): bigint | string | undefined =>
  isBox(value) && (typeof value.value === 'bigint' || typeof value.value === 'string')
    ? value.value
    : undefined;
