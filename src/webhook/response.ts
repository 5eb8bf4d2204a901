import type { RuleError, Verdict, Violation } from '../engine/verdict.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { Action } from '../policy/schema.js';
import { diffPatch } from '../util/json-diff.js';
import { printable, truncate } from '../util/text.js';
import {
  MESSAGE_SIZE,
  messageFrom,
  remarksOn,
  remarksOnErrors,
  warningsFrom,
  type RuleRemark,
  type Telling,
} from './remarks.js';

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

function bounded(lines: readonly string[], count: number, length: number): string[] {
  const shown = lines.slice(0, count).map((line) => truncate(printable(line), length));
  return lines.length > count ? [...shown, `and ${lines.length - count} more`] : shown;
}

// Past 4,096 characters in all, the API server cuts warnings and then drops them.
const MAX_WARNINGS = 12;
const MAX_WARNING_LENGTH = 320;

export const asMessage = (lines: readonly string[]): string =>
  bounded(lines, MESSAGE_SIZE.lines, MESSAGE_SIZE.length).join('\n');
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

const withAction = ({ violations }: Verdict, wanted: Action): Violation[] =>
  violations.filter(({ action }) => action === wanted);

/** A tenant can't tell from the cause whether to wait, to change the object or to ask. */
function whyUndecided({ reason, message, isLasting }: RuleError): string {
  const advice =
    reason === 'evaluation'
      ? "if your object is as you mean it, tell the policy's owner"
      : `the request was not found at fault, so try again${isLasting ? ' later' : ''}`;
  return `can't be decided: ${message}; ${advice}`;
}

/** A violation says more than an error, so errors are told only of a request that no rule denies. */
export function remarksOnRefusal(verdict: Verdict, telling: Telling): RuleRemark[] {
  const denials = withAction(verdict, 'Deny');
  if (denials.length > 0) return remarksOn(denials, telling);
  return remarksOnErrors(
    verdict.errors.filter(({ failsClosed }) => failsClosed),
    whyUndecided,
  );
}

export const remarksToWarnOf = (verdict: Verdict): RuleRemark[] =>
  remarksOn(withAction(verdict, 'Warn'), 'short');

/** What the rules say that refuses nothing. */
export function annotationsOf(
  { violations, errors }: Verdict,
  telling: Telling,
): Record<string, string> | undefined {
  const annotated = {
    violations: remarksOn(
      violations.filter(({ action }) => action !== 'Deny'),
      telling,
    ),
    undecided: remarksOnErrors(
      errors.filter(({ failsClosed }) => !failsClosed),
      ({ message }) => message,
    ),
  };
  const entries = Object.entries(annotated).flatMap(([key, remarks]) =>
    remarks.length > 0
      ? [[key, messageFrom(remarks.map((one) => ({ ...one, help: undefined })))] as const]
      : [],
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** If only rates are in the way, waiting helps. But a controller would wait in a worker that all tenants share. */
function denialOf(denials: readonly Violation[], message: string, username: string): Refusal {
  const retryAfterSeconds = denials.reduce(
    (most, one) => Math.max(most, one.retryAfterSeconds ?? Infinity),
    0,
  );
  if (retryAfterSeconds === Infinity) return { code: 403, reason: 'Forbidden', message };
  const mayWait = retryAfterSeconds <= LONGEST_RETRY_SECONDS && !username.startsWith('system:');
  return { ...tryAgain(message), details: mayWait ? { retryAfterSeconds } : undefined };
}

/** An error that will last says more than one that will pass. */
function refusalOf(verdict: Verdict, username: string): Refusal | undefined {
  const remarks = remarksOnRefusal(verdict, 'denial');
  if (remarks.length === 0) return verdict.serverRefusal;
  const message = messageFrom(remarks);
  const denials = withAction(verdict, 'Deny');
  if (denials.length > 0) return denialOf(denials, message, username);
  const closed = verdict.errors.filter(({ failsClosed }) => failsClosed);
  if (closed.some(({ reason }) => reason === 'evaluation'))
    return { code: 500, reason: 'InternalError', message };
  // Retries in vain would keep a worker of a controller, which all tenants share, busy for ten seconds.
  return closed.some(({ isLasting }) => isLasting)
    ? { ...tryAgain(message), details: undefined }
    : tryAgain(message);
}

/** Of a workload that is scaled: the rules that its pods will meet, but for those that have spoken already. */
function remarksOnTemplate(template: Verdict, said: readonly RuleRemark[]): RuleRemark[] {
  const remarks = (action: Action, fate: string): RuleRemark[] =>
    remarksOn(withAction(template, action), 'short').map(({ texts, ...remark }) => ({
      ...remark,
      texts: texts.map((text, at) => (at === 0 ? `${fate}: ${text}` : text)),
    }));
  return [
    ...remarks('Deny', 'new pods will be denied'),
    ...remarks('Warn', 'its pods violate this rule'),
  ].filter(({ id }) => !said.some((other) => other.id === id));
}

const ALLOWED: AdmissionResponse = { allowed: true };

/** `template` is the verdict on the template of a workload that the request scales. It only warns. */
export function responseTo(verdict: Verdict, username = '', template?: Verdict): AdmissionResponse {
  const { violations, errors } = verdict;
  if (violations.length + errors.length === 0 && verdict.allowed && !template) return ALLOWED;
  const status = refusalOf(verdict, username);
  const warned = remarksToWarnOf(verdict);
  return {
    allowed: !status,
    status,
    warnings: warningsFrom([...(template ? remarksOnTemplate(template, warned) : []), ...warned]),
    // Whoever can reach the webhook reads these too.
    auditAnnotations: annotationsOf(verdict, 'denial'),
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
