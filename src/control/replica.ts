import { liveReader } from '../cluster/live-reader.js';
import { Engine } from '../engine/engine.js';
import { Inventory } from '../inventory/inventory.js';
import type { KindCatalog } from '../model/kinds.js';
import { CatalogWatcher } from './catalog-watcher.js';
import { Credentials, type CredentialOptions } from './credentials.js';
import type { Installation } from './installation.js';
import { Leadership } from './leadership.js';
import { LedgerResource, type WriteResult } from './ledger-resource.js';
import { Membership } from './membership.js';
import { Permissions } from './permissions.js';
import { PolicyLoader } from './policy-loader.js';
import { PolicySources } from './policy-sources.js';
import { Reconciler } from './reconciler.js';
import { Registration } from './registration.js';
import { reportOf, type Role } from './replica-report.js';
import { StatusWriter } from './status-writer.js';
import { WatchFeeds } from './watch-feeds.js';
import { callsFor, type Calls, type Endpoint } from './webhook-entries.js';

export interface ReplicaEvents {
  /** The policies, the certificates or an election may have changed. */
  changed(): void;
  ledgerWritten(result: WriteResult): void;
  watchRestarted(kind: string): void;
  generationFailed(policy: string, rule: string): void;
}

export interface ReplicaOptions extends Pick<CredentialOptions, 'address' | 'directory' | 'validityMs'> {
  readonly name: string;
  readonly role: Role;
  readonly timeoutSeconds: number;
  readonly events: ReplicaEvents;
}

const CATCH_UP_MS = 250;
/** Being elected ends by time passing, without an event. */
const REVIEW_MS = 1000;

/** One process in cluster mode: wires the watches, the ledger and the controllers to an engine. */
export class Replica {
  readonly inventory: Inventory;
  readonly feeds: WatchFeeds;
  readonly sources: PolicySources;
  readonly loader: PolicyLoader;
  readonly membership: Membership;
  readonly holds: LedgerResource;
  readonly credentials: Credentials;
  readonly engine: Engine;
  private readonly kinds: CatalogWatcher;
  private readonly permissions: Permissions;
  private readonly registrations: Registration[];
  private readonly status: StatusWriter;
  private readonly leadership: Leadership;
  private readonly joining: Reconciler;
  private readonly reviewing: Reconciler;
  private isOpen = false;
  private isServing = false;
  /** The term of its Lease in which it was last seen to have every policy. */
  private joinedTerm = -1;
  private lastMembers = '';

  constructor(
    private readonly installation: Installation,
    private readonly options: ReplicaOptions,
  ) {
    const { events, role } = options;
    const { catalog } = this;
    const reload = (): void => this.loader.reload();
    this.kinds = new CatalogWatcher(installation, () => {
      this.feeds.catalogChanged();
      reload();
    });
    this.feeds = new WatchFeeds(installation, catalog, {
      healthChanged: reload,
      restarted: (kind) => events.watchRestarted(kind),
    });
    this.inventory = new Inventory(this.feeds.open, {
      listed: reload,
      advanced: () => this.holds.ledger.wake(),
      changed: (source) => this.leadership.sourceChanged(source),
    });
    const { inventory } = this;
    this.permissions = new Permissions(installation, catalog, reload);
    this.sources = new PolicySources(installation, reload);
    this.loader = new PolicyLoader({
      ...{ ...installation, catalog, inventory, permissions: this.permissions },
      documents: () => (this.kinds.isLoaded ? this.sources.documents() : undefined),
      duties: role === 'audit' ? [] : ['admission', 'control'],
      moreDemands: () => this.leadership.demands(),
      onChange: () => this.policiesChanged(),
    });
    const { loader } = this;
    const reader = liveReader(installation.client, catalog);
    this.holds = new LedgerResource(installation, inventory, catalog, (result) =>
      events.ledgerWritten(result),
    );
    this.engine = new Engine({
      policies: () => loader.active,
      catalog,
      inventory,
      reader,
      ledger: this.holds.ledger,
      clock: installation.clock,
    });

    this.membership = new Membership(installation, options.name, () => this.reviewing.trigger());
    this.credentials = new Credentials(installation, {
      ...options,
      isPublished: (caBundle) => this.registrations.every((registration) => registration.trusts(caBundle)),
      onChange: () => this.reconsider(),
    });
    const onChange = (): void => {
      this.credentials.recheck();
      this.status.reconsider();
    };
    this.registrations = (['validate', 'mutate'] as const).map(
      (webhook) => new Registration(installation, { webhook, wanted: () => this.toRegister(), onChange }),
    );
    this.status = new StatusWriter(installation, {
      loader,
      catalog,
      membership: this.membership,
      registrations: this.registrations,
      cacheOf: this.sources.cacheOf,
    });
    this.leadership = new Leadership(installation, {
      loader,
      inventory,
      reader,
      catalog,
      onError: (policy, rule) => events.generationFailed(policy, rule),
    });
    this.joining = new Reconciler('catch up with the policies', () => this.join(), installation);
    this.reviewing = new Reconciler(
      'review the election',
      () => Promise.resolve(this.review()),
      installation,
    );
  }

