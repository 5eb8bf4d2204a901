import { Engine } from '../engine/engine.js';
import type { LiveReader } from '../engine/live-reader.js';
import type { WatchSource } from '../inventory/cluster-view.js';
import { Inventory } from '../inventory/inventory.js';
import { kindName, type KindCatalog } from '../k8s/kinds.js';
import { SharedRates } from '../ledger/rates/shared-rates.js';
import type { Rule } from '../policy/policy.js';
import { Emitter } from '../util/emitter.js';
import type { WorkQueue } from '../util/work-queue.js';
import { CatalogWatcher } from './feeds/catalog-watcher.js';
import { liveReader } from './feeds/live-reader.js';
import { reclaimerOf } from './feeds/reclaimer.js';
import { WatchFeeds } from './feeds/watch-feeds.js';
import type { Installation } from './installation.js';
import { CertainRefusals } from './ledger/certain-refusals.js';
import { GateLedgerStore } from './ledger/ledger-store.js';
import { GateRateStore } from './ledger/rate-store.js';
import { Election } from './membership/election.js';
import { Membership } from './membership/membership.js';
import { ReadinessGate } from './membership/readiness-gate.js';
import type { ElectedRole, Role } from './membership/replica-report.js';
import { MEMORY_SHARES } from './memory-shares.js';
import { Permissions } from './policies/permissions.js';
import { PolicyLoader } from './policies/policy-loader.js';
import { PolicySources } from './policies/policy-sources.js';

const countsAndDenies = ({ action, routes }: Rule): boolean =>
  action === 'Deny' && routes.some(({ capability }) => capability.type === 'reserve');

/**
 * What every process does in cluster mode: it watches the cluster, decides, and keeps its place among its peers.
 * Each part is built from those above it, and follows what they publish. None knows of a part below it.
 */
export class Replica {
  private readonly kinds: CatalogWatcher;
  readonly feeds: WatchFeeds;
  readonly inventory: Inventory;
  /** Something that rules can read has changed in a source of the inventory. */
  readonly inventoryChanged = new Emitter<[WatchSource]>();
  readonly reader: LiveReader;
  private readonly reclaimer: WorkQueue;

  readonly sources: PolicySources;
  private readonly permissions: Permissions;
  readonly loader: PolicyLoader;

  readonly membership: Membership;
  readonly gate: ReadinessGate;
  readonly elections: Readonly<Record<ElectedRole, Election>>;

  readonly ledgerStore: GateLedgerStore;
  readonly rateStore: GateRateStore;
  private readonly refusals: CertainRefusals;
  readonly engine: Engine;

  constructor(
    private readonly installation: Installation,
    name: string,
    private readonly role: Role,
  ) {
    const { catalog } = this;
    const { client, clock, logger } = installation;

    // What it knows of the cluster.
    const kinds = (this.kinds = new CatalogWatcher(installation));
    const feeds = (this.feeds = new WatchFeeds(installation, kinds));
    const listed = new Emitter();
    const advanced = new Emitter();
    const inventory = (this.inventory = new Inventory(
      feeds.open,
      {
        listed: listed.emit,
        advanced: advanced.emit,
        changed: this.inventoryChanged.emit,
        leftOut: ({ kind }, namespace, reason) =>
          logger.warn(
            { kind: kindName(kind), namespace, reason },
            "there is no room for a namespace's objects",
          ),
      },
      { clock, bytes: () => MEMORY_SHARES.inventory },
      clock,
    ));
    this.reader = liveReader(client, catalog);
    this.reclaimer = reclaimerOf(installation, () => inventory.reclaim());

    // Its policies.
    const sources = (this.sources = new PolicySources(installation));
    const permissions = (this.permissions = new Permissions(installation, catalog));
    const loader = (this.loader = new PolicyLoader(installation, {
      catalog,
      inventory,
      permissions,
      documents: () => (kinds.isLoaded ? sources.documents() : undefined),
      phases: role === 'audit' ? [] : ['admission', 'control'],
    }));
    for (const input of [kinds.changed, feeds.healthChanged, listed, sources.changed, permissions.changed])
      input.subscribe(loader.reload);

    // Its place among its peers.
    const membership = (this.membership = new Membership(installation, name));
    const gate = (this.gate = new ReadinessGate(installation, {
      role,
      loader,
      sources,
      lease: membership.own,
    }));
    this.elections = {
      webhook: new Election(installation, 'webhook', membership, gate),
      audit: new Election(installation, 'audit', membership, gate),
    };

    // How it decides.
    this.ledgerStore = new GateLedgerStore(installation, inventory, catalog, membership);
    const { ledger } = this.ledgerStore;
    advanced.subscribe(() => ledger.wake());
    const refusals = (this.refusals = new CertainRefusals(installation));
    loader.loaded.subscribe(
      () => role !== 'audit' && loader.active.rules.some(countsAndDenies) && refusals.start(),
    );
    this.rateStore = new GateRateStore(installation);
    this.engine = new Engine({
      catalog,
      inventory,
      reader: this.reader,
      clock,
      policies: () => loader.active,
      retain: loader.retain,
      ledger,
      rates: new SharedRates(this.rateStore, clock),
      foresight: refusals,
    });
  }

  readonly catalog = (): KindCatalog => this.kinds.catalog;

  start(): void {
    for (const part of [this.gate, this.membership, this.kinds, this.sources]) part.start();
    if (this.role === 'audit') return;
    this.ledgerStore.start();
    this.reclaimer.trigger();
  }

  /** Ends any term as the elected replica first, and gives up its Lease last. */
  async stop(): Promise<void> {
    const { elections, gate, ledgerStore, loader, sources, permissions, kinds, reclaimer, refusals } = this;
    for (const election of Object.values(elections)) election.stop();
    await ledgerStore.stop();
    for (const part of [gate, loader, sources, permissions, kinds, reclaimer, refusals]) part.stop();
    await this.membership.leave();
  }
}
