import type { PolicySet } from '../../engine/policy-set.js';
import type { WatchSource } from '../../inventory/cluster-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import { NODE, sameKind } from '../../k8s/kinds.js';
import { labelsOf, nameOf, type KubeObject } from '../../k8s/kube-object.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { NODES } from '../../kube/resources.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { METADATA } from '../../kube/watch/selection.js';
import type { SteeringController } from '../../policy/capabilities.js';
import { STEERING_LABEL_PREFIX } from '../../policy/marks.js';
import type { Installation } from '../../replica/installation.js';
import type { PolicyLoader } from '../../replica/policies/policy-loader.js';
import type { Observable } from '../../util/emitter.js';
import { EvaluationError } from '../../util/errors.js';
import { own, type JsonObject } from '../../util/json.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Controller } from '../manager.js';

const steeringsOf = ({ rules }: PolicySet): SteeringController[] =>
  rules.flatMap((rule) => rule.controllers.filter((one) => one.controller === 'steering'));

/** Undefined where the rule can't be evaluated: the label stays as it is. */
function shouldHave({ avoids }: SteeringController, node: KubeObject): boolean | undefined {
  try {
    return avoids(node);
  } catch (error) {
    if (error instanceof EvaluationError) return undefined;
    throw error;
  }
}

interface LabellerParts {
  readonly loader: PolicyLoader;
  readonly inventory: Inventory;
  readonly inventoryChanged: Observable<[WatchSource]>;
  readonly isElected: () => boolean;
}

/** Keeps each steering rule's label on the nodes that it avoids, and on no other. It lasts one term. */
export class NodeLabeller implements Controller {
  /** The labels that nodes may have. Undefined until leftovers from before the election have been looked for. */
  private inUse?: ReadonlySet<string>;
  private readonly queue: WorkQueue;

  constructor(
    private readonly installation: Installation,
    private readonly parts: LabellerParts,
  ) {
    this.queue = new WorkQueue('label nodes', () => this.label(), installation);
  }

  run(signal: AbortSignal): Promise<void> {
    const { loader, inventoryChanged } = this.parts;
    inventoryChanged.subscribe(({ kind }) => {
      if (sameKind(kind, NODE)) this.queue.trigger();
    }, signal);
    return this.queue.runUntil(signal, [loader.loaded]);
  }

  private async label(): Promise<void> {
    const active = steeringsOf(this.parts.loader.active);
    const labels = new Set([...active, ...steeringsOf(this.parts.loader.accepted)].map(({ label }) => label));
    if (!this.inUse || [...this.inUse].some((label) => !labels.has(label))) await this.removeAllBut(labels);
    this.inUse = labels;

    for (const steering of active.filter(({ nodes }) => !this.parts.inventory.whyNotReady(nodes))) {
      for (const node of [...this.parts.inventory.storeFor(steering.nodes).objects()]) {
        const wanted = shouldHave(steering, node);
        if (wanted === undefined || wanted === (own(labelsOf(node), steering.label) !== undefined)) continue;
        await this.patch(node, { [steering.label]: wanted ? 'true' : null });
      }
    }
  }

  /** By a list of its own, since with the last steering rule gone nothing watches nodes. */
  private async removeAllBut(labels: ReadonlySet<string>): Promise<void> {
    try {
      for await (const { items } of listPages(this.installation.client, NODES, { fields: METADATA })) {
        for (const node of items) {
          const obsolete = Object.keys(labelsOf(node)).filter(
            (key) => key.startsWith(STEERING_LABEL_PREFIX) && !labels.has(key),
          );
          if (obsolete.length > 0)
            await this.patch(node, Object.fromEntries(obsolete.map((key) => [key, null])));
        }
      }
    } catch (error) {
      // An installation that may not touch nodes has labelled none.
      if (!hasStatus(error, 403)) throw error;
    }
  }

  private async patch(node: KubeObject, labels: JsonObject): Promise<void> {
    if (!this.parts.isElected()) return;
    try {
      await this.installation.client.patch(
        NODES,
        '',
        nameOf(node),
        { metadata: { labels } },
        { type: 'merge' },
      );
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
}
