/** A place inside a document: `['spec', 'rules', 0, 'limit']`. */
export type FieldPath = readonly (string | number)[];

/** Text in a policy that can't be compiled. `offset` counts characters into that text. */
export class SyntaxProblem extends Error {
  constructor(
    message: string,
    readonly offset = 0,
  ) {
    super(message);
  }
}

/** A rule can't be decided for this object, and asking again won't help. */
export class EvaluationError extends Error {}

/** A rule can't be decided for now: an index is stale, or the API server did not answer. */
export class UnavailableError extends Error {
  /** Trying again within seconds is of no use. */
  readonly isLasting: boolean;

  constructor(message?: string, { isLasting = false } = {}) {
    super(message);
    this.isLasting = isLasting;
  }
}

/** Bad input or usage. Its message is for the user as it stands, and commands exit with 2. */
export class InputError extends Error {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

const PLAIN_KEY = /^[A-Za-z_][\w-]*$/;

/** `spec.rules[0].host`, `metadata.labels['example.com/team']`. */
export function formatFieldPath(place: FieldPath): string {
  let text = '';
  for (const step of place) {
    if (typeof step === 'number') text += `[${step}]`;
    else if (!PLAIN_KEY.test(step)) text += `['${step.replace(/['\\]/g, '\\$&')}']`;
    else text += text === '' ? step : `.${step}`;
  }
  return text;
}
