import type { WatchRequirement, WatchSource } from '../inventory/cluster-view.js';
import { NODE, sameKind } from '../k8s/kinds.js';
import type { Installation } from '../replica/installation.js';
import type { Membership } from '../replica/membership/membership.js';
import type { ReadinessGate } from '../replica/membership/readiness-gate.js';
import type { PolicySources } from '../replica/policies/policy-sources.js';
import { WorkQueue } from '../util/work-queue.js';
import { Generator, type GeneratorParts } from './generate/generator.js';
import { Registrations } from './registration/registrations.js';
import {
  callsFor,
  type WebhookCalls,
  type WebhookEndpoint,
  type Wanted,
} from './registration/webhook-entries.js';
import { StatusWriter } from './status/status-writer.js';
import { NodeLabeller } from './steering/node-labeller.js';

export interface LeadershipParts extends GeneratorParts {
  readonly membership: Membership;
  readonly standing: ReadinessGate;
  readonly sources: PolicySources;
  readonly endpoint: () => WebhookEndpoint;
  /** A replica came, went or reported something new, or an election had another outcome. */
  readonly onMembersChanged: () => void;
  /** A webhook configuration may have changed. */
  readonly onRegistered: () => void;
}

/** Being elected ends by time passing, without an event. */
const REVIEW_MS = 1000;

/** The work of the elected replica: the webhook configurations, status, and writes to users' objects. */
export class Leadership {
  readonly registrations: Registrations;
  /** These start afresh at each election. */
  private controllers?: { generator: Generator; labeller: NodeLabeller };
  private readonly status: StatusWriter;
  private readonly election: WorkQueue;
  private lastSeen = '';
  /** The calls that the policies need, and what they were worked out from. */
  private needed?: { from: readonly object[]; calls: WebhookCalls };

  constructor(
    private readonly installation: Installation,
    private readonly parts: LeadershipParts,
  ) {
    const onChange = (): void => {
      this.status.reconsider();
      parts.onRegistered();
    };
    this.registrations = new Registrations(installation, {
      catalog: parts.catalog,
      wanted: () => this.toRegister(),
      onChange,
    });
    this.status = new StatusWriter(installation, {
      ...parts,
      registrations: this.registrations,
      isLeading: () => this.isLeading,
    });
    this.election = new WorkQueue('review the election', () => this.review(), installation);
  }

  /** Every webhook replica watches the configurations, since each must know which CAs are published. */
  start(): void {
    this.registrations.start();
  }

  stop(): void {
    for (const part of [this.election, this.status, this.registrations]) part.stop();
    this.setElected(false);
  }

  isPublished(caBundle: string): boolean {
    return this.registrations.trusts(caBundle);
  }

  requirements(): WatchRequirement[] {
    return this.controllers?.generator.requirements() ?? [];
  }

  reviewElection(): void {
    this.election.trigger();
  }

  /** To be called when the endpoint may have changed. */
  reconsider(): void {
    this.registrations.reconsider();
    this.status.reconsider();
  }

  policiesChanged(): void {
    this.controllers?.generator.reconsider();
    this.controllers?.labeller.reconsider();
    this.reconsider();
  }

  sourceChanged(source: WatchSource): void {
    this.controllers?.generator.sourceChanged(source);
    if (sameKind(source.kind, NODE)) this.controllers?.labeller.reconsider();
  }

  /** Asked afresh before each write: after a freeze, the last review may be long past. */
  private get isLeading(): boolean {
    return this.parts.standing.isDeciding && this.parts.membership.isElected('webhook');
  }

  private review(): void {
    const { isLeading } = this;
    const { membership, standing, onMembersChanged } = this.parts;
    this.election.triggerAfter(REVIEW_MS);
    this.setElected(isLeading);
    if (!isLeading) this.needed = undefined;
    // Renewals arrive every moment, and mostly change nothing.
    const seen = [isLeading, standing.isDeciding, membership.isElected('audit'), membership.summary()].join();
    if (seen === this.lastSeen) return;
    this.lastSeen = seen;
    this.reconsider();
    onMembersChanged();
  }

  private setElected(isElected: boolean): void {
    if (isElected === (this.controllers !== undefined)) return;
    const { installation, parts } = this;
    this.controllers?.generator.stop();
    this.controllers?.labeller.stop();
    this.controllers = isElected
      ? {
          generator: new Generator(installation, parts),
          labeller: new NodeLabeller(installation, parts.loader, parts.inventory),
        }
      : undefined;
    installation.logger.info({}, isElected ? 'elected' : 'no longer elected');
    parts.loader.reload();
  }

  /** A generation is registered while its indexes are built, and the one before it until it is out of force. */
  private toRegister(): Wanted | undefined {
    if (!this.isLeading) return undefined;
    const { active, accepted } = this.parts.loader;
    const catalog = this.parts.catalog();
    const from = [active, accepted, catalog];
    if (!this.needed?.from.every((input, at) => input === from[at]))
      this.needed = { from, calls: callsFor(new Set([...active.policies, ...accepted.policies]), catalog) };
    const { namespace } = this.installation;
    return { calls: this.needed.calls, endpoint: { ...this.parts.endpoint(), namespace } };
  }
}
