import type { AuditSource } from './audit-source.js';
import { Auditor, type AuditSettings } from './auditor.js';
import type { RuleMatches } from './matches.js';
import type { Coverage, Result, Scan } from './results.js';
import { Summary } from './summary.js';
import type { WorkloadAtRisk } from './workloads/pod-loss.js';
import { WorkloadAuditor, type WorkloadSettings } from './workloads/workload-auditor.js';

/** An audit in progress. The rest is whole once `batches` has ended. */
export interface AuditRun {
  readonly batches: AsyncIterable<readonly Result[]>;
  readonly summary: Summary;
  readonly coverage: Coverage;
  readonly matches: () => readonly RuleMatches[];
  /** Only in an audit by workload. */
  readonly workloads?: readonly WorkloadAtRisk[];
}

interface AuditRunOptions extends Pick<AuditSettings, 'onProgress'> {
  /** Whether results say where in a file they are. */
  readonly locates: boolean;
  readonly byWorkload?: WorkloadSettings;
  /** Is given each result once, and returns those that are to be counted and reported. */
  readonly select: (results: readonly Result[]) => readonly Result[];
  /** Called when the scan has ended or failed. */
  readonly onEnd: () => void;
}

/** Nothing is read until `batches` is. */
export function startAudit(source: AuditSource, options: AuditRunOptions): AuditRun {
  const { onProgress, locates, byWorkload, select, onEnd } = options;
  const settings = { ...source, onProgress, namesItems: true };
  const grouping = byWorkload && new WorkloadAuditor(settings, byWorkload);
  const auditor = grouping ?? new Auditor(settings);
  const summary = new Summary(source.rules);
  const counted = (found: readonly Result[]): readonly Result[] => {
    const results = select(found);
    for (const result of results) summary.add(result);
    return results;
  };
  async function* batches(): Scan {
    try {
      for await (const results of source.scan(auditor, locates)) yield counted(results);
      for (const results of grouping?.finish() ?? []) yield counted(results);
    } finally {
      onEnd();
    }
  }
  return {
    batches: batches(),
    summary,
    coverage: auditor.coverage,
    matches: () => auditor.matches,
    workloads: grouping?.atRisk,
  };
}
