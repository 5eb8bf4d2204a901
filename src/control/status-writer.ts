import { hasStatus } from '../cluster/api-error.js';
import { GATE_EXCEPTIONS, GATE_POLICIES } from '../cluster/resources.js';
import type { Exception } from '../engine/exception.js';
import type { Policy } from '../engine/policy.js';
import { deepEqual, objectAt, type JsonObject } from '../model/json.js';
import type { ApiResource, KindCatalog } from '../model/kinds.js';
import { nameOf, versionOf, type KubeObject } from '../model/kube-object.js';
import type { Installation } from './installation.js';
import type { Member, Membership } from './membership.js';
import type { PolicyLoader } from './policy-loader.js';
import type { PolicySources } from './policy-sources.js';
import { Reconciler } from './reconciler.js';
import type { Registration } from './registration.js';
import type { Rollout, Versioned } from './rollout.js';
import { commonStatus, policyStatus, whyNotLoaded, type Cause } from './status.js';
import { callsFor } from './webhook-entries.js';

export interface StatusParts {
  readonly loader: PolicyLoader;
  readonly membership: Membership;
  readonly registrations: readonly Registration[];
  readonly catalog: () => KindCatalog;
  readonly sources: PolicySources;
  readonly isLeading: () => boolean;
}

interface Update {
  readonly resource: ApiResource;
  readonly object: KubeObject;
  readonly status: JsonObject;
}

const WRITES_AT_ONCE = 8;

/** On the elected replica, writes `Accepted` and `Enforced` from the replicas' reports and the probe, when they change. */
export class StatusWriter {
  private readonly reconciler: Reconciler;

  constructor(
    private readonly installation: Installation,
    private readonly parts: StatusParts,
  ) {
    this.reconciler = new Reconciler('write status', () => this.write(), installation);
  }

  reconsider(): void {
    this.reconciler.trigger();
  }

  stop(): void {
    this.reconciler.stop();
  }

  private async write(): Promise<void> {
    const { loader, membership, isLeading } = this.parts;
    if (!isLeading()) return;
    this.wakeAtNextExpiry();
    if (this.updates().length > 0) {
      // "Every replica" must include one that has just started. One that joins later lists the policies afterwards.
      const knownBefore = new Set(loader.resources);
      await membership.refresh();
      const updates = this.updates().filter(({ object }) => knownBefore.has(object));
      for (let from = 0; from < updates.length && isLeading(); from += WRITES_AT_ONCE) {
        await Promise.all(updates.slice(from, from + WRITES_AT_ONCE).map((update) => this.store(update)));
      }
    }
    await membership.removeDead();
  }

  private wakeAtNextExpiry(): void {
    const now = this.installation.clock.now();
    const { exceptions } = this.parts.loader.accepted;
    const next = Math.min(...exceptions.map(({ expiresAt }) => expiresAt).filter((time) => time > now));
    if (next < Infinity) this.reconciler.triggerAfter(next - now);
  }

  private updates(): Update[] {
    const { loader, membership } = this.parts;
    const members = membership.serving('webhook');
    const now = this.installation.clock.now();
    return [
      ...this.changes(GATE_POLICIES, loader.policies, (rollout) => this.ofPolicy(rollout, members, now)),
      ...this.changes(GATE_EXCEPTIONS, loader.exceptions, (rollout) => ofException(rollout, members, now)),
    ];
  }

  private changes<Loaded extends Versioned>(
    resource: ApiResource,
    rollouts: ReadonlyMap<string, Rollout<Loaded>>,
    fieldsOf: (rollout: Rollout<Loaded>) => JsonObject | undefined,
  ): Update[] {
    const cache = this.parts.sources.cacheOf(resource);
    return [...rollouts.values()].flatMap((rollout) => {
      const { object, isFromFile } = rollout;
      // The loader will come to a newer version, and call again.
      if (isFromFile || cache.get(nameOf(object)) !== object) return [];
      const status = { ...objectAt(object, 'status'), ...fieldsOf(rollout) };
      return deepEqual(status, objectAt(object, 'status')) ? [] : [{ resource, object, status }];
    });
  }

  /** Nothing while a newly elected replica has yet to probe, so that a change of leader shows in no status. */
  private ofPolicy(
    rollout: Rollout<Policy>,
    members: readonly Member[],
    now: number,
  ): JsonObject | undefined {
    const { registrations, catalog } = this.parts;
    let cause = whyNotLoaded(rollout, members);
    if (!cause && rollout.accepted) {
      const calls = callsFor([rollout.accepted], catalog());
      if (registrations.some((registration) => registration.covers(calls) === undefined)) return undefined;
      const lacking = registrations.find((registration) => !registration.covers(calls));
      cause = lacking && {
        reason: 'NotRegistered',
        message: lacking.problem ?? 'the API server is not seen to call the webhook for it yet',
      };
    }
    return policyStatus(rollout, members, cause, now);
  }

  private async store({ resource, object, status }: Update): Promise<void> {
    // A merge patch would blend two stored specs. The version makes this a compare-and-swap.
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: String(versionOf(object)) },
      { op: 'add', path: '/status', value: status },
    ];
    try {
      const stored = await this.installation.client.patch(resource, '', nameOf(object), patch, {
        type: 'json',
        subresource: 'status',
      });
      if (versionOf(stored) !== versionOf(object)) this.parts.sources.cacheOf(resource).remember(stored);
    } catch (error) {
      // Either way a watch event is on its way.
      if (!hasStatus(error, 404, 409)) throw error;
    }
  }
}

function ofException(rollout: Rollout<Exception>, members: readonly Member[], now: number): JsonObject {
  const { expiresAt = Infinity, spec } = rollout.latest.value ?? {};
  const expired: Cause | undefined =
    now >= expiresAt ? { reason: 'Expired', message: `it expired at ${spec?.expires ?? ''}` } : undefined;
  return commonStatus(rollout, expired ?? whyNotLoaded(rollout, members), now);
}