  readonly catalog = (): KindCatalog => this.kinds.catalog;

  /** False before it has every policy, and whenever its peers may have given it up. */
  get isDeciding(): boolean {
    const { own } = this.membership;
    return own.isCurrent && own.term === this.joinedTerm;
  }

  whyNotReady(): string | undefined {
    const problem = this.sources.problem();
    if (problem || this.isDeciding) return problem;
    return this.membership.own.isCurrent
      ? 'the policies and their indexes are loading'
      : "its Lease can't be renewed";
  }

  /** Resolves once a webhook replica has its certificates. */
  async start(): Promise<void> {
    this.report();
    this.membership.start();
    this.kinds.start();
    this.sources.start();
    if (this.options.role === 'audit') return;
    this.holds.start();
    for (const registration of this.registrations) registration.start();
    await this.credentials.start();
  }

  /** To be called once it is listening. */
  open(): void {
    this.isOpen = true;
    this.report();
  }

  async stop(): Promise<void> {
    const parts = [
      this.joining,
      this.reviewing,
      this.status,
      this.kinds,
      this.sources,
      this.permissions,
      this.holds,
      this.credentials,
    ];
    for (const part of [...parts, ...this.registrations, this.loader]) part.stop();
    this.leadership.set(false);
    await this.membership.leave();
  }

  private policiesChanged(): void {
    this.report();
    this.leadership.policiesChanged();
    this.reconsider();
  }

  private reconsider(): void {
    for (const registration of this.registrations) registration.reconsider();
    this.status.reconsider();
    this.options.events.changed();
  }

  private report(): void {
    this.isServing ||= this.isOpen && this.loader.isSettled;
    this.membership.own.publish(reportOf(this.options.role, this.isServing, this.loader.rollouts));
  }

  private review(): void {
    this.reviewing.triggerAfter(REVIEW_MS);
    if (!this.isDeciding) this.joining.trigger();
    const { membership } = this;
    const isLeading = this.isDeciding && membership.isElected('webhook');
    this.leadership.set(isLeading);
    // Renewals arrive every moment, and mostly change nothing.
    const members = JSON.stringify([
      isLeading,
      this.isDeciding,
      membership.isElected('audit'),
      membership.summary(),
    ]);
    if (members !== this.lastMembers) this.reconsider();
    this.lastMembers = members;
  }

  /**
   * From when its Lease says "serving", `Enforced` waits for this replica. Whatever was declared enforced before
   * that is in a list made after it, so it decides only once it has all of that list.
   */
  private async join(): Promise<void> {
    const { own } = this.membership;
    const { term } = own;
    if (this.isDeciding || !own.isCurrent || !own.published?.serving) return;
    const existing = await this.sources.listAfresh();
    if (!this.loader.isSettled || !existing.every((object) => this.loader.hasSeen(object)))
      return this.joining.triggerAfter(CATCH_UP_MS);
    this.joinedTerm = term;
    this.installation.logger.info({}, 'ready');
    this.reviewing.trigger();
  }

  private toRegister(): { calls: Calls; endpoint: Endpoint } | undefined {
    if (!this.leadership.isHeld) return undefined;
    const { credentials, loader, options } = this;
    const { address, timeoutSeconds } = options;
    const endpoint = {
      address,
      timeoutSeconds,
      caBundle: credentials.current().caBundle,
      token: credentials.token(),
      exemptNamespaces: this.installation.exemptNamespaces,
    };
    return {
      calls: callsFor(new Set([...loader.active.policies, ...loader.accepted.policies]), this.catalog()),
      endpoint,
    };
  }
}
