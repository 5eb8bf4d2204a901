import { GenerateRules, type Maker } from '../engine/generate-rules.js';
import { InventoryView } from '../engine/inventory-view.js';
import type { LiveReader } from '../engine/live-reader.js';
import type { PolicySet } from '../engine/policy-set.js';
import { StaticEngine, type StaticOptions } from '../engine/static-engine.js';
import { StoredObjects } from '../engine/stored-objects.js';
import { Verdict } from '../engine/verdict.js';
import type { LiveQuery } from '../inventory/cluster-view.js';
import { groupKind, kindOf, POD, sameKind, type KindCatalog } from '../k8s/kinds.js';
import { keyOf, nameOf, namespaceOf, uidOf, type KubeObject } from '../k8s/kube-object.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { asCreated } from '../k8s/workloads.js';
import { systemClock, type Clock } from '../util/clock.js';
import { admit, type Outcome } from './admission.js';

export interface SimulationOptions extends StaticOptions {
  /** Milliseconds since 1970. Default: the present. */
  readonly now?: number;
}

export interface GeneratedObject {
  /** `policy/rule`. */
  readonly rule: string;
  readonly object: KubeObject;
}

const identityOf = (object: KubeObject): string => `${groupKind(kindOf(object))} ${keyOf(object)}`;

const answers = ({ kind, namespace, name }: LiveQuery, object: KubeObject): boolean =>
  sameKind(kind, kindOf(object)) &&
  (namespace === '' || namespace === namespaceOf(object)) &&
  (name === undefined || name === nameOf(object));

/** A cluster in memory, in which requests can be played one after another. */
export class SimulatedCluster {
  private constructor(
    readonly staticEngine: StaticEngine,
    private readonly clock: Clock,
    /** With a real cluster behind it: what was stored here, or with `undefined` removed, and so hides the real one. */
    private readonly changes?: Map<string, KubeObject | undefined>,
  ) {}

  static start(policies: PolicySet, catalog: KindCatalog, options: SimulationOptions = {}): SimulatedCluster {
    const { now, reader } = options;
    const clock = now === undefined ? systemClock : { ...systemClock, now: () => now };
    if (!reader) return new SimulatedCluster(StaticEngine.empty(policies, catalog, clock, options), clock);

    const changes = new Map<string, KubeObject | undefined>();
    const overlaid: LiveReader = async (query, timeoutMs) => [
      ...(await reader(query, timeoutMs)).filter((object) => !changes.has(identityOf(object))),
      ...[...changes.values()].flatMap((object) => (object && answers(query, object) ? [object] : [])),
    ];
    return new SimulatedCluster(
      StaticEngine.empty(policies, catalog, clock, { ...options, reader: overlaid }),
      clock,
      changes,
    );
  }

  store(given: KubeObject, hasDefaults = false): void {
    const object = this.staticEngine.store(given, hasDefaults);
    this.changes?.set(identityOf(object), object);
  }

  /** Judges a request and, if it is admitted, carries it out. */
  async play(request: AdmissionRequest, explain = false): Promise<Outcome> {
    const outcome = await admit(this.staticEngine, request, explain, true);
    const { operation, kind, dryRun, subresource } = request;
    if (!outcome.allowed || dryRun || subresource !== '') return outcome;
    if (operation === 'DELETE') {
      this.staticEngine.remove(outcome.object);
      this.changes?.set(identityOf(outcome.object), undefined);
    } else {
      const { validated } = outcome;
      const isPrepared = this.staticEngine.serverDefaults && !request.isAsSent && !uidOf(validated);
      this.store(
        operation === 'CREATE' && sameKind(kind, POD) && !isPrepared ? asCreated(validated) : validated,
        isPrepared,
      );
    }
    return outcome;
  }

  /** What `generate` rules would keep beside a stored object. The cluster must have been started with the `control` phase. */
  generatedFor(object: KubeObject): { generated: GeneratedObject[]; errors: Verdict['errors'] } {
    const { policies, inventory } = this.staticEngine;
    const stored = new StoredObjects(policies, { view: new InventoryView(inventory) }, this.clock.now());
    const rules = new GenerateRules(policies);
    // No GateRecord exists offline, and the objects are the author's own, so their marks are believed.
    const makerOf = (other: KubeObject): Maker | undefined => rules.markedMakerOf(other);
    const failures = new Verdict();
    const generated = rules.triggeredBy(object, makerOf(object)).flatMap((rule) => {
      try {
        const hides = (other: KubeObject): boolean => rules.isOwnWork(rule, object, makerOf(other));
        const made = stored.companionOf(object, rule, hides);
        return made && made !== 'excepted' ? [{ rule: rule.id, object: made }] : [];
      } catch (error) {
        failures.addError(rule, error, false);
        return [];
      }
    });
    return { generated, errors: failures.errors };
  }
}
