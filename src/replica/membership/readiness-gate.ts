import { uidOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import { NO_VERSION } from '../../k8s/resource-version.js';
import { Emitter } from '../../util/emitter.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Installation } from '../installation.js';
import { LEDGER_FORMAT } from '../ledger/stored-ledger.js';
import type { PolicyLoader } from '../policies/policy-loader.js';
import type { PolicySources } from '../policies/policy-sources.js';
import type { OwnLease } from './own-lease.js';
import { abridged, progressOf, type Role } from './replica-report.js';

export interface ReadinessGateParts {
  readonly role: Role;
  readonly lease: OwnLease;
  readonly loader: PolicyLoader;
  readonly sources: PolicySources;
}

const CATCH_UP_MS = 250;

/** A list shows nothing older than what was known before it, unless etcd was restored from a backup. */
function wentBack(knownBefore: readonly KubeObject[], listed: readonly KubeObject[]): boolean {
  const known = new Map(knownBefore.map((object) => [uidOf(object), versionOf(object)]));
  return listed.some((object) => versionOf(object) < (known.get(uidOf(object)) ?? NO_VERSION));
}

/**
 * Whether this replica may decide. The leader marks a policy `Enforced` once every replica whose Lease says "serving"
 * has it, so a policy may have been marked without this replica before its Lease said so. It therefore lists the
 * policies after that write, and decides only once it has loaded them all: sooner, it could admit what they refuse.
 */
export class ReadinessGate {
  /** It has begun to decide, for the first time or again. */
  readonly opened = new Emitter();
  private isListening = false;
  private isServing = false;
  /** The epoch of its Lease in which it caught up. */
  private joinedEpoch?: number;
  /** The epoch that began with the last news of a restore. */
  private restoredEpoch?: number;
  private readonly queue: WorkQueue;

  constructor(
    private readonly installation: Installation,
    private readonly parts: ReadinessGateParts,
  ) {
    this.queue = new WorkQueue('catch up with the policies', () => this.join(), installation);
    installation.restores.subscribe(() => (this.restoredEpoch = parts.lease.epoch));
    parts.loader.loaded.subscribe(() => this.report());
    parts.lease.renewed.subscribe(() => {
      if (!this.isDeciding) this.queue.trigger();
    });
  }

  /** False before it has every policy, and whenever its peers may have given it up. */
  get isDeciding(): boolean {
    const { lease } = this.parts;
    return lease.isCurrent && lease.epoch === this.joinedEpoch;
  }

  whyNotReady(): string | undefined {
    const { lease, sources } = this.parts;
    const problem = sources.problem();
    if (problem !== undefined || this.isDeciding) return problem;
    return lease.isCurrent ? 'the policies and their indexes are loading' : "its Lease can't be renewed";
  }

  start(): void {
    this.report();
  }

  markListening(): void {
    this.isListening = true;
    this.report();
  }

  stop(): void {
    this.queue.stop();
  }

  /** Tells the other replicas what is in force here. */
  private report(): void {
    const { role, lease, loader, sources } = this.parts;
    this.isServing ||= this.isListening && loader.isSettled;
    const stale = sources.problem() !== undefined;
    lease.publish({
      role,
      serving: this.isServing,
      stale,
      ledgerFormat: LEDGER_FORMAT,
      ...abridged(progressOf(loader.rollouts)),
    });
  }

  private async join(): Promise<void> {
    const { lease, loader, sources } = this.parts;
    if (this.isDeciding || !lease.isCurrent || !lease.published?.serving) return;
    const { epoch } = lease;
    const knownBefore = loader.resources;
    const listed = await sources.listAfresh();
    const isAhead = wentBack(knownBefore, listed);
    if (isAhead && lease.epoch !== this.restoredEpoch)
      this.installation.restores.report('a policy went back to an older version');
    if (isAhead || lease.epoch !== epoch || !loader.hasCaughtUp(knownBefore, listed)) {
      this.queue.triggerAfter(CATCH_UP_MS);
      return;
    }
    this.joinedEpoch = epoch;
    this.installation.logger.info({}, 'ready');
    this.opened.emit();
  }
}
