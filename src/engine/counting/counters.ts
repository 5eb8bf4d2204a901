import type { LiveQuery } from '../../inventory/cluster-view.js';
import { BINDING, sameKind } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import type { AdmissionRequest } from '../../k8s/review.js';
import type { Write } from '../../ledger/hold.js';
import { LocalRates, type Rates } from '../../ledger/rates/rates.js';
import { INDEXES_ONLY, type Consistency, type Reserver } from '../../ledger/reserve-request.js';
import type { Clock } from '../../util/clock.js';
import type { UnavailableError } from '../../util/errors.js';
import type { Pacing } from '../../util/pacer.js';
import type { Evaluation } from '../evaluation.js';
import type { LiveReader } from '../live-reader.js';
import type { ServerRefusal, Verdict } from '../verdict.js';
import { spend } from './charges.js';
import { addResults, askedOf, isAdmittedBy, isNameInIndex, type RuleReservation } from './reservations.js';

/** A CREATE that is about to take a hold under a rule that denies. */
export interface Create {
  readonly request: AdmissionRequest;
  readonly isNameInIndex: boolean;
  readonly read: (query: LiveQuery) => Promise<readonly KubeObject[]>;
}

/** Knows what the API server will refuse after the webhooks. */
export interface Foresight {
  /** If the watches suggest a refusal, how to make sure of it. */
  suspect(create: Create): (() => Promise<ServerRefusal | undefined>) | undefined;
}

export interface CounterParts {
  readonly clock: Clock;
  /** These three are absent where there is no API server. */
  readonly foresight?: Foresight;
  readonly ledger?: Reserver;
  readonly rates?: Rates;
  /** Default: the engine's own. */
  readonly localRates?: Rates;
}

/** One call of the engine, with those of its options that bear on counting. */
interface Call {
  readonly request: AdmissionRequest;
  /** On the monotonic clock. */
  readonly deadline: number;
  readonly read: LiveReader | undefined;
  readonly isTrusted?: boolean;
  readonly whyNoHolds?: UnavailableError;
  readonly pacer?: Pacing;
}

/** For a read that only saves a hold, and so must leave the request time to take one. */
const FORESIGHT_TIMEOUT_MS = 1000;

const isReal = ({ request, isTrusted }: Call): boolean => !request.dryRun && isTrusted !== false;
const isDryRun = (call: Call): boolean => !isReal(call) || call.whyNoHolds !== undefined;

/** A real write that was decided as a dry run is not counted anywhere, so no rule that counts it has been decided. */
function refuseUncounted({ verdict, reservations, charges }: Evaluation, why: UnavailableError): void {
  if (!verdict.allowed) return;
  for (const { run, failsClosed } of [...charges, ...reservations.filter(({ claims }) => claims.length > 0)])
    verdict.addError(run.rule, why, failsClosed);
}

/** Decides the rules that count, once all the others have run: by the counts of requests, and by the ledger. */
export class Counters {
  private readonly ledger: Reserver;
  private readonly rates: Record<Consistency, Rates>;

  constructor(private readonly parts: CounterParts) {
    const { ledger = INDEXES_ONLY, localRates = new LocalRates(parts.clock), rates = localRates } = parts;
    this.ledger = ledger;
    this.rates = { Exact: rates, Local: localRates };
  }

  async decide(evaluation: Evaluation, call: Call): Promise<void> {
    const { verdict, reservations, charges } = evaluation;
    if (charges.length > 0 && verdict.allowed) await this.spendAndReserve(evaluation, call);
    else await this.reserve(verdict, reservations, call);
    if (call.whyNoHolds && isReal(call)) refuseUncounted(evaluation, call.whyNoHolds);
  }

  /** Rates come first, since a count can be given back at once and a hold can't. */
  private async spendAndReserve({ verdict, reservations, charges }: Evaluation, call: Call): Promise<void> {
    const { request, deadline } = call;
    const [first] = reservations;
    call.pacer?.stop();
    // A controller retries against a full limit for hours, and would write twice each time. A preview may be behind.
    if (first && !isAdmittedBy(reservations, this.ledger.preview(reservations, first.run.scope.view))) {
      const results = await this.ledger.reserve({
        ...askedOf(request, first, reservations),
        isDryRun: true,
        deadline,
      });
      if (!isAdmittedBy(reservations, results)) {
        addResults(verdict, reservations, results);
        return;
      }
    }
    const giveBack = await spend(verdict, charges, this.rates, isDryRun(call), deadline);
    await this.reserve(verdict, reservations, call);
    if (!verdict.allowed) await giveBack();
  }

  private async reserve(
    verdict: Verdict,
    reservations: readonly RuleReservation[],
    call: Call,
  ): Promise<void> {
    const [first] = reservations;
    if (!first) return;
    const { ledger } = this;
    const { view } = first.run.scope;
    // Holds are taken only once everything else has admitted the request.
    if (!verdict.allowed) {
      addResults(verdict, reservations, ledger.preview(reservations, view));
      return;
    }

    call.pacer?.stop();
    const asked = askedOf(call.request, first, reservations);
    const confirm = isDryRun(call) ? undefined : this.suspectRefusal(reservations, asked.write, call);
    // A rule's own refusal comes first, as it does in the API server.
    if (confirm && isAdmittedBy(reservations, ledger.preview(reservations, view))) {
      verdict.serverRefusal = await confirm().catch(() => undefined);
      if (verdict.serverRefusal) return;
    }
    const results = await ledger.reserve({ ...asked, isDryRun: isDryRun(call), deadline: call.deadline });
    addResults(verdict, reservations, results);
  }

  private suspectRefusal(
    reservations: readonly RuleReservation[],
    write: Write,
    { request, read, deadline }: Call,
  ): ReturnType<Foresight['suspect']> {
    const { foresight, clock } = this.parts;
    if (!foresight || !read || request.operation !== 'CREATE' || request.subresource !== '') return undefined;
    const denying = reservations.find(({ run, claims }) => run.rule.action === 'Deny' && claims.length > 0);
    if (!denying || sameKind(request.kind, BINDING)) return undefined;
    const timeoutMs = Math.min(FORESIGHT_TIMEOUT_MS, (deadline - clock.monotonic()) / 4);
    return foresight.suspect({
      request,
      isNameInIndex: isNameInIndex(denying, write),
      read: (query) => read(query, timeoutMs),
    });
  }
}
