import type { CallOptions, Pacer } from '../engine/engine.js';
import type { Verdict } from '../engine/verdict.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { systemClock as clock } from '../util/clock.js';
import { messageOf, UnavailableError } from '../util/errors.js';
import type { Logger } from '../util/logger.js';
import type { Backend } from './backend.js';
import { DecisionLog } from './decision-log.js';
import type { Decision, Metrics } from './metrics.js';
import { reviewPolicy } from './policy-review.js';
import { responseTo, tryAgain, withPatch, type AdmissionResponse } from './response.js';
import type { Target } from './target.js';
import { tenantOf } from './tenant.js';

export interface Caller extends Pick<CallOptions, 'isTrusted' | 'whyNoHolds'> {
  /** Anyone can name any namespace, so calls that may not be the API server's share one tenant's room. */
  readonly payer?: string;
}

export interface Call {
  readonly caller: Caller;
  /** On the monotonic clock. */
  readonly receivedAt: number;
  readonly deadline: number;
  readonly pacer: Pacer;
}

export interface Answer {
  readonly response: AdmissionResponse;
  /** Records it in the metrics and the log. To be called once it is sent, so that the caller waits for neither. */
  readonly account?: () => void;
}

const DECISIONS: Record<number, Decision> = { 403: 'denied', 429: 'unavailable', 500: 'error' };
const API_SERVER: Caller = { isTrusted: true };
const STRANGER: Caller = { isTrusted: false, payer: 'no token' };

/** Answers checked requests, and accounts for each answer in the log and the metrics. It knows nothing of HTTP. */
export class Reviewer {
  private readonly log: DecisionLog;

  constructor(
    private readonly backend: Backend,
    private readonly metrics: Metrics,
    logger: Logger,
  ) {
    this.log = new DecisionLog(logger, clock);
  }

  identify(target: Target): Caller | Promise<Caller> {
    if (!('token' in target)) return { payer: `path ${target.type}` };
    const accepted = this.backend.accepts(target.token);
    if (typeof accepted === 'boolean') return accepted ? API_SERVER : STRANGER;
    return accepted.then(
      (isAccepted) => (isAccepted ? API_SERVER : STRANGER),
      (error: unknown) => ({ whyNoHolds: new UnavailableError(messageOf(error)), payer: 'doubtful token' }),
    );
  }

  async answer(target: Target, request: AdmissionRequest, call: Call): Promise<Answer> {
    const { backend } = this;
    if (target.type === 'probe')
      return {
        response: { allowed: false, status: { code: 403, reason: 'Forbidden', message: target.hash } },
      };
    if (target.type === 'policies')
      return {
        response: backend.isDeciding() ? reviewPolicy(request, backend.catalog()) : { allowed: true },
      };

    const { response, verdict } = await this.decide(target, request, call);
    const seconds = (clock.monotonic() - call.receivedAt) / 1000;
    const account = (): void => {
      const decision = DECISIONS[response.status?.code ?? 0] ?? 'allowed';
      const tenant = call.caller.payer ?? tenantOf(request);
      this.metrics.recordAdmission(target.type, request, decision, verdict, seconds);
      this.log.record({ webhook: target.type, request, tenant, decision, response, verdict });
    };
    return { response, account };
  }

  private async decide(
    target: Extract<Target, { token: string }>,
    request: AdmissionRequest,
    { caller: { isTrusted, whyNoHolds, payer }, deadline, pacer }: Call,
  ): Promise<{ response: AdmissionResponse; verdict?: Verdict }> {
    const { backend } = this;
    if (!backend.isDeciding()) {
      const message = `this Tallygate replica is not deciding: ${backend.whyNotReady() ?? 'it is starting'}`;
      return {
        response: target.failsClosed
          ? { allowed: false, status: tryAgain(message) }
          : { allowed: true, auditAnnotations: { undecided: message } },
      };
    }
    const options = {
      timeoutMs: deadline - clock.monotonic(),
      isForPinned: target.isForPinned,
      tenant: payer ?? tenantOf(request),
      isTrusted,
      whyNoHolds,
      pacer,
    };
    if (target.type === 'validate') {
      const verdict = await backend.engine().validate(request, options);
      return { response: responseTo(verdict), verdict };
    }
    const { verdict, object } = await backend.engine().mutate(request, options);
    return { response: withPatch(responseTo(verdict), request.object, object), verdict };
  }
}
