import type { Webhook } from '../engine/policy.js';
import type { Verdict } from '../engine/verdict.js';
import type { Logger } from '../model/logger.js';
import type { AdmissionRequest } from '../model/review.js';
import { truncate } from '../model/text.js';
import type { Backend } from './backend.js';
import type { Decision, Metrics } from './metrics.js';
import { reviewPolicy } from './policy-review.js';
import { responseTo, tryAgain, withPatch, type AdmissionResponse } from './response.js';

/** What a call's URL asks for. The paths are those that `control/webhook-entries.ts` registers. */
export type Target =
  | { readonly type: 'policies' }
  | { readonly type: 'probe'; readonly hash: string }
  | {
      readonly type: Webhook;
      readonly token: string;
      /** The entry's `failurePolicy`, which is newer than this replica's policies when it is out of touch. */
      readonly failsClosed: boolean;
      readonly isForPinned: boolean;
      readonly timeoutMs: number;
    };

const PATH =
  /^\/(?:(validate|mutate)(?:\/([^/?]*)(?:\/(fail|ignore)(\/pinned)?)?)?|(policies)|probe\/(\w+))(?:\?|$)/;
const TIMEOUT = /[?&]timeout=(\d{1,2})s/;
const DEFAULT_TIMEOUT_SECONDS = 10;

/** The API server rounds its timeout up to a second, and the answer must travel back too. */
const workingTimeMs = (seconds: number): number => Math.max(seconds * 1000 - 1250, 400);

export function targetOf(url: string): Target | undefined {
  const [, webhook, token = '', entry, pinned, policies, hash] = PATH.exec(url) ?? [];
  if (policies) return { type: 'policies' };
  if (hash) return { type: 'probe', hash };
  if (webhook !== 'validate' && webhook !== 'mutate') return undefined;
  const timeoutMs = workingTimeMs(Number(TIMEOUT.exec(url)?.[1] ?? DEFAULT_TIMEOUT_SECONDS));
  return {
    type: webhook,
    token,
    failsClosed: entry !== 'ignore',
    isForPinned: pinned !== undefined,
    timeoutMs,
  };
}

export interface Answer {
  readonly response: AdmissionResponse;
  /** Records it in the metrics and the log. To be called once it is sent, so that the caller waits for neither. */
  readonly account?: () => void;
}

const DECISIONS: Record<number, Decision> = { 403: 'denied', 429: 'unavailable', 500: 'error' };

/** Answers checked requests, and accounts for each answer in the log and the metrics. It knows nothing of HTTP. */
export class Reviewer {
  constructor(
    private readonly backend: Backend,
    private readonly metrics: Metrics,
    private readonly logger: Logger,
  ) {}

  /** `receivedAt` is on `performance.now()`'s clock. */
  async answer(target: Target, request: AdmissionRequest, receivedAt: number): Promise<Answer> {
    const { backend } = this;
    if (target.type === 'probe')
      return {
        response: { allowed: false, status: { code: 403, reason: 'Forbidden', message: target.hash } },
      };
    if (target.type === 'policies')
      return {
        response: backend.isDeciding() ? reviewPolicy(request, backend.catalog()) : { allowed: true },
      };

    const { response, verdict } = await this.decide(target, request);
    const seconds = (performance.now() - receivedAt) / 1000;
    const account = (): void => {
      const decision = DECISIONS[response.status?.code ?? 0] ?? 'allowed';
      this.metrics.recordAdmission(target.type, request, decision, verdict, seconds);
      if (response.status ?? response.auditAnnotations)
        this.log(target.type, request, decision, response, verdict);
    };
    return { response, account };
  }

  private async decide(
    target: Extract<Target, { token: string }>,
    request: AdmissionRequest,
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
      timeoutMs: target.timeoutMs,
      isForPinned: target.isForPinned,
      isTrusted: await backend.accepts(target.token),
    };
    if (target.type === 'validate') {
      const verdict = await backend.engine().validate(request, options);
      return { response: responseTo(verdict), verdict };
    }
    const { verdict, object } = await backend.engine().mutate(request, options);
    return { response: withPatch(responseTo(verdict), request.object, object), verdict };
  }

  private log(
    webhook: Webhook,
    request: AdmissionRequest,
    decision: Decision,
    response: AdmissionResponse,
    verdict?: Verdict,
  ): void {
    const { uid, operation, kind, subresource, namespace, name, username, dryRun } = request;
    const remarks = verdict ? [...verdict.violations, ...verdict.errors] : [];
    const shown = (text: string): string | undefined => truncate(text, 253) || undefined;
    const fields = {
      webhook,
      decision,
      operation,
      dryRun,
      uid: shown(uid),
      kind: shown(kind.kind),
      subresource: shown(subresource),
      namespace: shown(namespace),
      name: shown(name),
      user: shown(username),
      rules: [...new Set(remarks.map(({ policy, rule }) => `${policy}/${rule}`))].slice(0, 50),
      reason: response.status?.message,
      ...response.auditAnnotations,
    };
    if (verdict?.errors.length === 0)
      this.logger.info(fields, response.allowed ? 'admitted with violations' : 'denied');
    else this.logger.warn(fields, response.allowed ? 'admitted undecided' : 'denied');
  }
}
