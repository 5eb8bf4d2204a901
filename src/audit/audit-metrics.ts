import { Gauge, type Registry } from 'prom-client';
import type { Coverage } from './results.js';
import type { Summary } from './summary.js';

export interface AuditMetrics {
  scanned(summary: Summary, coverage: Coverage, seconds: number): void;
  succeeded(now: number): void;
  /** Another replica speaks for the policies from now on. */
  forgetPolicies(): void;
}

export function registerAuditMetrics(registry: Registry): AuditMetrics {
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name: `tallygate_audit_${name}`, help, labelNames, registers: [registry] });
  const violations = gauge('violations', 'Violations that the last audit found.', ['policy']);
  const errors = gauge('errors', 'Evaluations that failed in the last audit.', ['policy']);
  const incomplete = gauge('incomplete', '1 if the last audit could not read all that the policy needs.', [
    'policy',
  ]);
  const duration = gauge('duration_seconds', 'How long the last audit took to scan the cluster.');
  const lastSuccess = gauge(
    'last_success_timestamp_seconds',
    'When an audit last read everything and stored its results.',
  );
  const forgetPolicies = (): void => [violations, errors, incomplete].forEach((metric) => metric.reset());

  return {
    forgetPolicies,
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
