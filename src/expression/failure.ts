import { EvaluationError, formatFieldPath, UnavailableError } from '../util/errors.js';
import type { Json } from '../util/json.js';
import { quote } from '../util/text.js';
import type { Context } from './context.js';
import type { Path } from './path.js';
import type { Located, Scope } from './scope.js';
import { SUSPENDED } from './suspension.js';
import { compileMessage } from './template.js';

/** Why a condition does not hold. */
export interface Failure extends Located {
  /** The place as text, or the path for a value from outside `object`. */
  readonly field?: string;
  readonly message: string;
  /** A plainer `message`, for an admission response. */
  readonly forTenant?: string;
  /** Whether the policy's author wrote the message; an outer message replaces only generated ones. */
  readonly authored: boolean;
}

type Reword = (failure: Failure, scope: Scope) => Failure;

/** Applies an author's `message`, if there is one, to failures that have none yet. */
export function compileRewording(message: string | undefined, context: Context): Reword {
  if (message === undefined) return (failure) => failure;
  const render = compileMessage(message, context.at('message'), ['value', 'field']);
  return (failure, scope) =>
    failure.authored
      ? failure
      : {
          ...failure,
          message: render(scope, { value: failure.value, field: failure.field }),
          forTenant: undefined,
          authored: true,
        };
}

export const general = (message: string): Failure => ({ value: undefined, message, authored: false });

export function failureAt(found: Located, path: Path, expectation: string): Failure {
  const field = found.place?.length ? formatFieldPath(found.place) : path.text;
  // Spelt out, since a spread with fields added after it was a third of the cost of a violation.
  return {
    value: found.value,
    place: found.place,
    field,
    message: `${field} is ${quote(found.value)}, but must ${expectation}`,
    authored: false,
  };
}

/** One failure for an element, however many of its conditions failed. */
export function joined(failures: readonly Failure[], element: Failure): Failure {
  const authored = failures.filter((failure) => failure.authored);
  const shown = authored.length > 0 ? authored : failures;
  const first = shown.find((failure) => failure.place) ?? element;
  const start = first === element && authored.length === 0 ? `${element.field ?? ''}: ` : '';
  const join = (textOf: (failure: Failure) => string): string =>
    start + [...new Set(shown.map(textOf))].join('; ');
  return {
    ...first,
    message: join(({ message }) => message),
    forTenant: shown.some(({ forTenant }) => forTenant) ? join(plainest) : undefined,
    authored: authored.length > 0,
  };
}

const plainest = ({ message, forTenant = message }: Failure): string => forTenant;

/** One failure for an `any`, from the first of each alternative. */
export function noAlternative(firsts: readonly Failure[]): Failure {
  return {
    ...(firsts.findLast((failure) => failure.place) ?? general('')),
    message: `none of the alternatives holds: ${firsts.map(({ message }) => message).join('; or ')}`,
    forTenant: `one of these must be mended: ${firsts.map(plainest).join('; or ')}`,
    authored: false,
  };
}

/** Of a value that meets an expectation, and must not. */
export function unwantedAt(found: Located, path: Path, expectation: string): Failure {
  const failure = failureAt(found, path, `not ${expectation}`);
  const [, opposite] = /^not (?!.* and )(.*)/s.exec(expectation) ?? [];
  return opposite ? { ...failure, forTenant: failureAt(found, path, opposite).message } : failure;
}

/** Of a `not` round a test of one field. `statement` is what holds, as in `spec.type must be "NodePort"`. */
export function negatedAt(found: Located, path: Path, statement: string): Failure {
  const failure = unwantedAt(found, path, statement.slice(`${path.text} must `.length));
  return { ...failure, forTenant: plainest(failure) };
}

/** The list that a `some` went through in vain. */
export function commonStem(path: Path, scope: Scope): Pick<Failure, 'place' | 'field' | 'value'> {
  let first: Located | undefined;
  const value: Json[] = [];
  path.each(scope, (found) => {
    first ??= found;
    value.push(found.value ?? null);
  });
  const [origin] = path.origins;
  const steps = first?.place ?? (origin?.root === 'object' ? origin.steps : []);
  const cut = first
    ? steps.findLastIndex((step) => typeof step !== 'string')
    : steps.findIndex((step) => typeof step !== 'string');
  const place = steps.slice(0, cut).filter((step) => typeof step !== 'symbol');
  return place.length > 0 ? { place, field: formatFieldPath(place), value } : { field: path.text, value };
}

/** A list of a million wrong items is a legal object, and a message for each would not fit in memory. */
const MAX_FAULTS = 10_000;

/** More than a request may read. Throwing is slow, and a list may have a million items that all wait for one read. */
const MAX_SUSPENDED_ITEMS = 64;

/** What is wrong with each item. One that can't be evaluated, or lacks data, must not hide what the others show. */
export function faultsOfEach<Item, Fault>(
  each: (visit: (item: Item) => void) => void,
  faultsOf: (item: Item) => readonly Fault[],
  afterError: 'stop' | 'go on' = 'stop',
): Fault[] {
  const faults: Fault[] = [];
  let outage: Error | undefined;
  // Every item is judged whatever the others show, so one that is suspended lets the rest ask for their reads.
  let suspended = 0;
  try {
    each((item) => {
      if (faults.length >= MAX_FAULTS) return;
      try {
        for (const fault of faultsOf(item)) faults.push(fault);
      } catch (error) {
        if (error === SUSPENDED && ++suspended < MAX_SUSPENDED_ITEMS) return;
        if (error instanceof UnavailableError) outage ??= error;
        else if (afterError === 'stop' || faults.length === 0 || !(error instanceof EvaluationError))
          throw error;
      }
    });
  } catch (error) {
    if (suspended === 0 && (faults.length === 0 || !(error instanceof EvaluationError)))
      throw outage ?? error;
  }
  if (suspended > 0) throw SUSPENDED;
  if (outage && faults.length === 0) throw outage;
  return faults;
}
