import { InventoryView } from '../../engine/inventory-view.js';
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
import { MAX_STEERING_LABELS, STEERING_LABEL_PREFIX } from '../../policy/marks.js';
import type { RuleRef } from '../../policy/rule-ref.js';
import type { Installation } from '../../replica/installation.js';
import type { PolicyLoader } from '../../replica/policies/policy-loader.js';
import type { Observable } from '../../util/emitter.js';
import { EvaluationError } from '../../util/errors.js';
import { own } from '../../util/json.js';
import { DutyCycle, Pacer } from '../../util/pacer.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Controller } from '../manager.js';
import { PassProgress, type ProgressBoard } from '../status/progress.js';
import { TaskQueue, type Task } from '../task-queue.js';

type Steering = SteeringController & RuleRef;

const steeringsOf = ({ rules }: PolicySet): Steering[] =>
  rules.flatMap(({ policy, name, controllers }) =>
    controllers.filter((one) => one.controller === 'steering').map((one) => ({ ...one, policy, rule: name })),
  );

const hasLabel = (node: KubeObject, label: string): boolean => own(labelsOf(node), label) !== undefined;

/** `starts` are those of the rules' labels. */
const isLeftover = (label: string, starts: ReadonlySet<string>): boolean =>
  label.startsWith(STEERING_LABEL_PREFIX) && ![...starts].some((start) => label.startsWith(start));

/** The labels that are wanted, by the key of the nodes that are to have them. */
async function avoidedBy(
  steering: Steering,
  inventory: Inventory,
  pacer: Pacer,
): Promise<Map<string, Set<string>>> {
  const avoided = new Map<string, Set<string>>();
  for (const one of steering.avoided(new InventoryView(inventory))) {
    if (one) avoided.set(one.key, (avoided.get(one.key) ?? new Set<string>()).add(one.label));
    if (pacer.isDue) await pacer.turn();
  }
  return avoided;
}

/** Those that the node has already come first, so that none is taken off to make room for another. */
function withinCap(labels: ReadonlySet<string> | undefined, present: readonly string[]): Set<string> {
  const wanted = new Set(present.filter((label) => labels?.has(label)));
  for (const label of labels ?? []) {
    if (wanted.size >= MAX_STEERING_LABELS) break;
    wanted.add(label);
  }
  return wanted;
}

/** A pass visits every group, and pods change all the time, so passes get a tenth of the time. */
const SHARE = { parts: 10 };
const RECHECK_MS = 10_000;

interface LabellerParts {
  readonly loader: PolicyLoader;
  readonly inventory: Inventory;
  readonly inventoryChanged: Observable<[WatchSource]>;
  readonly board: ProgressBoard;
  readonly isElected: () => boolean;
}

/** Keeps each steering rule's labels on the nodes that it avoids, and on no other. It lasts one term. */
export class NodeLabeller implements Controller {
  /** The labels that nodes may have. Undefined until leftovers from before the election have been looked for. */
  private inUse?: ReadonlySet<string>;
  /** Labels of rules that are gone, each with its node, until they are removed. */
  private readonly leftovers = new Set<{ node: string; label: string }>();
  private readonly passes: WorkQueue;
  private readonly time: DutyCycle;
  private readonly tasks: TaskQueue;
  private signal?: AbortSignal;
  private countsPods = false;
  private publish?: (progress: PassProgress) => void;

  constructor(
    private readonly installation: Installation,
    private readonly parts: LabellerParts,
  ) {
    this.passes = new WorkQueue('label nodes', () => this.passAndRest(), installation);
    this.time = new DutyCycle(installation.clock, SHARE);
    this.tasks = new TaskQueue({ ...installation, ...parts, onChange: this.passes.trigger });
  }

  async run(signal: AbortSignal): Promise<void> {
    const { loader, inventoryChanged, board } = this.parts;
    this.signal = signal;
    this.publish = board.publisher('steering', signal);
    inventoryChanged.subscribe(({ kind }) => {
      if (sameKind(kind, NODE) || this.countsPods) this.passes.trigger();
    }, signal);
    await this.passes.runUntil(signal, [loader.loaded]);
    await this.tasks.stop();
  }

