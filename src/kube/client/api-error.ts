import type { RetryHints } from '../../util/backoff.js';
import { messageOf } from '../../util/errors.js';
import { dig, textAt, type Value } from '../../util/json.js';

/** A call that the API server refused, or that got no usable answer. */
export class ApiError extends Error implements RetryHints {
  constructor(
    message: string,
    /** The HTTP status; 0 when there was no usable answer, and so a write may or may not have been stored. */
    readonly status: number,
    /** The Status's reason (`Conflict`); with status 0, `Timeout`, `Aborted`, `Network`, `Credentials` or `Malformed`. */
    readonly reason: string,
    readonly retryAfterSeconds?: number,
    /** The Status object, if one came. */
    readonly body?: Value,
  ) {
    super(message);
  }

  get isConflict(): boolean {
    return this.status === 409;
  }
}

/** From a Status in a reply or in a watch's ERROR event. */
export function errorFromStatus(status: number, body: Value, retryAfterHeader?: string): ApiError {
  const retryAfter = Number(retryAfterHeader ?? dig(body, 'details', 'retryAfterSeconds'));
  return new ApiError(
    textAt(body, 'message') ?? `the API server answered ${status}`,
    status,
    textAt(body, 'reason') ?? 'Unknown',
    retryAfter >= 0 ? retryAfter : undefined,
    body,
  );
}

export const malformed = (problem: unknown): ApiError =>
  new ApiError(`the API server's answer is malformed: ${messageOf(problem)}`, 0, 'Malformed');

export const hasStatus = (error: unknown, ...statuses: number[]): error is ApiError =>
  error instanceof ApiError && statuses.includes(error.status);

export function parseAnswer(text: string): Value {
  try {
    return JSON.parse(text) as Value;
  } catch {
    // The parser's own message quotes the text, which may be a Secret.
    throw malformed('it is not JSON');
  }
}
