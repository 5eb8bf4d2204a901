import { EvaluationError, UnavailableError } from '../util/errors.js';
import type { PatternPart } from '../util/glob.js';
import { isList, isObject, setOwn, type Json, type Value } from '../util/json.js';
import { startOfJson, toText, truncate } from '../util/text.js';
import type { Context } from './context.js';
import { compileSyntax, type Path } from './path.js';
import { hasPathStep, parseTemplate, staysAtRoot } from './path-syntax.js';
import { readsOnlyParams, type RecordedRead } from './reads.js';
import type { Scope } from './scope.js';
import { mapTogether } from './suspension.js';

/** A template read something that is not there. A lookup takes that as "find nothing". */
export class MissingValueError extends EvaluationError {}

interface Hole {
  readonly path: Path;
  /** Whether its value is the policy author's, and so may hold a pattern. */
  readonly trusted: boolean;
  readonly constant: boolean;
  /** The literal after `??`, which a message also shows if the path can't be evaluated. */
  readonly otherwise: Value;
}

export interface Rendered<Result> {
  /** Whether the result is the same for every object. */
  readonly constant: boolean;
  readonly render: (scope: Scope) => Result;
}

function compileParts(source: string, context: Context, required: boolean): (string | Hole)[] {
  return (context.attempt(() => parseTemplate(source)) ?? []).map((part) => {
    if (typeof part === 'string') return part;
    const reads: RecordedRead[] = [];
    const path = compileSyntax(part, context.recordingInto(reads), { required });
    const isParam = part.root === 'params' && staysAtRoot(part);
    const otherwise = part.fallback && 'literal' in part.fallback ? part.fallback.literal : undefined;
    return {
      path,
      trusted: isParam || readsOnlyParams(reads),
      constant: isParam && !hasPathStep(part),
      otherwise,
    };
  });
}

function fill({ path }: Hole, scope: Scope): Json {
  const present = (value: Value): Json => {
    if (value !== undefined) return value;
    throw new MissingValueError(
      `${path.text} is missing; give it a default with ??, or guard the rule with when`,
    );
  };
  return path.plural ? path.all(scope).map(present) : present(path.one(scope));
}

const isConstant = (parts: readonly (string | Hole)[]): boolean =>
  parts.every((part) => typeof part === 'string' || part.constant);

function soleHole(parts: readonly (string | Hole)[]): Hole | undefined {
  return parts.length === 1 && typeof parts[0] === 'object' ? parts[0] : undefined;
}

/** Computes a constant once, when it is first needed: it may be guarded by a condition, and fail if it isn't. */
export function derive<From, To>(source: Rendered<From>, convert: (value: From) => To): (scope: Scope) => To {
  if (!source.constant) return (scope) => convert(source.render(scope));
  let cached: To | undefined;
  return (scope) => (cached ??= convert(source.render(scope)));
}

function compileString(source: string, context: Context): Rendered<Json> {
  const parts = compileParts(source, context, true);
  const hole = soleHole(parts);
  const render = (scope: Scope): Json =>
    hole
      ? fill(hole, scope)
      : mapTogether(parts, (part) => (typeof part === 'string' ? part : toText(fill(part, scope)))).join('');
  return { constant: isConstant(parts), render };
}

/** Any JSON from a policy, whose strings and keys may hold templates. */
export function compileValue(source: Json, context: Context): Rendered<Json> {
  if (typeof source === 'string') return compileString(source, context);
  if (isList(source)) {
    const items = source.map((item, index) => compileValue(item, context.at(index)));
    return {
      constant: items.every((item) => item.constant),
      render: (scope) => mapTogether(items, (item) => item.render(scope)),
    };
  }
  if (!isObject(source)) return { constant: true, render: () => source };

  const fields = Object.entries(source).map(
    ([key, value]) =>
      [compileString(key, context.at(key)), compileValue(value ?? null, context.at(key))] as const,
  );
  return {
    constant: fields.flat().every((part) => part.constant),
    render(scope) {
      const object: Record<string, Value> = {};
      mapTogether(fields, ([key, value]) => setOwn(object, toText(key.render(scope)), value.render(scope)));
      return object;
    },
  };
}

export type Pattern = readonly PatternPart[];

/** A string that has syntax of its own, in which values from objects stay literal. A sole list gives several. */
export function compilePatterns(source: string, context: Context): Rendered<Pattern[]> {
  const parts = compileParts(source, context, true);
  const hole = soleHole(parts);
  const filled = (value: Json, { trusted }: Hole): PatternPart => ({
    text: toText(value),
    literal: !trusted,
  });
  return {
    constant: isConstant(parts),
    render(scope) {
      if (!hole) {
        return [
          parts.map((part) =>
            typeof part === 'string' ? { text: part, literal: false } : filled(fill(part, scope), part),
          ),
        ];
      }
      const value = fill(hole, scope);
      const values = isList(value) ? value : [value];
      scope.spend(values.length);
      return values.map((item) => [filled(item, hole)]);
    },
  };
}

export const MAX_MESSAGE_LENGTH = 1024;

/** There may be thousands of messages about one large value. */
const startOfText = (value: Value): string =>
  typeof value === 'object' && value !== null
    ? startOfJson(value, MAX_MESSAGE_LENGTH)
    : toText(value).slice(0, MAX_MESSAGE_LENGTH + 1);

function showInMessage({ path, otherwise }: Hole, scope: Scope): string {
  try {
    const value = path.plural ? path.all(scope).map((item) => item ?? null) : path.one(scope);
    let text = '';
    for (const [index, item] of (isList(value) ? value : [value]).entries()) {
      if (text.length > MAX_MESSAGE_LENGTH) break;
      text += `${index > 0 ? ', ' : ''}${startOfText(item)}`;
    }
    return text;
  } catch (error) {
    // The verdict stands even if its explanation can't be completed.
    if (error instanceof EvaluationError || error instanceof UnavailableError) return toText(otherwise);
    throw error;
  }
}

/** Renders with the given values for the names that the rule type adds, such as `value` or `max`. */
export type Message<Name extends string> = (scope: Scope, values: Record<Name, Value>) => string;

export function compileMessage<Name extends string>(
  source: string,
  outer: Context,
  names: readonly Name[],
): Message<Name> {
  let context = outer;
  // A name that the author bound with `as` wins over ours.
  const slots = names
    .filter((name) => outer.slotOf(name) === undefined)
    .map((name) => {
      const [inner, slot] = context.bind(name);
      context = inner;
      return { name, slot };
    });
  const parts = compileParts(source, context, false);
  return (scope, values) => {
    for (const { name, slot } of slots) scope.bind(slot, { value: values[name] });
    const pieces = mapTogether(parts, (part) =>
      typeof part === 'string' ? part : showInMessage(part, scope),
    );
    return truncate(pieces.join('').trimEnd(), MAX_MESSAGE_LENGTH);
  };
}
