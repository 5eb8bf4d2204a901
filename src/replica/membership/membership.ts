import { nameOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import { NO_VERSION } from '../../k8s/resource-version.js';
import { LEASES } from '../../kube/resources.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { ObjectCache, type ObjectChange } from '../../kube/watch/object-cache.js';
import { textAt } from '../../util/json.js';
import type { Installation } from '../installation.js';
import { LEASE_MS, OwnLease, TRUSTED_MS, type Renewal } from './own-lease.js';
import { parseReport, REPLICA_LABEL, reportTextOf, type Report, type Role } from './replica-report.js';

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
 * Who is alive, from the replicas' Leases; the one that has been there longest is elected. Silence is measured
 * against this replica's own renewals coming back through the watch, so a slow watch declares nobody dead.
 */
export class Membership {
  readonly own: OwnLease;
  private readonly cache: ObjectCache;
  private readonly observedLeases = new Map<string, ObservedLease>();
  private unechoed: Renewal[] = [];
  private echoedVersion = NO_VERSION;
  /** The watch has shown everything that was written before this time. */
  private heardUntil = -Infinity;

  constructor(
    private readonly installation: Installation,
    replica: string,
    private readonly onChange: () => void,
  ) {
    this.own = new OwnLease(installation, replica, (renewal) => {
      this.unechoed = [...this.unechoed.slice(-16), renewal];
      this.changed();
    });
    this.cache = new ObjectCache({
      ...installation,
      resource: LEASES,
      labelSelector: REPLICA_LABEL,
      onChange: (change) => this.observe(change),
    });
    installation.restores.subscribe(() => {
      // A version that was lost may be higher than any to come for a long while.
      this.unechoed = [];
      this.echoedVersion = NO_VERSION;
      this.onChange();
    });
  }

  start(): void {
    this.cache.start();
  }

  async leave(): Promise<void> {
    this.cache.stop();
    await this.own.release();
  }

  /** The live replicas that serve in this role, the elected one first. */
  serving(role: Exclude<Role, 'all'>): Member[] {
    return [...this.observedLeases.values()]
      .filter(
        (observed) =>
          this.isLive(observed) && observed.report.serving && [role, 'all'].includes(observed.report.role),
      )
      .sort((left, right) => (rank(left) < rank(right) ? -1 : 1));
  }

  isElected(role: Exclude<Role, 'all'>): boolean {
    const isInTouch = this.installation.clock.monotonic() - this.heardUntil < TRUSTED_MS;
    const self = this.observedLeases.get(this.own.name);
    return isInTouch && self !== undefined && this.serving(role)[0] === self;
  }

  /** Changes when a replica comes, goes or reports something new. */
  summary(): string {
    return [...this.observedLeases.values()]
      .map((observed) => [observed.name, this.isLive(observed), reportTextOf(observed.lease)])
      .join();
  }

  /** Takes in any replica that the watch has not shown yet. */
  async refresh(): Promise<void> {
    const { client, namespace } = this.installation;
    for await (const { items } of listPages(client, LEASES, { namespace, labelSelector: REPLICA_LABEL })) {
      for (const lease of items) if (nameOf(lease) !== this.own.name) this.cache.remember(lease);
    }
  }

  /** A replica that was killed leaves its Lease behind. */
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
    if (after) this.sight(after);
    else if (before) this.observedLeases.delete(nameOf(before));
    if (before && !after && nameOf(before) === this.own.name) this.own.restore();
    this.changed();
  }

  private sight(lease: KubeObject): void {
    const { clock } = this.installation;
    const key = nameOf(lease);
    const text = reportTextOf(lease);
    const known = this.observedLeases.get(key);
    const isOwn = key === this.own.name;
    const age = clock.now() - Date.parse(textAt(lease, 'spec', 'renewTime') ?? '');
    // Whatever arrives after the first list was written just now, whatever its writer's clock says.
    const isAncient = !this.cache.health().synced && !known && !isOwn && age > ANCIENT_MS;
    this.observedLeases.set(key, {
      name: textAt(lease, 'spec', 'holderIdentity') ?? key,
      report: known && reportTextOf(known.lease) === text ? known.report : parseReport(text),
      lease,
      at: isAncient ? -Infinity : clock.monotonic(),
    });
    if (isOwn) this.echoedVersion = versionOf(lease);
  }

  private changed(): void {
    // During a list, this replica's own Lease may come before those of its peers.
    const echoed = this.cache.health().synced
      ? this.unechoed.findLast(({ version }) => version <= this.echoedVersion)
      : undefined;
    if (echoed) this.heardUntil = echoed.sentAt;
    this.onChange();
  }
}
