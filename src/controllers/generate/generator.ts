import type { LiveReader } from '../../engine/inventory-view.js';
import type { WatchRequirement, WatchSource } from '../../inventory/cluster-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import { groupKind, kindOf, sameKind, type KindCatalog } from '../../k8s/kinds.js';
import {
  generationOf,
  keyOf,
  labelsOf,
  nameOf,
  namespaceOf,
  uidOf,
  versionOf,
  type KubeObject,
} from '../../k8s/kube-object.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { ObjectCache } from '../../kube/watch/object-cache.js';
import { METADATA } from '../../kube/watch/selection.js';
import { capabilityOf } from '../../policy/capabilities.js';
import { GENERATED_BY, generatedBy } from '../../policy/marks.js';
import { runsIn } from '../../policy/policy.js';
import type { RuleRef } from '../../policy/rule-ref.js';
import type { Installation } from '../../replica/installation.js';
import type { PolicyLoader } from '../../replica/policies/policy-loader.js';
import { sleep } from '../../util/clock.js';
import type { Observable } from '../../util/emitter.js';
import { messageOf } from '../../util/errors.js';
import { dig, fingerprint, listAt, objectAt, textAt, withValueAt } from '../../util/json.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Controller } from '../manager.js';
import {
  companionKey,
  GENERATED_LABEL,
  generatingRules,
  planCompanions,
  triggerRequirements,
  type CompanionPlan,
} from './companion-plan.js';
import { GeneratedKinds } from './generated-kinds.js';

interface GeneratorParts {
  readonly loader: PolicyLoader;
  readonly inventory: Inventory;
  readonly inventoryChanged: Observable<[WatchSource]>;
  readonly reader: LiveReader;
  readonly isElected: () => boolean;
  readonly catalog: () => KindCatalog;
  readonly onError: (policy: string, rule: string) => void;
}

/** No watch shows a team's own object going, or a refusal being lifted. */
const RETRY_MS = 15_000;
/** Under constant change, passes take at most a fifth of the time. */
const REST_PER_PASS = 4;
/** Of one kind. One that is past it is neither repaired nor removed. */
const MAX_PER_NAMESPACE = 10_000;
/** A policy's name and a rule's. */
const LONGEST_MARK = 512;

const makerOf = (object: KubeObject): RuleRef => generatedBy(object) ?? { policy: '', rule: '' };

/** Changes when either the wanted object or the stored one does, but not with the stored one's status. */
const signatureOf = (wanted: KubeObject, stored: KubeObject | undefined): string =>
  fingerprint([
    wanted,
    uidOf(stored),
    generationOf(stored) || String(versionOf(stored)),
    textAt(stored, 'marks') ?? null,
  ]);

/** Any tenant can put the label on its own objects, whose metadata may be a megabyte, so little is kept of each. */
function summaryOf(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const { name, namespace, uid, resourceVersion, generation, deletionTimestamp, annotations } = objectAt(
    object,
    'metadata',
  );
  const short = (text: string | undefined): string | undefined =>
    text && text.length <= LONGEST_MARK ? text : undefined;
  const ownerReferences = listAt(object, 'metadata', 'ownerReferences')
    .slice(0, 1)
    .map((owner) =>
      Object.fromEntries(['apiVersion', 'kind', 'uid'].map((key) => [key, short(textAt(owner, key))])),
    );
  return {
    apiVersion,
    kind,
    metadata: {
      ...{ name, namespace, uid, resourceVersion, generation, deletionTimestamp, ownerReferences },
      annotations: { [GENERATED_BY]: short(textAt(annotations, GENERATED_BY)) },
    },
    marks: fingerprint([labelsOf(object), annotations ?? null]),
  };
}

/** Keeps the companions of `generate` rules as the rules want them. It lasts one term. */
export class Generator implements Controller {
  /** The objects that Tallygate made, by `groupKind`. */
  private readonly made = new Map<string, ObjectCache>();
  /** By `companionKey`: what was last tried, and for a failure, when to try again. */
  private readonly attempts = new Map<string, { signature: string; retryAt: number }>();
  /** As of the last pass. */
  private kindsRead: ReadonlySet<string> = new Set();
  private reported = new Set<string>();
  private readonly kinds: GeneratedKinds;
  private readonly queue: WorkQueue;
  private readonly stopping = new AbortController();