  private async passAndRest(): Promise<void> {
    try {
      await this.time.run(() => this.pass());
      // A grace period ends without any event.
      if (this.countsPods) this.passes.triggerAfter(RECHECK_MS);
    } finally {
      if (this.countsPods) await this.time.rest(this.signal, RECHECK_MS);
    }
  }

  private async pass(): Promise<void> {
    const { active, accepted } = this.parts.loader;
    const labels = new Set([active, accepted].flatMap(steeringsOf).map(({ label }) => label));
    if (!this.inUse || [...this.inUse].some((label) => !labels.has(label))) await this.findLeftovers(labels);
    this.inUse = labels;
    this.countsPods = steeringsOf(active).some(({ counted }) => counted.length > 0);

    const progress = new PassProgress(active);
    const tasks: Task[] = [];
    for (const steering of steeringsOf(active)) tasks.push(...(await this.tasksFor(steering, progress)));
    for (const leftover of this.leftovers) {
      const task = this.task(leftover.node, leftover.label, false);
      if (!isLeftover(leftover.label, labels)) this.leftovers.delete(leftover);
      else tasks.push({ ...task, run: () => task.run().then(() => void this.leftovers.delete(leftover)) });
    }
    this.tasks.replace(tasks);
    this.publish?.(progress);
  }

  private async tasksFor(steering: Steering, progress: PassProgress): Promise<Task[]> {
    const { inventory } = this.parts;
    progress.of(steering);
    const notReady = [steering.nodes, ...steering.counted]
      .map((one) => inventory.whyNotReady(one))
      .find(Boolean);
    if (notReady) {
      progress.explain(steering, 'pending', notReady.message);
      return [];
    }
    const tasks: Task[] = [];
    const pacer = new Pacer();
    const nodes = [...inventory.storeFor(steering.nodes).objects()];
    const avoided = await avoidedBy(steering, inventory, pacer);
    for (const node of nodes) {
      if (pacer.isDue) await pacer.turn();
      const name = nameOf(node);
      let key: string | undefined;
      try {
        key = steering.keyOf(node);
      } catch (error) {
        if (!(error instanceof EvaluationError)) throw error;
        progress.count(steering, 'failed', `Node ${name}: ${error.message}`);
        continue;
      }
      const present = Object.keys(labelsOf(node)).filter((label) => label.startsWith(steering.label));
      const wanted = withinCap(key === undefined ? undefined : avoided.get(key), present);
      for (const label of new Set([...present, ...wanted])) {
        if (wanted.has(label) && hasLabel(node, label)) {
          progress.count(steering, 'made');
          continue;
        }
        const task = this.task(name, label, wanted.has(label));
        const failure = this.tasks.failureOf(task);
        progress.count(steering, failure ? 'failed' : 'pending', failure && `Node ${name}: ${failure}`);
        progress.isSettled &&= failure !== undefined;
        tasks.push(task);
      }
    }
    return tasks;
  }

  /** By a list of its own, since with the last steering rule gone nothing watches nodes. */
  private async findLeftovers(labels: ReadonlySet<string>): Promise<void> {
    // A label that was put on after the list would stay for good.
    await this.tasks.clear();
    this.leftovers.clear();
    try {
      for await (const { items } of listPages(this.installation.client, NODES, { fields: METADATA })) {
        for (const node of items) {
          for (const label of Object.keys(labelsOf(node)))
            if (isLeftover(label, labels)) this.leftovers.add({ node: nameOf(node), label });
        }
      }
    } catch (error) {
      // An installation that may not touch nodes has labelled none.
      if (!hasStatus(error, 403)) throw error;
    }
  }

  private task(node: string, label: string, isWanted: boolean): Task {
    const { client, logger } = this.installation;
    const patch = { metadata: { labels: { [label]: isWanted ? 'true' : null } } };
    return {
      key: `${node} ${label}`,
      group: node,
      inputs: String(isWanted),
      async run() {
        try {
          const stored = await client.patch(NODES, '', node, patch, { type: 'merge' });
          if (hasLabel(stored, label) !== isWanted) throw new Error('a mutating webhook undid the change');
        } catch (error) {
          if (!hasStatus(error, 404)) throw error;
        }
      },
      onFailure: (error) => logger.warn({ node, label, error }, "can't change a node's label"),
    };
  }
}
