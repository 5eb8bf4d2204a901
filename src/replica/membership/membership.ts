import { nameOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import { NO_VERSION } from '../../k8s/resource-version.js';
import { LEASES } from '../../kube/resources.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { ObjectCache, type ObjectChange } from '../../kube/watch/object-cache.js';
import { Emitter } from '../../util/emitter.js';
import { textAt } from '../../util/json.js';
import type { Installation } from '../installation.js';
import { LEASE_MS, OwnLease, TRUSTED_MS, type Renewal } from './own-lease.js';
import { parseReport, REPLICA_LABEL, reportTextOf, type ElectedRole, type Report } from './replica-report.js';

export interface Member {
  readonly name: string;
  readonly report: Report;
}

interface ObservedLease extends Member {
  readonly lease: KubeObject;
  /** When this version of the Lease arrived, on the monotonic clock. */
  readonly at: number;
}

/** A Lease this old is from long before this replica started, however far two clocks are apart. */
const ANCIENT_MS = 10 * 60_000;

const rank = ({ lease, report }: ObservedLease): string =>
  `${report.stale ? 1 : 0} ${textAt(lease, 'spec', 'acquireTime') ?? ''} ${nameOf(lease)}`;

/**
 * Who is alive, from the replicas' Leases. A peer's silence is measured against this replica's own renewals coming
 * back through the watch. By the clock alone, a slow watch would make every peer look dead.
 */
export class Membership {
  readonly own: OwnLease;
  /** A Lease was written or seen. That happens every moment, and mostly changes nothing. */
  readonly observed = new Emitter();
  /** A replica came, went or reported something new. */
  readonly changed = new Emitter();
  private readonly cache: ObjectCache;
  private readonly observedLeases = new Map<string, ObservedLease>();
  /** This replica's last renewals, and the newest version of its Lease that the watch has shown. */
  private renewals: Renewal[] = [];
  private ownVersionSeen = NO_VERSION;
  /** The watch has shown everything that was written before this time. */
  private heardUntil = -Infinity;
  /** What `changed` was last emitted for. */
  private announced: readonly unknown[] = [];

  constructor(
    private readonly installation: Installation,
    replica: string,
  ) {
    this.own = new OwnLease(installation, replica);
    this.own.renewed.subscribe((renewal) => {
      this.renewals = [...this.renewals.slice(-16), renewal];
      this.review();
    });
    this.cache = new ObjectCache({
      ...installation,
      resource: LEASES,
      labelSelector: REPLICA_LABEL,
      onChange: (change) => this.observe(change),
    });
    installation.restores.subscribe(() => {
      // etcd counts versions again from the backup's, so a lost version would make new renewals pass for seen.
      this.renewals = [];
      this.ownVersionSeen = NO_VERSION;
      this.observed.emit();
    });
  }

  start(): void {
    this.cache.start();
  }

  async leave(): Promise<void> {
    this.cache.stop();
    await this.own.release();
  }

  /** The live replicas that serve in this role, the one that has been there longest first. */
  serving(role: ElectedRole): Member[] {
    return [...this.observedLeases.values()]
      .filter(
        (observed) =>
          this.isLive(observed) && observed.report.serving && [role, 'all'].includes(observed.report.role),
      )
      .sort((left, right) => (rank(left) < rank(right) ? -1 : 1));
  }

  /** Whether this replica is the first that serves in a role, by a watch that was sound a moment ago. */
  isFirst(role: ElectedRole): boolean {
    const isInTouch = this.installation.clock.monotonic() - this.heardUntil < TRUSTED_MS;
    const self = this.observedLeases.get(this.own.name);
    return isInTouch && self !== undefined && this.serving(role)[0] === self;
  }

  /** Whether every replica that has a Lease, even one that is starting or silent, can read this format of the ledger. */
  allRead(format: number): boolean {
    const reports = Array.from(this.observedLeases.values(), ({ report }) => report);
    return this.cache.health().synced && reports.every(({ ledgerFormat = 1 }) => ledgerFormat >= format);
  }

  /** Takes in any replica that the watch has not shown yet. */
  async refresh(): Promise<void> {
    const { client, namespace } = this.installation;
    for await (const { items } of listPages(client, LEASES, { namespace, labelSelector: REPLICA_LABEL })) {
      for (const lease of items) if (nameOf(lease) !== this.own.name) this.cache.remember(lease);
    }
  }

  /** The precondition spares a Lease that was renewed after this replica last saw it. */
  async removeDead(): Promise<void> {
    const { client, namespace } = this.installation;
    const dead = [...this.observedLeases.values()].filter((observed) => !this.isLive(observed));
    await Promise.all(
      dead.map(({ lease }) =>
        client.delete(LEASES, namespace, nameOf(lease), {
          preconditions: { resourceVersion: String(versionOf(lease)) },
        }),
      ),
    );
  }

  private isLive({ at }: ObservedLease): boolean {
    return at > -Infinity && this.heardUntil - at < LEASE_MS;
  }

  private observe({ before, after }: ObjectChange = {}): void {
    if (after) this.record(after);
    else if (before) this.observedLeases.delete(nameOf(before));
    if (before && !after && nameOf(before) === this.own.name) this.own.renewNow();
    this.review();
  }

  private record(lease: KubeObject): void {
    const { clock } = this.installation;
    const key = nameOf(lease);
    const text = reportTextOf(lease);
    const known = this.observedLeases.get(key);
    const isOwn = key === this.own.name;
    const age = clock.now() - Date.parse(textAt(lease, 'spec', 'renewTime') ?? '');
    // Clocks differ, so `renewTime` is believed only in the first list. A Lease that the watch brings is new.
    const isAncient = !this.cache.health().synced && !known && !isOwn && age > ANCIENT_MS;
    this.observedLeases.set(key, {
      name: textAt(lease, 'spec', 'holderIdentity') ?? key,
      report: known && reportTextOf(known.lease) === text ? known.report : parseReport(text),
      lease,
      at: isAncient ? -Infinity : clock.monotonic(),
    });
    if (isOwn) this.ownVersionSeen = versionOf(lease);
  }

  private review(): void {
    // During the first list this replica's Lease may come before its peers', and it would take itself to be alone.
    const lastSeen = this.cache.health().synced
      ? this.renewals.findLast(({ version }) => version <= this.ownVersionSeen)
      : undefined;
    if (lastSeen) this.heardUntil = lastSeen.sentAt;
    this.observed.emit();

    // A report stays the same object for as long as its text stays the same.
    const state = [...this.observedLeases.values()].flatMap((one) => [
      one.name,
      this.isLive(one),
      one.report,
    ]);
    if (state.length === this.announced.length && state.every((item, at) => item === this.announced[at]))
      return;
    this.announced = state;
    this.changed.emit();
  }
}