  constructor(
    private readonly installation: Installation,
    private readonly parts: GeneratorParts,
  ) {
    this.kinds = new GeneratedKinds(installation);
    this.queue = new WorkQueue('keep generated objects', () => this.pass(), installation);
  }

  run(signal: AbortSignal): Promise<void> {
    const { loader, inventoryChanged } = this.parts;
    loader.alsoRequire(() => this.requirements(), signal);
    inventoryChanged.subscribe(({ kind }) => {
      if (this.kindsRead.has(groupKind(kind))) this.queue.trigger();
    }, signal);
    signal.addEventListener('abort', () => {
      this.stopping.abort();
      for (const cache of this.made.values()) cache.stop();
    });
    return this.queue.runUntil(signal, [loader.loaded]);
  }

  private requirements(): WatchRequirement[] {
    const { active, accepted } = this.parts.loader;
    return [active, accepted].flatMap((policies) =>
      generatingRules(policies).flatMap((rule) => triggerRequirements(rule, policies)),
    );
  }

  private async pass(): Promise<void> {
    const { clock } = this.installation;
    const policies = this.parts.loader.active;
    const rules = generatingRules(policies);
    const requirements = rules.flatMap((rule) => [
      ...rule.requirements,
      ...triggerRequirements(rule, policies),
    ]);
    this.kindsRead = new Set(requirements.map(({ source }) => groupKind(source.kind)));
    const current = rules.flatMap((rule) => capabilityOf(rule, 'generate')?.kind ?? []).map(groupKind);
    await this.watchMade(current);
    if (this.made.size === 0) return;

    const started = clock.monotonic();
    const plan = await planCompanions({ ...this.installation, ...this.parts, policies });
    const elapsed = clock.monotonic() - started;
    this.report(plan);
    for (const key of this.attempts.keys()) if (!plan.wanted.has(key)) this.attempts.delete(key);
    for (const companion of plan.wanted.values()) await this.apply(companion);
    for (const object of [...this.made.values()].flatMap((cache) => cache.values())) {
      if (policies === this.parts.loader.active && this.isUnwanted(object, plan)) await this.remove(object);
    }

    const expiries = policies.exceptions
      .map(({ expiresAt }) => expiresAt - clock.now())
      .filter((left) => left > 0);
    this.queue.triggerAfter(Math.min(RETRY_MS, ...expiries));
    await sleep(clock, elapsed * REST_PER_PASS, this.stopping.signal);
  }

  /** Watches the kinds that rules make now, and those of which earlier rules have left something. */
  private async watchMade(current: readonly string[]): Promise<void> {
    const isDone = (cache: ObjectCache | undefined): boolean =>
      cache?.health().synced === true && cache.values().length === 0;
    const kinds = new Set([
      ...current,
      ...(await this.kinds.read()).filter((kind) => !isDone(this.made.get(kind))),
    ]);
    await this.kinds.write(kinds);
    for (const [kind, cache] of this.made) {
      if (kinds.has(kind)) continue;
      cache.stop();
      this.made.delete(kind);
    }
    for (const resource of this.parts.catalog().preferred) {
      if (
        !kinds.has(groupKind(resource)) ||
        this.made.has(groupKind(resource)) ||
        this.stopping.signal.aborted
      )
        continue;
      const selection = { resource, namespace: '', labelSelector: GENERATED_LABEL, fields: METADATA };
      const cache = new ObjectCache({
        ...this.installation,
        ...selection,
        keep: summaryOf,
        maxPerNamespace: MAX_PER_NAMESPACE,
        onChange: this.queue.trigger,
      });
      this.made.set(groupKind(resource), cache);
      cache.start();
    }
  }

