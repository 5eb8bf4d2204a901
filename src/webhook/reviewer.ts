import type { EngineCallOptions } from '../engine/engine.js';
import type { Verdict } from '../engine/verdict.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { isScaling } from '../policy/requests/scaling.js';
import { systemClock, type Clock } from '../util/clock.js';
import { messageOf, UnavailableError } from '../util/errors.js';
import { textAt } from '../util/json.js';
import type { Logger } from '../util/logger.js';
import type { Pacing } from '../util/pacer.js';
import type { Backend } from './backend.js';
import { DecisionLog } from './decision-log.js';
import type { Decision, Metrics } from './metrics.js';
import { reviewPolicy } from './policy-review.js';
import { responseTo, tryAgain, withPatch, type AdmissionResponse } from './response.js';
import type { WebhookUrl } from './url.js';
import { tenantOf } from './tenant.js';

export interface Caller extends Pick<EngineCallOptions, 'isTrusted' | 'whyNoHolds'> {
  /** Anyone can name any namespace, so calls that may not be the API server's share one tenant's room. */
  readonly payer?: string;
}

export interface ReviewCall {
  readonly caller: Caller;
  /** On the monotonic clock. */
  readonly receivedAt: number;
  readonly deadline: number;
  readonly pacer: Pacing;
}

export interface Answer {
  readonly response: AdmissionResponse;
  /** Records it in the metrics and the log. To be called once it is sent, so that the caller waits for neither. */
  readonly account?: () => void;
}

const DECISIONS: Record<number, Decision> = {
  403: 'denied',
  409: 'denied',
  429: 'unavailable',
  500: 'error',
};
const API_SERVER: Caller = { isTrusted: true };
const UNTRUSTED: Caller = { isTrusted: false, payer: 'no token' };

/** Answers checked requests, and accounts for each answer in the log and the metrics. It knows nothing of HTTP. */
export class Reviewer {
  private readonly log: DecisionLog;

  constructor(
    private readonly backend: Backend,
    private readonly metrics: Metrics,
    logger: Logger,
    private readonly clock: Clock = systemClock,
  ) {
    this.log = new DecisionLog(logger, clock);
  }

  identify(url: WebhookUrl): Caller | Promise<Caller> {
    if (!('token' in url)) return { payer: `path ${url.type}` };
    const accepted = this.backend.accepts(url.token);
    if (typeof accepted === 'boolean') return accepted ? API_SERVER : UNTRUSTED;
    return accepted.then(
      (isAccepted) => (isAccepted ? API_SERVER : UNTRUSTED),
      (error: unknown) => ({ whyNoHolds: new UnavailableError(messageOf(error)), payer: 'doubtful token' }),
    );
  }

  async answer(url: WebhookUrl, request: AdmissionRequest, call: ReviewCall): Promise<Answer> {
    const { backend } = this;
    if (url.type === 'probe')
      return {
        response: { allowed: false, status: { code: 403, reason: 'Forbidden', message: url.hash } },
      };
    if (url.type === 'policies')
      return {
        response:
          backend.whyNotDeciding() === undefined
            ? reviewPolicy(request, backend.catalog(), backend.exemptNamespaces)
            : { allowed: true },
      };

    const { response, verdict } = await this.decide(url, request, call);
    const seconds = (this.clock.monotonic() - call.receivedAt) / 1000;
    const account = (): void => {
      // A rate denies with a 429.
      const isDenied = verdict?.violations.some(({ action }) => action === 'Deny');
      const decision = isDenied ? 'denied' : (DECISIONS[response.status?.code ?? 0] ?? 'allowed');
      const tenant = call.caller.payer ?? tenantOf(request);
      this.metrics.recordAdmission(url.type, request, decision, verdict, seconds);
      this.log.record({ webhook: url.type, request, tenant, decision, response, verdict });
      if (verdict && call.caller.isTrusted) backend.decided?.(request, verdict);
    };
    return { response, account };
  }

  private async decide(
    url: Extract<WebhookUrl, { token: string }>,
    request: AdmissionRequest,
    { caller: { isTrusted, whyNoHolds, payer }, deadline, pacer }: ReviewCall,
  ): Promise<{ response: AdmissionResponse; verdict?: Verdict }> {
    const { backend } = this;
    const problem = backend.whyNotDeciding();
    if (problem !== undefined) {
      const message = `this Tallygate replica is not deciding: ${problem}`;
      return {
        response: url.failsClosed
          ? {
              allowed: false,
              status: tryAgain(`${message}; the request was not found at fault, so try again`),
            }
          : { allowed: true, auditAnnotations: { undecided: message } },
      };
    }
    const options = {
      timeoutMs: deadline - this.clock.monotonic(),
      isForPinned: url.isForPinned,
      tenant: payer ?? tenantOf(request),
      isTrusted,
      whyNoHolds,
      pacer,
    };
    if (url.type === 'validate') {
      const verdict = await backend.engine().validate(request, options);
      const template =
        isScaling(request) && verdict.allowed
          ? await backend
              .engine()
              .judgeTemplate(request, { ...options, timeoutMs: deadline - this.clock.monotonic() })
          : undefined;
      return {
        response: responseTo(verdict, textAt(request.raw, 'userInfo', 'username'), template),
        verdict,
      };
    }
    const { verdict, object } = await backend.engine().mutate(request, options);
    return { response: withPatch(responseTo(verdict), request.object, object), verdict };
  }
}
