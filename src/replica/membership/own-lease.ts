import { uidOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import type { ResourceVersion } from '../../k8s/resource-version.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { isTooLarge } from '../../kube/client/too-large.js';
import { LEASES } from '../../kube/resources.js';
import { Emitter } from '../../util/emitter.js';
import { messageOf } from '../../util/errors.js';
import { fingerprint, textAt } from '../../util/json.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Installation } from '../installation.js';
import { REPLICA_LABEL, REPORT_ANNOTATION, withoutProgress, type Report } from './replica-report.js';

/** Peers give a silent replica up after this. */
export const LEASE_MS = 15_000;
/** `Enforced` no longer waits for a replica that peers have given up, so it must have stopped deciding by then. */
export const TRUSTED_MS = 12_000;
const RENEW_MS = 2000;
const RETRY_MS = 250;

const leaseName = (replica: string): string =>
  `tallygate-replica-${replica
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 200)}-${fingerprint(replica, 6)}`;

const microTime = (milliseconds: number): string => new Date(milliseconds).toISOString().replace('Z', '000Z');

export interface Renewal {
  readonly version: ResourceVersion;
  /** When the write was sent, on the monotonic clock. */
  readonly sentAt: number;
}

/** This replica's Lease: its sign of life, and its report. */
export class OwnLease {
  readonly name: string;
  readonly renewed = new Emitter<[Renewal]>();
  /** Changes whenever peers may have given this replica up, or what it knows may have been undone. */
  epoch = 0;
  /** The report that peers can see. */
  published?: Report;
  /** When the last write that succeeded was sent, on the monotonic clock. */
  renewedAt = -Infinity;
  private wanted?: Report;
  private stored?: KubeObject;
  private joinedAt = 0;
  private failure?: string;
  private isReportRefused = false;
  private writing: Promise<unknown> = Promise.resolve();
  private readonly queue: WorkQueue;

  constructor(
    private readonly installation: Installation,
    private readonly replica: string,
  ) {
    this.name = leaseName(replica);
    this.queue = new WorkQueue('renew its Lease', () => this.renew(), installation);
    installation.restores.subscribe(() => this.epoch++);
  }

  get isCurrent(): boolean {
    return this.installation.clock.monotonic() - this.renewedAt < TRUSTED_MS;
  }

  publish(report: Report): void {
    if (JSON.stringify(report) === JSON.stringify(this.wanted)) return;
    this.wanted = report;
    this.queue.trigger();
  }

  /** To be called when the Lease was deleted: peers no longer wait for this replica. */
  renewNow(): void {
    this.queue.trigger();
  }

  /** Leaves at once, so that peers need not wait for the Lease to run out. */
  async release(): Promise<void> {
    this.queue.stop();
    this.renewedAt = -Infinity;
    await this.writing;
    const { client, namespace } = this.installation;
    await client.delete(LEASES, namespace, this.name, { timeoutMs: RENEW_MS }).catch(() => undefined);
  }

  private async renew(): Promise<void> {
    const { clock, logger } = this.installation;
    const report = this.wanted;
    const sentAt = clock.monotonic();
    if (!this.isCurrent) this.joinedAt = clock.now();
    try {
      const write = this.writeWhatFits(report);
      this.writing = write.catch(() => undefined);
      const lease = await write;
      if (!this.isCurrent || uidOf(lease) !== uidOf(this.stored)) this.epoch++;
      this.stored = lease;
      this.published = report;
      this.renewedAt = sentAt;
      this.failure = undefined;
      this.queue.triggerAfter(RENEW_MS);
      this.renewed.emit({ version: versionOf(lease), sentAt });
    } catch (error) {
      // No back-off: every moment without a Lease after the API server returns is a moment without a webhook.
      this.queue.triggerAfter(RETRY_MS);
      const failure = messageOf(error);
      if (failure !== this.failure) logger.warn({ error: failure }, "can't renew its Lease");
      this.failure = failure;
    }
  }

  /** Without its progress a replica counts as behind, but without its Lease it refuses every request. */
  private async writeWhatFits(report: Report | undefined): Promise<KubeObject> {
    try {
      const lease = await this.write(report);
      this.isReportRefused = false;
      return lease;
    } catch (error) {
      if (!report || !(isTooLarge(error) || hasStatus(error, 400, 403, 422))) throw error;
      const lease = await this.write(withoutProgress(report));
      if (!this.isReportRefused) {
        const message = 'its report is refused, so no policy will show as Enforced; it goes on deciding';
        this.installation.logger.warn({ error: messageOf(error) }, message);
      }
      this.isReportRefused = true;
      return lease;
    }
  }

  private async write(report: Report | undefined): Promise<KubeObject> {
    const { client, clock, namespace } = this.installation;
    const options = { timeoutMs: TRUSTED_MS / 2 };
    const over = (stored: KubeObject | undefined): Promise<KubeObject> => {
      const lease = {
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: {
          name: this.name,
          namespace,
          resourceVersion: textAt(stored, 'metadata', 'resourceVersion'),
          labels: { [REPLICA_LABEL]: 'true' },
          annotations: { [REPORT_ANNOTATION]: JSON.stringify(report) },
        },
        spec: {
          holderIdentity: this.replica,
          leaseDurationSeconds: LEASE_MS / 1000,
          acquireTime: microTime(this.joinedAt),
          renewTime: microTime(clock.now()),
        },
      };
      return stored ? client.replace(LEASES, lease, options) : client.create(LEASES, lease, options);
    };
    let found = this.stored;
    const lease = await over(found).catch(async (error: unknown) => {
      if (!hasStatus(error, 404, 409)) throw error;
      found = await client.get(LEASES, namespace, this.name, options);
      return over(found);
    });
    this.lookForRestore(found ?? lease, lease);
    return lease;
  }

  /** A Lease is written every few seconds, so a restore from a backup undoes at least one write of it. */
  private lookForRestore(found: KubeObject, written: KubeObject): void {
    const { stored, installation } = this;
    if (!stored) return;
    if ([found, written].some((lease) => versionOf(lease) < versionOf(stored))) {
      installation.restores.report('its Lease went back to an older version');
    } else if (uidOf(written) !== uidOf(stored)) {
      // A restore to before the Lease was made looks like this too, once a busy cluster has passed the lost versions.
      installation.restores.report('its Lease is gone', false);
    }
  }
}
