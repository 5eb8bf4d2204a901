import type { Explanation } from '../../engine/verdict.js';
import { NAMESPACE, sameKind, type KindCatalog } from '../../k8s/kinds.js';
import { nameOf, type KubeObject } from '../../k8s/kube-object.js';
import type { AdmissionRequest } from '../../k8s/review.js';
import { hasStatus } from '../../kube/client/api-error.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { ruleId } from '../../policy/rule-ref.js';
import { anyGlob, type TextTest } from '../../util/glob.js';
import { deepEqual, objectAt } from '../../util/json.js';
import { rebase } from '../../util/json-rebase.js';
import { admit, type Outcome } from '../admission.js';
import { requestOf } from '../requests.js';
import type { SimulatedCluster } from '../simulated-cluster.js';
import { afterApply } from './apply.js';

export interface Played extends Outcome {
  /** Why the verdict is not simply that on a new object, where that matters or an explanation is wanted. */
  readonly note?: string;
}

interface PlayerOptions {
  /** Names and globs. */
  readonly exempt: readonly string[];
  /** Whether those are a default installation's, since the cluster's could not be found. */
  readonly isExemptAssumed: boolean;
  /** Where to look for a manifest's stored object. Without it, every manifest is new. */
  readonly stored?: { readonly client: KubeApi; readonly served: KindCatalog };
  readonly explain?: boolean;
}

type Stored = KubeObject | 'forbidden' | undefined;

const READS_AT_ONCE = 16;

/** Plays a manifest as applying it would turn out: not judged in an exempt namespace, and as an UPDATE if it exists. */
export class ManifestPlayer {
  private readonly isExempt: TextTest;

  constructor(
    private readonly cluster: SimulatedCluster,
    private readonly options: PlayerOptions,
  ) {
    this.isExempt = anyGlob(options.exempt);
  }

  /** Yields each with its outcome, in order. Nothing is written to the cluster, so stored objects can be read ahead. */
  async *playAll<Item extends { readonly request: AdmissionRequest }>(
    items: readonly Item[],
  ): AsyncGenerator<Item & Played> {
    for (let from = 0; from < items.length; from += READS_AT_ONCE) {
      const batch = items.slice(from, from + READS_AT_ONCE);
      const stored = await Promise.all(batch.map(({ request }) => this.storedFor(request)));
      for (const [at, item] of batch.entries())
        yield { ...item, ...(await this.play(item.request, stored[at])) };
    }
  }

  private async play(request: AdmissionRequest, stored: Stored): Promise<Played> {
    const { explain } = this.options;
    const namespace = sameKind(request.kind, NAMESPACE) ? nameOf(request.object) : request.namespace;
    if (namespace !== '' && this.isExempt(namespace)) return this.playExempt(request, namespace);
    if (stored && stored !== 'forbidden') return this.playUpdate(request, stored);
    const outcome = await this.cluster.play(request, explain);
    return stored && (explain === true || outcome.violations.length > 0)
      ? {
          ...outcome,
          note: `you may not get this ${request.kind.kind}, so it is judged as new even if it exists`,
        }
      : outcome;
  }

  private async playExempt(request: AdmissionRequest, namespace: string): Promise<Played> {
    const { explain, isExemptAssumed } = this.options;
    const why = `namespace ${namespace} is exempt${isExemptAssumed ? ' in a default installation' : ''}`;
    const explanations = this.cluster.staticEngine.policies.rules.map(({ policy, name }): Explanation => ({
      policy,
      rule: name,
      outcome: 'skipped',
      notes: [why],
    }));
    return {
      ...(await this.cluster.playUnjudged(request)),
      note: `${why}, so no rule judges it`,
      ...(explain && { explanations }),
    };
  }

  private async playUpdate(asNew: AdmissionRequest, stored: KubeObject): Promise<Played> {
    const { staticEngine } = this.cluster;
    const { catalog, serverDefaults } = staticEngine;
    const written = asNew.object;
    const keepsStatus = catalog.find(asNew.kind)?.subresources.includes('status') === true;
    const completed = (object: KubeObject): KubeObject => serverDefaults?.updated(object) ?? object;
    const merged = completed(afterApply(stored, written, keepsStatus));
    const before = completed(stored);
    const isUnchanged = deepEqual(merged, before);
    const request = requestOf(isUnchanged ? stored : merged, catalog, {
      oldObject: isUnchanged ? stored : before,
      userInfo: objectAt(asNew.raw, 'userInfo'),
    });

    const ifNew = await admit(staticEngine, asNew);
    const outcome = await this.cluster.play(request, this.options.explain);
    const found = new Set(outcome.violations.map(ruleId));
    const spared = [...new Set(ifNew.violations.map(ruleId))].filter((id) => !found.has(id));
    const note =
      `it exists${isUnchanged ? ' and is unchanged' : ''}, so it is judged as an UPDATE` +
      (spared.length > 0 ? `; as a new object it would violate ${spared.join(', ')}` : '');
    // What is printed is the manifest with the mutations in it, since the stored object may be a Secret.
    const asWritten = (object: KubeObject): KubeObject =>
      rebase(written, request.object, object) as KubeObject;
    return {
      ...outcome,
      request: { ...request, object: written },
      object: asWritten(outcome.object),
      mutatedTwice: outcome.mutatedTwice && asWritten(outcome.mutatedTwice),
      ...((this.options.explain === true || spared.length + found.size > 0) && { note }),
    };
  }

  private isJudged({ kind }: AdmissionRequest): boolean {
    const { policies } = this.cluster.staticEngine;
    return (['mutate', 'validate'] as const).some((webhook) =>
      (['CREATE', 'UPDATE'] as const).some(
        (operation) => policies.rulesFor(webhook, kind, '', operation, '').length > 0,
      ),
    );
  }

  /** A review says for itself what it replaces. A kind that no rule judges is not read. */
  private async storedFor(request: AdmissionRequest): Promise<Stored> {
    const { stored } = this.options;
    const { kind, namespace, object, isAsSent, subresource } = request;
    const resource = isAsSent || subresource !== '' ? undefined : stored?.served.find(kind);
    if (!stored || !resource?.verbs.includes('get') || !nameOf(object) || !this.isJudged(request))
      return undefined;
    try {
      return await stored.client.get(resource, namespace, nameOf(object));
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      return 'forbidden';
    }
  }
}
