import { collectDefaultMetrics, Counter, Histogram, Registry } from 'prom-client';
import type { Verdict } from '../engine/verdict.js';
import type { KindRef } from '../k8s/kinds.js';
import type { AdmissionRequest } from '../k8s/review.js';
import type { Webhook } from '../policy/policy.js';
import { RecentSeries } from './recent-series.js';

export type Decision = 'allowed' | 'denied' | 'unavailable' | 'error' | 'rejected';

const MOST_SERIES = 5000;
/** Each of a histogram's is a line for every bucket. */
const MOST_HISTOGRAMS = 500;

export interface Count<Label extends string> {
  inc(labels: Record<Label, string>, by?: number): void;
}

const BUCKETS = [
  0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10,
];

/** Counts of what has happened. For what is so now, see `state-metrics.ts`. */
export class Metrics {
  readonly registry = new Registry();
  readonly ledgerWrites = this.counter('ledger_writes_total', 'Writes of the GateLedger.', ['result']);
  readonly rateWrites = this.counter('rate_writes_total', 'Writes of the counts of rate rules.', ['result']);
  readonly usageWrites = this.counter('usage_writes_total', 'Writes of GateUsages.', ['result']);
  readonly eventWrites = this.counter(
    'event_writes_total',
    'Writes of Events, and those that were given up.',
    ['result'],
  );
  readonly watchRestarts = this.counter(
    'watch_restarts_total',
    'Lists and watches that failed and were tried again.',
    ['kind'],
  );
  readonly ruleErrors = this.counter('rule_errors_total', 'Times that a rule could not be decided.', [
    'policy',
    'rule',
    'reason',
  ]);
  readonly generatedDeletions = this.counter(
    'generated_deletions_total',
    'Generated objects that Tallygate deleted.',
    ['policy', 'rule', 'reason'],
  );
  private readonly violations = this.counter('violations_total', 'Violations found at admission.', [
    'policy',
    'rule',
    'action',
  ]);
  private readonly requests = this.counter('admission_requests_total', 'Admission requests.', [
    'webhook',
    'kind',
    'operation',
    'decision',
  ]);
  private readonly duration = new Histogram({
    name: 'tallygate_admission_duration_seconds',
    help: 'From the start of a request to its answer, waiting for the ledger included.',
    labelNames: ['webhook', 'kind', 'operation'],
    buckets: BUCKETS,
    registers: [this.registry],
  });

  private readonly timed = new RecentSeries<'webhook' | 'kind' | 'operation'>(MOST_HISTOGRAMS, (labels) =>
    this.duration.remove(labels),
  );

  /** `isKnown` keeps callers from making up label values. */
  constructor(private readonly isKnown: (kind: KindRef) => boolean) {
    // To `rate()`, a series that first appears at 1 has not risen.
    for (const result of ['ok', 'conflict', 'error'])
      for (const writes of [this.ledgerWrites, this.rateWrites, this.usageWrites]) writes.inc({ result }, 0);
    for (const result of ['ok', 'forbidden', 'error', 'dropped']) this.eventWrites.inc({ result }, 0);
  }

  collectProcessMetrics(): void {
    collectDefaultMetrics({ register: this.registry });
  }

  recordAdmission(
    webhook: Webhook,
    request: AdmissionRequest,
    decision: Decision,
    verdict: Verdict | undefined,
    seconds: number,
  ): void {
    const kind = this.isKnown(request.kind) ? request.kind.kind : 'other';
    const { operation } = request;
    this.duration.observe(this.timed.use({ webhook, kind, operation }), seconds);
    this.requests.inc({ webhook, kind, operation, decision });
    for (const { policy, rule, action } of verdict?.violations ?? [])
      this.violations.inc({ policy, rule, action });
    for (const { policy, rule, reason } of verdict?.errors ?? [])
      this.ruleErrors.inc({ policy, rule, reason });
  }

  /** A call that was malformed, too large or shed. */
  recordRejection(webhook: Webhook): void {
    this.requests.inc({ webhook, kind: 'other', operation: 'other', decision: 'rejected' });
  }

  private counter<Label extends string>(
    name: string,
    help: string,
    labelNames: readonly Label[],
  ): Count<Label> {
    const counter = new Counter({ name: `tallygate_${name}`, help, labelNames, registers: [this.registry] });
    const series = new RecentSeries<Label>(MOST_SERIES, (labels) => counter.remove(labels));
    return { inc: (labels, by) => counter.inc(series.use(labels), by) };
  }
}
