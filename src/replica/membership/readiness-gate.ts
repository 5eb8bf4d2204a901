import { uidOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import { NO_VERSION } from '../../k8s/resource-version.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Installation } from '../installation.js';
import type { PolicyLoader } from '../policies/policy-loader.js';
import type { PolicySources } from '../policies/policy-sources.js';
import type { OwnLease } from './own-lease.js';
import { abridged, progressOf, type Role } from './replica-report.js';

export interface ReadinessGateParts {
  readonly role: Role;
  readonly lease: OwnLease;
  readonly loader: PolicyLoader;
  readonly sources: PolicySources;
  readonly onJoined: () => void;
}

const CATCH_UP_MS = 250;

/** A list shows nothing older than what was known before it, unless etcd was restored from a backup. */
function wentBack(knownBefore: readonly KubeObject[], listed: readonly KubeObject[]): boolean {
  const known = new Map(knownBefore.map((object) => [uidOf(object), versionOf(object)]));
  return listed.some((object) => versionOf(object) < (known.get(uidOf(object)) ?? NO_VERSION));
}

/**
 * Whether this replica may decide. From when its Lease says "serving", `Enforced` waits for it. Whatever was
 * declared enforced before that is in a list made after it, so it decides once it has caught up with such a list.
 */
export class ReadinessGate {
  private isListening = false;
  private isServing = false;
  /** The term of its Lease in which it caught up. */
  private joinedTerm?: number;
  /** The term that began with the last news of a restore. */
  private restoredTerm?: number;
  private readonly queue: WorkQueue;

  constructor(
    private readonly installation: Installation,
    private readonly parts: ReadinessGateParts,
  ) {
    this.queue = new WorkQueue('catch up with the policies', () => this.join(), installation);
    installation.restores.subscribe(() => (this.restoredTerm = parts.lease.term));
  }

  /** False before it has every policy, and whenever its peers may have given it up. */
  get isDeciding(): boolean {
    const { lease } = this.parts;
    return lease.isCurrent && lease.term === this.joinedTerm;
  }

  whyNotReady(): string | undefined {
    const { lease, sources } = this.parts;
    const problem = sources.problem();
    if (problem !== undefined || this.isDeciding) return problem;
    return lease.isCurrent ? 'the policies and their indexes are loading' : "its Lease can't be renewed";
  }

  markListening(): void {
    this.isListening = true;
    this.report();
  }

  /** Tells the other replicas what is in force here. */
  report(): void {
    const { role, lease, loader, sources } = this.parts;
    this.isServing ||= this.isListening && loader.isSettled;
    const stale = sources.problem() !== undefined;
    lease.publish({ role, serving: this.isServing, stale, ...abridged(progressOf(loader.rollouts)) });
  }

  /** To be called when its Lease has been renewed. */
  reconsider(): void {
    if (!this.isDeciding) this.queue.trigger();
  }

  stop(): void {
    this.queue.stop();
  }

  private async join(): Promise<void> {
    const { lease, loader, sources, onJoined } = this.parts;
    if (this.isDeciding || !lease.isCurrent || !lease.published?.serving) return;
    const { term } = lease;
    const knownBefore = loader.resources;
    const listed = await sources.listAfresh();
    const isAhead = wentBack(knownBefore, listed);
    if (isAhead && lease.term !== this.restoredTerm)
      this.installation.restores.report('a policy went back to an older version');
    if (isAhead || lease.term !== term || !loader.hasCaughtUp(knownBefore, listed)) {
      this.queue.triggerAfter(CATCH_UP_MS);
      return;
    }
    this.joinedTerm = term;
    this.installation.logger.info({}, 'ready');
    onJoined();
  }
}
