import type { ApiResource } from '../../k8s/kinds.js';
import { nameOf } from '../../k8s/kube-object.js';
import { GATE_EXCEPTIONS, GATE_POLICIES } from '../../kube/resources.js';
import type { Policy } from '../../policy/policy.js';
import type { Installation } from '../../replica/installation.js';
import type { Member, Membership } from '../../replica/membership/membership.js';
import { completed, progressOf } from '../../replica/membership/replica-report.js';
import type { PolicyLoader } from '../../replica/policies/policy-loader.js';
import type { PolicySources } from '../../replica/policies/policy-sources.js';
import type { Rollout, Versioned } from '../../replica/policies/rollout.js';
import { deepEqual, objectAt, type JsonObject } from '../../util/json.js';
import { Pacer } from '../../util/pacer.js';
import { WorkQueue } from '../../util/work-queue.js';
import { onExpiry } from '../exception-expiry.js';
import type { Controller } from '../manager.js';
import type { Registrations } from '../registration/registrations.js';
import { InstallationWarnings } from './installation-warnings.js';
import type { ProgressBoard } from './progress.js';
import { withProgress } from './progress-status.js';
import { exceptionStatus, policyStatus, whyNotLoaded } from './status.js';
import { StatusQueue, type Update } from './status-queue.js';

interface StatusParts {
  readonly loader: PolicyLoader;
  readonly membership: Membership;
  readonly registrations: Registrations;
  readonly sources: PolicySources;
  readonly board: ProgressBoard;
  readonly isElected: () => boolean;
}

/** Writes status from the replicas' reports, the probe and the other controllers, when it changes. It lasts one term. */
export class StatusWriter implements Controller {
  private readonly passes: WorkQueue;
  private readonly queue: StatusQueue;
  private readonly warnings: InstallationWarnings;

  constructor(
    private readonly installation: Installation,
    private readonly parts: StatusParts,
  ) {
    const { isElected, sources } = parts;
    this.warnings = new InstallationWarnings(installation.exemptNamespaces);
    this.passes = new WorkQueue('write status', () => this.plan(), installation);
    this.queue = new StatusQueue(installation, {
      isElected,
      cacheOf: sources.cacheOf,
      onRetry: this.passes.trigger,
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const { loader, membership, registrations, board } = this.parts;
    signal.addEventListener('abort', () => this.queue.stop());
    await Promise.all([
      onExpiry(this.installation, loader, 0, this.passes.trigger).run(signal),
      this.passes.runUntil(signal, [loader.loaded, membership.changed, registrations.changed, board.changed]),
    ]);
  }

  private async plan(): Promise<void> {
    const { loader, membership, isElected } = this.parts;
    if (!isElected()) return;
    const knownBefore = new Set(loader.resources);
    if ((await this.updates(1)).length === 0) {
      this.queue.replace([]);
      return;
    }
    // `Enforced` speaks for every replica, and the watch may not show one that has just started, so the Leases are
    // listed. A replica that joins after this list loads these policies before it decides: see `ReadinessGate`.
    await membership.refresh();
    this.queue.replace((await this.updates()).filter(({ object }) => knownBefore.has(object)));
  }

  private async updates(most = Infinity): Promise<Update[]> {
    const { loader, membership } = this.parts;
    const own = progressOf(loader.rollouts);
    const members = membership
      .serving('webhook')
      .map(({ name, report }) => ({ name, report: completed(report, own) }));
    const now = this.installation.clock.now();
    this.warnings.setPolicies(loader.policies.values());
    const pacer = new Pacer();
    const updates: Update[] = [];
    const collect = async <Loaded extends Versioned>(
      resource: ApiResource,
      rollouts: ReadonlyMap<string, Rollout<Loaded>>,
      fieldsOf: (rollout: Rollout<Loaded>, shrinkage: number) => JsonObject | undefined,
    ): Promise<void> => {
      const cache = this.parts.sources.cacheOf(resource);
      for (const rollout of rollouts.values()) {
        if (updates.length >= most) return;
        if (pacer.isDue) await pacer.turn();
        const { object, isFromFile } = rollout;
        // The loader will come to a newer version, and call again.
        if (isFromFile || cache.get(nameOf(object)) !== object) continue;
        const stored = objectAt(object, 'status');
        const status = { ...stored, ...fieldsOf(rollout, this.queue.shrinkageOf(object)) };
        if (!deepEqual(status, stored)) updates.push({ resource, object, status });
      }
    };
    await collect(GATE_POLICIES, loader.policies, (rollout, shrinkage) =>
      this.ofPolicy(rollout, members, now, shrinkage),
    );
    await collect(GATE_EXCEPTIONS, loader.exceptions, (rollout, shrinkage) =>
      exceptionStatus(rollout, members, now, shrinkage, this.warnings.ofException(rollout)),
    );
    return updates;
  }

  /** Nothing while a newly elected replica has yet to probe, so that a change of leader shows in no status. */
  private ofPolicy(
    rollout: Rollout<Policy>,
    members: readonly Member[],
    now: number,
    shrinkage: number,
  ): JsonObject | undefined {
    let cause = whyNotLoaded(rollout, members);
    if (!cause && rollout.accepted) {
      const reach = this.parts.registrations.reachOf(rollout.accepted);
      if (!reach.isProbed) return undefined;
      cause = reach.cause;
    }
    const status = policyStatus(rollout, members, cause, now, shrinkage, this.warnings.ofPolicy(rollout));
    return withProgress(status, rollout, rollout.active ? this.parts.board.of(rollout.active) : [], now);
  }
}
