import type { Verdict, Violation } from '../engine/verdict.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { ruleId } from '../policy/rule-ref.js';
import { diffPatch } from '../util/json-diff.js';
import { printable, truncate } from '../util/text.js';

export interface Refusal {
  readonly code: number;
  readonly reason: string;
  readonly message: string;
  readonly details?: { readonly retryAfterSeconds: number };
}

/** The `response` of an AdmissionReview, without its uid. */
export interface AdmissionResponse {
  readonly allowed: boolean;
  readonly status?: Refusal;
  readonly warnings?: readonly string[];
  readonly auditAnnotations?: Readonly<Record<string, string>>;
  readonly patchType?: 'JSONPatch';
  readonly patch?: string;
}

interface Remark {
  readonly policy: string;
  readonly rule: string;
  readonly message: string;
}

// An object with 10,000 bad containers gets a message that a person, an Event and a log can take.
const MAX_LINES = 20;
const MAX_LINE_LENGTH = 1200;
// Past 4,096 characters in all, the API server cuts warnings and then drops them.
const MAX_WARNINGS = 12;
const MAX_WARNING_LENGTH = 320;

function bounded(lines: readonly string[], count: number, length: number): string[] {
  const shown = lines.slice(0, count).map((line) => truncate(printable(line), length));
  return lines.length > count ? [...shown, `and ${lines.length - count} more`] : shown;
}

/** Distinct, and each rule's first before any rule's second, so that one noisy rule hides no other. */
function linesOf(remarks: readonly Remark[]): string[] {
  const firsts = new Map<string, string>();
  const others: string[] = [];
  for (const { policy, rule, message } of remarks) {
    const id = ruleId({ policy, rule });
    if (firsts.has(id)) others.push(`${id}: ${message}`);
    else firsts.set(id, `${id}: ${message}`);
  }
  return [...new Set([...firsts.values(), ...others])];
}

export const asMessage = (lines: readonly string[]): string =>
  bounded(lines, MAX_LINES, MAX_LINE_LENGTH).join('\n');
export const asWarnings = (lines: readonly string[]): string[] | undefined =>
  lines.length > 0 ? bounded(lines, MAX_WARNINGS, MAX_WARNING_LENGTH) : undefined;

/** Clients retry this by themselves. */
export const tryAgain = (message: string): Refusal => ({
  code: 429,
  reason: 'TooManyRequests',
  message,
  details: { retryAfterSeconds: 1 },
});

/** A person's kubectl sleeps through a `Retry-After` without a word. */
const LONGEST_RETRY_SECONDS = 120;

/** If only rates are in the way, waiting helps. But a controller would wait in a worker that all tenants share. */
function denialOf(denials: readonly Violation[], username: string): Refusal {
  const message = asMessage(linesOf(denials));
  const retryAfterSeconds = denials.reduce(
    (most, one) => Math.max(most, one.retryAfterSeconds ?? Infinity),
    0,
  );
  if (retryAfterSeconds === Infinity) return { code: 403, reason: 'Forbidden', message };
  const mayWait = retryAfterSeconds <= LONGEST_RETRY_SECONDS && !username.startsWith('system:');
  return { ...tryAgain(message), details: mayWait ? { retryAfterSeconds } : undefined };
}

/** A violation says more than an error, and an error that will last says more than one that will pass. */
function refusalOf({ violations, errors, serverRefusal }: Verdict, username: string): Refusal | undefined {
  const denials = violations.filter(({ action }) => action === 'Deny');
  if (denials.length > 0) return denialOf(denials, username);
  const closed = errors.filter(({ failsClosed }) => failsClosed);
  if (closed.length === 0) return serverRefusal;
  const message = asMessage(
    linesOf(closed.map((error) => ({ ...error, message: `can't be decided: ${error.message}` }))),
  );
  if (closed.some(({ reason }) => reason === 'evaluation'))
    return { code: 500, reason: 'InternalError', message };
  // Retries in vain would keep a worker of a controller, which all tenants share, busy for ten seconds.
  return closed.some(({ isLasting }) => isLasting)
    ? { ...tryAgain(message), details: undefined }
    : tryAgain(message);
}

const ALLOWED: AdmissionResponse = { allowed: true };

export function responseTo(verdict: Verdict, username = ''): AdmissionResponse {
  const { violations, errors } = verdict;
  if (violations.length + errors.length === 0 && verdict.allowed) return ALLOWED;
  const status = refusalOf(verdict, username);
  const annotated = {
    violations: violations.filter(({ action }) => action !== 'Deny'),
    undecided: errors.filter(({ failsClosed }) => !failsClosed),
  };
  const annotations = Object.entries(annotated).flatMap(([key, remarks]) =>
    remarks.length > 0 ? [[key, asMessage(linesOf(remarks))] as const] : [],
  );
  return {
    allowed: !status,
    status,
    warnings: asWarnings(linesOf(violations.filter(({ action }) => action === 'Warn'))),
    auditAnnotations: annotations.length > 0 ? Object.fromEntries(annotations) : undefined,
  };
}

/** With no change, both `patch` and `patchType` must be left out. */
export function withPatch(
  response: AdmissionResponse,
  before: KubeObject,
  after: KubeObject,
): AdmissionResponse {
  const operations = response.allowed ? diffPatch(before, after) : [];
  if (operations.length === 0) return response;
  return {
    ...response,
    patchType: 'JSONPatch',
    patch: Buffer.from(JSON.stringify(operations)).toString('base64'),
  };
}
