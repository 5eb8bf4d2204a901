import type { Finding, Wording } from '../policy/capabilities.js';
import type { Rule } from '../policy/policy.js';
import { ruleId, type RuleRef } from '../policy/rule-ref.js';
import type { Action, Severity } from '../policy/schema.js';
import {
  EvaluationError,
  formatFieldPath,
  messageOf,
  UnavailableError,
  type FieldPath,
} from '../util/errors.js';
import { truncate } from '../util/text.js';

export interface Violation {
  readonly policy: string;
  readonly rule: string;
  readonly action: Action;
  readonly severity?: Severity;
  readonly message: string;
  /** The rule's link or line of help. */
  readonly help?: string;
  /** `place` as text. */
  readonly field?: string;
  readonly place?: FieldPath;
  /** In an audit, the group of a `limit`: every object of the group finds the same, so report it once. */
  readonly group?: string;
  /** What was written would have passed. `message` says so too. */
  readonly dueToDefault?: true;
  /** From a limit's `warnAt`: the group is not over its maximum. */
  readonly nearMaximum?: true;
  /** For a `rate`: the same request will pass after this long. */
  readonly retryAfterSeconds?: number;
}

// Kept beside violations and not in them: a violation's fields are JSON output, and what `loadGate` returns.
const wordings = new WeakMap<object, Wording>();

/** The other ways in which a violation is put, if it has any. */
export const wordingOf = (violation: object): Wording => wordings.get(violation) ?? {};

function withWording<Found extends object>(violation: Found, wording: Wording): Found {
  if ((wording.forTenant ?? wording.container ?? wording.formerly) !== undefined)
    wordings.set(violation, wording);
  return violation;
}

const DUE_TO_DEFAULT = ' (due to what Kubernetes fills in)';

export function asDueToDefault<Found extends Finding>(found: Found): Found {
  if (found.dueToDefault) return found;
  const { message, forTenant } = found;
  const { formerly } = wordingOf(found);
  const marked = { ...found, message: message + DUE_TO_DEFAULT, dueToDefault: true };
  return withWording(forTenant ? { ...marked, forTenant: forTenant + DUE_TO_DEFAULT } : marked, {
    formerly: formerly && formerly + DUE_TO_DEFAULT,
  });
}

/** Marks the violations that the same object doesn't have `asWritten`. */
export function markDefaults(violations: readonly Violation[], asWritten: readonly Violation[]): Violation[] {
  const keyOf = (violation: Violation): string => `${ruleId(violation)} ${violation.field ?? ''}`;
  const written = new Set(asWritten.map(keyOf));
  return violations.map((violation) =>
    written.has(keyOf(violation)) ? violation : asDueToDefault(violation),
  );
}

/** A rule that could not be decided. */
export interface RuleError {
  readonly policy: string;
  readonly rule: string;
  /** `unavailable` may pass by itself; `evaluation` won't for this object. */
  readonly reason: 'unavailable' | 'evaluation';
  readonly message: string;
  readonly help?: string;
  readonly failsClosed: boolean;
  /** It is `unavailable` for longer than a client's own retries last. */
  readonly isLasting?: true;
}

/** What the API server was certain to answer after the webhooks. No rule has refused the request. */
export interface ServerRefusal {
  readonly code: number;
  readonly reason: string;
  readonly message: string;
}

/** An error that no policy, object or outage accounts for, and so a bug in Tallygate. */
export interface InternalError extends RuleRef {
  readonly stack: string;
}

/** What `--explain` shows of one rule. */
export interface Explanation {
  readonly policy: string;
  readonly rule: string;
  outcome: 'not matched' | 'excepted' | 'skipped' | 'passed' | 'violated' | 'changed' | 'error';
  /** Why, and the values and totals that it saw. */
  readonly notes: string[];
}

/** Past this many, a rule adds only as many as a denial can show. */
const MANY_VIOLATIONS = 10_000;
const FEW_VIOLATIONS = 20;

const STACK_OVERFLOW = /^(RangeError: )?Maximum call stack size exceeded$/;

/** What the rules say of one object or request. */
export class Verdict {
  readonly violations: Violation[] = [];
  readonly errors: RuleError[] = [];
  declare serverRefusal?: ServerRefusal;
  // Private to the language, so that a verdict that is printed as JSON shows no stack.
  #internalErrors?: InternalError[];

  /** `explanations` is given only when they are wanted. */
  constructor(readonly explanations?: Explanation[]) {}

  /** For the log. Each is among `errors` too, without its stack. */
  get internalErrors(): readonly InternalError[] {
    return this.#internalErrors ?? [];
  }

  get allowed(): boolean {
    return (
      !this.serverRefusal &&
      !this.violations.some(({ action }) => action === 'Deny') &&
      !this.errors.some(({ failsClosed }) => failsClosed)
    );
  }

  addFindings({ policy, name: rule, action, severity, help }: Rule, findings: readonly Finding[]): void {
    const kept = this.violations.length < MANY_VIOLATIONS ? findings : findings.slice(0, FEW_VIOLATIONS);
    for (const finding of kept) {
      const { message, place, group, dueToDefault, isWarning, retryAfterSeconds } = finding;
      const field = place?.length ? formatFieldPath(place) : undefined;
      const violation = {
        policy,
        rule,
        action: isWarning && action === 'Deny' ? 'Warn' : action,
        severity,
        message,
        field,
        place,
        group,
        dueToDefault,
        ...(isWarning && { nearMaximum: isWarning }),
        ...(retryAfterSeconds && { retryAfterSeconds }),
        ...(help && { help }),
      };
      this.violations.push(withWording(violation, finding));
    }
  }

  /** Whatever a rule throws, a fault of our own included, is that rule's error and follows its `failurePolicy`. */
  addError({ policy, name: rule, help }: Rule, error: unknown, failsClosed: boolean): void {
    const reason = error instanceof UnavailableError ? 'unavailable' : 'evaluation';
    const message = messageOf(error).replace(STACK_OVERFLOW, 'the object is nested too deeply for this rule');
    const lasting = error instanceof UnavailableError && error.isLasting && ({ isLasting: true } as const);
    this.errors.push({
      policy,
      rule,
      reason,
      message: truncate(message, 1024),
      failsClosed,
      ...lasting,
      ...(help && { help }),
    });
    if (reason === 'unavailable' || error instanceof EvaluationError || STACK_OVERFLOW.test(messageOf(error)))
      return;
    const stack = (error instanceof Error ? error.stack : undefined) ?? message;
    (this.#internalErrors ??= []).push({ policy, rule, stack: truncate(stack, 4096) });
  }

  addExplanation(explanation: Explanation, outcome: Explanation['outcome'], why: string): void {
    explanation.outcome = outcome;
    if (why) explanation.notes.push(why);
    // Describing a failure evaluates a second time, and so notes everything twice.
    explanation.notes.splice(0, Infinity, ...new Set(explanation.notes));
    this.explanations?.push(explanation);
  }
}
