import { ServingCredentials, type CredentialOptions } from '../certs/serving-credentials.js';
import { Leadership } from '../controllers/leadership.js';
import type { WebhookEndpoint } from '../controllers/registration/webhook-entries.js';
import { Engine } from '../engine/engine.js';
import { Inventory } from '../inventory/inventory.js';
import { kindName, type KindCatalog } from '../k8s/kinds.js';
import { WorkQueue } from '../util/work-queue.js';
import { CatalogWatcher } from './feeds/catalog-watcher.js';
import { liveReader } from './feeds/live-reader.js';
import { WatchFeeds } from './feeds/watch-feeds.js';
import type { Installation } from './installation.js';
import { GateLedgerStore, type WriteResult } from './ledger-store.js';
import { Membership } from './membership/membership.js';
import { ReadinessGate } from './membership/readiness-gate.js';
import type { Role } from './membership/replica-report.js';
import { MEMORY_SHARES } from './memory-shares.js';
import { Permissions } from './policies/permissions.js';
import { PolicyLoader } from './policies/policy-loader.js';
import { PolicySources } from './policies/policy-sources.js';

export interface ReplicaEvents {
  /** The policies, the certificates or an election may have changed. */
  readonly changed: () => void;
  readonly ledgerWritten: (result: WriteResult) => void;
  readonly watchRestarted: (kind: string) => void;
  readonly generationFailed: (policy: string, rule: string) => void;
}

export interface ReplicaOptions extends Pick<CredentialOptions, 'address' | 'directory' | 'validityMs'> {
  readonly name: string;
  readonly role: Role;
  readonly timeoutSeconds: number;
  readonly events: ReplicaEvents;
}

/** A tenant can have its namespace listed again and again, so that takes at most a twentieth of the time. */
const RECLAIM = { everyMs: 2000, rest: 20 };

/** One process in cluster mode. It only wires: the watches to the engine, and the engine to its peers. */
export class Replica {
  readonly feeds: WatchFeeds;
  readonly inventory: Inventory;
  readonly sources: PolicySources;
  readonly loader: PolicyLoader;
  readonly holds: GateLedgerStore;
  readonly engine: Engine;
  readonly membership: Membership;
  readonly credentials: ServingCredentials;
  private readonly kinds: CatalogWatcher;
  private readonly permissions: Permissions;
  private readonly standing: ReadinessGate;
  private readonly reclaimer: WorkQueue;
  readonly leadership: Leadership;

  constructor(
    private readonly installation: Installation,
    private readonly options: ReplicaOptions,
  ) {
    const { catalog } = this;
    const { client, clock } = installation;
    const { events, name, role } = options;
    const reload = (): void => this.loader.reload();

    // What it knows of the cluster.
    this.kinds = new CatalogWatcher(installation, () => {
      this.feeds.catalogChanged();
      reload();
    });
    this.feeds = new WatchFeeds(installation, catalog, {
      healthChanged: reload,
      restarted: events.watchRestarted,
    });
    this.inventory = new Inventory(
      this.feeds.open,
      {
        listed: reload,
        advanced: () => this.holds.ledger.wake(),
        changed: (source) => this.leadership.sourceChanged(source),
        leftOut: ({ kind }, namespace, reason) =>
          installation.logger.warn(
            { kind: kindName(kind), namespace, reason },
            "there is no room for a namespace's objects",
          ),
      },
      { clock, bytes: () => MEMORY_SHARES.inventory },
    );
    this.reclaimer = new WorkQueue('take in objects that were left out', () => this.reclaim(), installation);
    this.permissions = new Permissions(installation, catalog, reload);
    this.sources = new PolicySources(installation, reload);
    const { inventory, permissions, sources } = this;

    // How it decides.
    this.loader = new PolicyLoader(installation, {
      catalog,
      inventory,
      permissions,
      documents: () => (this.kinds.isLoaded ? sources.documents() : undefined),
      phases: role === 'audit' ? [] : ['admission', 'control'],
      moreRequirements: () => this.leadership.requirements(),
      onChange: () => {
        this.standing.report();
        this.leadership.policiesChanged();
        events.changed();
      },
    });
    this.holds = new GateLedgerStore(
      installation,
      inventory,
      catalog,
      events.ledgerWritten,
      () => this.membership.own.renewedAt,
    );
    const { loader } = this;
    const cluster = { catalog, inventory, reader: liveReader(client, catalog) };
    this.engine = new Engine({
      ...cluster,
      clock,
      policies: () => loader.active,
      retain: loader.retain,
      ledger: this.holds.ledger,
    });

    // Its place among its peers.
    this.membership = new Membership(installation, name, () => {
      this.standing.reconsider();
      this.leadership.reviewElection();
    });
    this.standing = new ReadinessGate(installation, {
      role,
      loader,
      sources,
      lease: this.membership.own,
      onJoined: () => this.leadership.reviewElection(),
    });
    this.credentials = new ServingCredentials(installation, {
      ...options,
      isPublished: (caBundle) => this.leadership.isPublished(caBundle),
      onChange: () => {
        this.leadership.reconsider();
        events.changed();
      },
    });
    this.leadership = new Leadership(installation, {
      ...cluster,
      loader,
      sources,
      membership: this.membership,
      standing: this.standing,
      endpoint: () => this.endpoint(),
      onMembersChanged: events.changed,
      onRegistered: () => this.credentials.recheck(),
      onError: events.generationFailed,
    });
  }

  readonly catalog = (): KindCatalog => this.kinds.catalog;

  get isDeciding(): boolean {
    return this.standing.isDeciding;
  }

  whyNotReady(): string | undefined {
    return this.standing.whyNotReady();
  }

  /** Resolves once a webhook replica has its certificates. */
  async start(): Promise<void> {
    this.standing.report();
    for (const part of [this.membership, this.kinds, this.sources]) part.start();
    if (this.options.role === 'audit') return;
    this.holds.start();
    this.reclaimer.trigger();
    this.leadership.start();
    await this.credentials.start();
  }

  /** To be called once it is listening. */
  open(): void {
    this.standing.markListening();
  }

  async stop(): Promise<void> {
    const { leadership, standing, credentials, holds, loader, sources, permissions, kinds } = this;
    for (const part of [leadership, standing, credentials, holds, loader, sources, permissions, kinds]) {
      part.stop();
    }
    this.reclaimer.stop();
    await this.membership.leave();
  }

  private async reclaim(): Promise<void> {
    const { clock } = this.installation;
    const startedAt = clock.monotonic();
    await this.inventory.reclaim();
    this.reclaimer.triggerAfter(RECLAIM.everyMs + RECLAIM.rest * (clock.monotonic() - startedAt));
  }

  private endpoint(): WebhookEndpoint {
    return {
      address: this.options.address,
      timeoutSeconds: this.options.timeoutSeconds,
      caBundle: this.credentials.current().caBundle,
      token: this.credentials.token(),
      exemptNamespaces: this.installation.exemptNamespaces,
    };
  }
}
