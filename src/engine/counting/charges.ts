import { isNamespace } from '../../expression/scope.js';
import { digest } from '../../ledger/hold.js';
import type { RateResult, RateUse } from '../../ledger/rates/rate-counts.js';
import type { Rates } from '../../ledger/rates/rates.js';
import type { Consistency } from '../../ledger/reserve-request.js';
import type { RateCapability, RateCharge } from '../../policy/capabilities.js';
import type { Route } from '../../policy/policy.js';
import { textAt } from '../../util/json.js';
import type { RuleOutcome, RuleRun } from '../applicability.js';
import type { Verdict } from '../verdict.js';
import { whyNotChecked } from './reservations.js';

/** What a `rate` rule asks to have counted, with what it takes to put the answer in words. */
export interface RuleCharge {
  readonly run: RuleRun;
  readonly use: RateUse;
  readonly describe: RateCharge['describe'];
  readonly failsClosed: boolean;
}

/** A request that a rule doesn't judge spends nothing of its rate. */
export function addCharge(
  charges: RuleCharge[],
  run: RuleRun,
  { failsClosed }: Route,
  capability: RateCapability,
): RuleOutcome | undefined {
  const skip = whyNotChecked(run);
  const charge = skip ? undefined : capability.chargeOf(run.scope);
  if (!charge) return skip;
  const { object, namespace, request } = run.scope.subject;
  // A Namespace is in itself, and whoever makes many must not be a new payer each time.
  const tenant =
    (!isNamespace(object) && namespace) || `user ${textAt(request, 'userInfo', 'username') ?? ''}`;
  const { describe, ...use } = charge;
  charges.push({ run, use: { ...use, payer: digest(`${run.rule.id} ${tenant}`) }, describe, failsClosed });
  return undefined;
}

function addResult(verdict: Verdict, { run, describe }: RuleCharge, result: RateResult): void {
  const { rule, scope, explanation } = run;
  if (result.isMet && !explanation) return;
  // The policy's later rules have used the scope since.
  scope.notes = explanation?.notes;
  scope.resetBudget();
  verdict.addFindings(rule, describe(result));
  if (explanation && !result.isMet) explanation.outcome = 'violated';
}

/** Counts the request under each of its rates, and puts the outcome in the verdict. Returns what undoes the counting. */
export async function spend(
  verdict: Verdict,
  charges: readonly RuleCharge[],
  rates: Readonly<Record<Consistency, Rates>>,
  isDryRun: boolean,
  deadline: number,
): Promise<() => Promise<unknown>> {
  const ratesOf = ({ run }: RuleCharge): Rates => rates[run.rule.consistency];
  const outcomes = await Promise.allSettled(
    charges.map(async (charge) => ratesOf(charge).take(charge.use, isDryRun, deadline)),
  );
  const undoing: (() => void | Promise<void>)[] = [];
  charges.forEach((charge, index) => {
    const outcome = outcomes[index];
    try {
      if (outcome?.status !== 'fulfilled') throw outcome?.reason;
      const { value: result } = outcome;
      if (result.isMet && !isDryRun)
        undoing.push(() => ratesOf(charge).giveBack(charge.use, result.at, deadline));
      addResult(verdict, charge, result);
    } catch (error) {
      verdict.addError(charge.run.rule, error, charge.failsClosed);
    }
  });
  return () => Promise.all(undoing.map(async (undo) => undo()));
}