  private async apply(companion: KubeObject): Promise<void> {
    const { client, clock, logger } = this.installation;
    const key = companionKey(companion);
    const kind = kindOf(companion);
    const resource = this.parts.catalog().find(kind);
    const cache = this.made.get(groupKind(kind));
    if (!resource || !cache?.health().synced || this.stopping.signal.aborted || !this.parts.isElected())
      return;
    const stored = cache.get(keyOf(companion));
    const signature = signatureOf(companion, stored);
    const last = this.attempts.get(key);
    if (last?.signature === signature && clock.monotonic() < last.retryAt) return;

    // The version makes this a compare-and-swap. No object is at version 1, so that one can only create.
    const isOwn = stored !== undefined && makerOf(stored).policy === makerOf(companion).policy;
    const body = withValueAt(
      companion,
      ['metadata', 'resourceVersion'],
      String(isOwn ? versionOf(stored) : 1),
    );
    try {
      const result = await client.patch(resource, namespaceOf(companion), nameOf(companion), body, {
        type: 'apply',
        force: true,
      });
      this.attempts.set(key, { signature: signatureOf(companion, summaryOf(result)), retryAt: Infinity });
      cache.remember(result);
    } catch (error) {
      if (isOwn && hasStatus(error, 409)) return;
      this.attempts.set(key, { signature, retryAt: clock.monotonic() + RETRY_MS / 2 });
      if (last?.signature === signature) return;
      const { policy, rule } = makerOf(companion);
      const fields = { policy, rule, object: key };
      if (hasStatus(error, 409)) {
        logger.info(fields, 'an object that this policy did not make has that name, and is left alone');
      } else {
        this.parts.onError(policy, rule);
        logger.warn({ ...fields, error: messageOf(error) }, "can't write a generated object");
      }
    }
  }

  /** Only a deleted policy, or a sound evaluation of a sound one, removes anything. */
  private isUnwanted(object: KubeObject, plan: CompanionPlan): boolean {
    const { policy, rule: ruleName } = makerOf(object);
    const [owner] = listAt(object, 'metadata', 'ownerReferences');
    if (
      !policy ||
      plan.wanted.has(companionKey(object)) ||
      dig(object, 'metadata', 'deletionTimestamp') !== undefined
    )
      return false;
    const rollout = [...this.parts.loader.policies.values()].find(
      (candidate) => nameOf(candidate.object) === policy,
    );
    if (!rollout) return true;

    const { active, latest, obstacle } = rollout;
    if (!active || active !== latest.value || obstacle) return false;
    const rules = active.rules.filter((rule) => capabilityOf(rule, 'generate'));
    // Under Warn or Audit a rule writes nothing, and removing is writing.
    if (rules.some((rule) => rule.name === ruleName && !runsIn(rule, 'control'))) return false;
    const isFollowed = rules.some(
      ({ kinds }) => kinds !== '*' && kinds.some((kind) => sameKind(kind, kindOf(owner))),
    );
    return owner !== undefined && (!isFollowed || plan.isCertain(policy, textAt(owner, 'uid') ?? ''));
  }

  private async remove(object: KubeObject): Promise<void> {
    const resource = this.parts.catalog().find(kindOf(object));
    if (!resource || this.stopping.signal.aborted || !this.parts.isElected()) return;
    const preconditions = { uid: uidOf(object), resourceVersion: String(versionOf(object)) };
    await this.installation.client
      .delete(resource, namespaceOf(object), nameOf(object), { preconditions })
      .catch((error: unknown) => {
        if (!hasStatus(error, 409))
          this.installation.logger.warn(
            { object: companionKey(object), error: messageOf(error) },
            "can't remove a generated object",
          );
      });
  }

  private report({ errors }: CompanionPlan): void {
    const before = this.reported;
    this.reported = new Set([...errors].map(([rule, error]) => `${rule.id} ${error}`));
    for (const [{ id, policy, name }, error] of errors) {
      if (before.has(`${id} ${error}`)) continue;
      this.parts.onError(policy, name);
      this.installation.logger.warn(
        { policy, rule: name, error },
        "can't tell what to generate; what exists is left as it is",
      );
    }
  }
}
