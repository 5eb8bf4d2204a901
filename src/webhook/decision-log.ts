import type { Verdict } from '../engine/verdict.js';
import type { AdmissionRequest } from '../k8s/review.js';
import type { Webhook } from '../policy/policy.js';
import { ruleId } from '../policy/rule-ref.js';
import type { Clock } from '../util/clock.js';
import type { Logger } from '../util/logger.js';
import { truncate } from '../util/text.js';
import type { Decision } from './metrics.js';
import { messageFrom } from './remarks.js';
import { annotationsOf, remarksOnRefusal, type AdmissionResponse } from './response.js';
import { Shares } from './shares.js';

/** A small object can earn 70 KB of messages, and a log that is flooded drops everyone's lines. */
const MESSAGE_CHARACTERS_A_SECOND = { open: 2 ** 20, reserved: 2 ** 17, most: 2 ** 21 };
const SHORT_TEXT = 253;

const shown = (text: string): string | undefined => truncate(text, SHORT_TEXT) || undefined;

export interface Decided {
  readonly webhook: Webhook;
  readonly request: AdmissionRequest;
  readonly tenant: string;
  readonly decision: Decision;
  readonly response: AdmissionResponse;
  readonly verdict?: Verdict;
}

/** The log is the operator's, so it names what the response withholds. */
function messagesOf(response: AdmissionResponse, verdict?: Verdict): Record<string, string | undefined> {
  const refusal = verdict && messageFrom(remarksOnRefusal(verdict, 'log'));
  return {
    reason: refusal?.length ? refusal : response.status?.message,
    ...(verdict ? annotationsOf(verdict, 'log') : response.auditAnnotations),
  };
}

/** A line for each request that was refused, or admitted with something to say. */
export class DecisionLog {
  private second?: { readonly number: number; readonly written: Shares };

  constructor(
    private readonly logger: Logger,
    private readonly clock: Clock,
  ) {}

  record({ webhook, request, tenant, decision, response, verdict }: Decided): void {
    if (!response.status && !response.auditAnnotations) return;
    const { uid, operation, kind, subresource, namespace, name, username, dryRun } = request;
    const remarks = verdict ? [...verdict.violations, ...verdict.errors] : [];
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
      rules: [...new Set(remarks.map(ruleId))].slice(0, 50),
      ...this.withinShare(tenant, messagesOf(response, verdict)),
    };
    if (verdict?.errors.length === 0)
      this.logger.info(fields, response.allowed ? 'admitted with violations' : 'denied');
    else this.logger.warn(fields, response.allowed ? 'admitted undecided' : 'denied');
  }

  /** Past its share a tenant's lines are still written, so that flooding the log hides nothing. */
  private withinShare(tenant: string, messages: Record<string, string | undefined>): typeof messages {
    const number = Math.floor(this.clock.monotonic() / 1000);
    if (this.second?.number !== number)
      this.second = { number, written: new Shares(MESSAGE_CHARACTERS_A_SECOND) };
    const length = Object.values(messages).reduce((sum, text = '') => sum + text.length, 0);
    if (this.second.written.take(tenant, length)) return messages;
    return Object.fromEntries(Object.entries(messages).map(([key, text = '']) => [key, shown(text)]));
  }
}
