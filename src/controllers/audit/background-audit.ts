import type { Registry } from 'prom-client';
import { Auditor } from '../../audit/auditor.js';
import { scanCluster } from '../../audit/cluster-scan.js';
import { servedReportKinds } from '../../audit/report-kinds.js';
import { reasonsOf } from '../../audit/results.js';
import { Summary } from '../../audit/summary.js';
import type { PolicySet } from '../../engine/policy-set.js';
import type { KindCatalog } from '../../k8s/kinds.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { sleep, type Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import type { Logger } from '../../util/logger.js';
import type { Controller } from '../manager.js';
import { registerAuditMetrics, type AuditMetrics } from './audit-metrics.js';
import { publishReports } from './publish-reports.js';
import { publishStatus } from './publish-status.js';
import { ReportEntries } from './report-entries.js';
import { Writes } from './writes.js';

export interface BackgroundAuditOptions {
  readonly client: KubeApi;
  /** Tallygate's own. */
  readonly namespace: string;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly catalog: () => KindCatalog;
  /** Must be whole by `run`: the results of a policy that is not in it are taken out of the reports. */
  readonly policies: () => PolicySet;
  /** From the end of one run to the start of the next; 0 means never to run. */
  readonly intervalMs: number;
  readonly registry: Registry;
  /** For what its rules count and look up. Unbounded by default. */
  readonly memoryBytes?: () => number;
}

// One `kubectl apply` of many policies makes one run.
const SETTLE_MS = 1000;

/** Audits the cluster again and again, one run at a time. */
export class BackgroundAudit implements Controller {
  private readonly metrics: AuditMetrics;
  /** Aborts to end the wait for the next run. It is made before a run, so a change during one is not lost. */
  private alarm?: AbortController;

  constructor(private readonly options: BackgroundAuditOptions) {
    this.metrics = registerAuditMetrics(options.registry);
  }

  /** An abort cancels the audit that is under way, which writes nothing more. */
  async run(signal: AbortSignal): Promise<void> {
    const { clock, logger, intervalMs } = this.options;
    if (intervalMs === 0) return;
    signal.addEventListener('abort', () => {
      this.alarm?.abort();
      this.metrics.forget();
    });
    while (!signal.aborted) {
      const alarm = (this.alarm = new AbortController());
      await this.audit(signal).catch((error: unknown) => {
        if (!signal.aborted) logger.error({ error: messageOf(error) }, 'the audit failed');
      });
      await sleep(clock, intervalMs, alarm.signal);
      if (alarm.signal.aborted) await sleep(clock, SETTLE_MS, signal);
    }
  }

  policiesChanged(): void {
    this.alarm?.abort();
  }

  private async audit(signal: AbortSignal): Promise<void> {
    const { client, namespace, clock, logger, memoryBytes } = this.options;
    const policies = this.options.policies();
    const catalog = this.options.catalog();
    const startedAt = clock.monotonic();
    const auditor = new Auditor({ policies, clock, signal, memoryBytes });
    const summary = new Summary(policies.rules, 'brief');
    const entries = new ReportEntries();
    const hasReports = servedReportKinds(catalog).length > 0;
    for await (const results of scanCluster(auditor, { client, catalog })) {
      for (const result of results) {
        summary.add(result);
        if (hasReports) entries.add(result);
      }
    }
    signal.throwIfAborted();
    const { coverage } = auditor;
    const seconds = Math.round(clock.monotonic() - startedAt) / 1000;
    this.metrics.scanned(summary, coverage, seconds);

    const writes = new Writes(client, signal);
    const { failures, hindrances } = writes;
    for (const reason of reasonsOf(coverage.gaps)) failures.add(reason);
    await publishStatus(writes, policies.policies, summary, auditor, clock.now());
    await publishReports(writes, { catalog, ownNamespace: namespace }, entries, coverage.gaps);
    signal.throwIfAborted();
    this.metrics.published(writes.unwritten);
    if (hindrances.count > 0)
      logger.warn(
        { problems: hindrances.count, reasons: hindrances.reasons },
        'some results of the audit were not written',
      );

    const facts = {
      objects: coverage.objects,
      violations: summary.violations,
      errors: summary.errors,
      seconds,
    };
    if (failures.count > 0) {
      logger.warn(
        { ...facts, problems: failures.count, reasons: failures.reasons },
        'the audit is incomplete',
      );
    } else {
      this.metrics.succeeded(clock.now());
      logger.info(facts, 'audited the cluster');
    }
  }
}
