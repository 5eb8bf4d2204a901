import { systemClock } from '../util/clock.js';
import type { AuditSource } from './audit-source.js';
import { Auditor, type AuditSettings } from './auditor.js';
import type { Coverage, Result, Scan } from './results.js';
import { Summary } from './summary.js';

/** An audit in progress. `summary` and `coverage` are whole once `batches` has ended. */
export interface AuditRun {
  readonly batches: AsyncIterable<readonly Result[]>;
  readonly summary: Summary;
  readonly coverage: Coverage;
}

interface AuditRunOptions extends Pick<AuditSettings, 'onProgress'> {
  /** Whether results say where in a file they are. */
  readonly locates: boolean;
  /** Called when the scan has ended or failed. */
  readonly onEnd: () => void;
}

/** Nothing is read until `batches` is. */
export function startAudit(source: AuditSource, { onProgress, locates, onEnd }: AuditRunOptions): AuditRun {
  const { policies, rules, serverDefaults } = source;
  const auditor = new Auditor({ policies, rules, serverDefaults, clock: systemClock, onProgress });
  const summary = new Summary(rules);
  async function* batches(): Scan {
    try {
      for await (const results of source.scan(auditor, locates)) {
        for (const result of results) summary.add(result);
        yield results;
      }
    } finally {
      onEnd();
    }
  }
  return { batches: batches(), summary, coverage: auditor.coverage };
}
