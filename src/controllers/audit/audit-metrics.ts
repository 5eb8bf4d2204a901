import { Gauge, type Registry } from 'prom-client';
import type { Coverage } from '../../audit/results.js';
import type { Summary } from '../../audit/summary.js';
import type { Writes } from './writes.js';

export interface AuditMetrics {
  scanned(summary: Summary, coverage: Coverage, seconds: number): void;
  published(unwritten: Writes['unwritten']): void;
  succeeded(now: number): void;
  /** Another replica speaks for the policies from now on. */
  forget(): void;
}

export function registerAuditMetrics(registry: Registry): AuditMetrics {
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name: `tallygate_audit_${name}`, help, labelNames, registers: [registry] });
  const violations = gauge('violations', 'Violations that the last audit found.', ['policy']);
  const errors = gauge('errors', 'Evaluations that failed in the last audit.', ['policy']);
  const incomplete = gauge('incomplete', '1 if the last audit could not read all that the policy needs.', [
    'policy',
  ]);
  const unwritten = gauge('unwritten', 'Reports and statuses that the last audit was kept from writing.', [
    'object',
    'reason',
  ]);
  const duration = gauge('duration_seconds', 'How long the last audit took to scan the cluster.');
  const lastSuccess = gauge(
    'last_success_timestamp_seconds',
    'When an audit last read everything and stored its results.',
  );
  const forgetPolicies = (): void => [violations, errors, incomplete].forEach((metric) => metric.reset());

  return {
    forget() {
      forgetPolicies();
      unwritten.reset();
    },
    published(counts) {
      for (const [object, byReason] of Object.entries(counts))
        for (const [reason, count] of Object.entries(byReason)) unwritten.set({ object, reason }, count);
    },
    succeeded: (now) => lastSuccess.set(now / 1000),
    scanned(summary, { gaps }, seconds) {
      forgetPolicies();
      duration.set(seconds);
      const unfinished = new Set(gaps.map(({ policy }) => policy));
      for (const [policy, counts] of summary.policies) {
        violations.set({ policy }, counts.violations);
        errors.set({ policy }, counts.errors);
        incomplete.set({ policy }, Number(unfinished.has(policy)));
      }
    },
  };
}
