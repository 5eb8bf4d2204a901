import { describeProblem, type Problem } from '../files/policy-files.js';
import { errorAt, LocatedError, type Location } from '../files/source.js';
import { InputError } from '../util/errors.js';
import { printable } from '../util/text.js';

/** Bad input that is known problem by problem. */
export class ProblemsError extends InputError {
  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(describeProblem).join('\n'));
  }
}

export const isError = ({ severity }: Problem): boolean => severity === 'error';

export const distinct = (problems: readonly Problem[]): Problem[] => [
  ...new Map(problems.map((problem) => [describeProblem(problem), problem])).values(),
];

/** An InputError as problems. One that names no position of its own is put at `fallback`; other errors are thrown. */
export function problemsOf(error: unknown, fallback: Location): readonly Problem[] {
  if (error instanceof ProblemsError) return error.problems;
  if (!(error instanceof InputError)) throw error;
  const { location, reason } = error instanceof LocatedError ? error : errorAt(fallback, error.message);
  return [{ severity: 'error', ...location, field: '', message: reason }];
}

/** Gives a position to the InputError of code that knows no files. */
export function located<Result>(where: () => Location, run: () => Result): Result {
  try {
    return run();
  } catch (error) {
    throw error instanceof InputError ? errorAt(where(), printable(error.message)) : error;
  }
}
