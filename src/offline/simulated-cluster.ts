import { follows, GenerateRules, type Maker } from '../engine/generate-rules.js';
import { InventoryView } from '../engine/inventory-view.js';
import type { LiveReader } from '../engine/live-reader.js';
import { PolicySet } from '../engine/policy-set.js';
import { StaticEngine, type StaticOptions } from '../engine/static-engine.js';
import { StoredObjects } from '../engine/stored-objects.js';
import { Verdict, type Explanation } from '../engine/verdict.js';
import type { LiveQuery } from '../inventory/cluster-view.js';
import { groupKind, kindOf, POD, sameKind, type KindCatalog } from '../k8s/kinds.js';
import { keyOf, nameOf, namespaceOf, uidOf, type KubeObject } from '../k8s/kube-object.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { asCreated } from '../k8s/workloads.js';
import { systemClock, type Clock } from '../util/clock.js';
import { messageOf } from '../util/errors.js';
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
  private withoutPolicies?: StaticEngine;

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
    return this.carryOut(request, await admit(this.staticEngine, request, explain, true));
  }

  /** Carries out a request that the webhook is never sent. What it stores still counts. */
  async playUnjudged(request: AdmissionRequest): Promise<Outcome> {
    const { catalog, serverDefaults } = this.staticEngine;
    this.withoutPolicies ??= StaticEngine.empty(new PolicySet([]), catalog, this.clock, { serverDefaults });
    return this.carryOut(request, await admit(this.withoutPolicies, request));
  }

  private carryOut(request: AdmissionRequest, outcome: Outcome): Outcome {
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
  generatedFor(object: KubeObject): {
    generated: GeneratedObject[];
    errors: Verdict['errors'];
    explanations: Explanation[];
  } {
    const { policies, inventory } = this.staticEngine;
    const stored = new StoredObjects(policies, { view: new InventoryView(inventory) }, this.clock.now());
    const rules = new GenerateRules(policies);
    // No GateRecord exists offline, and the objects are the author's own, so their marks are believed.
    const makerOf = (other: KubeObject): Maker | undefined => rules.markedMakerOf(other);
    const explanations: Explanation[] = [];
    const verdict = new Verdict(explanations);
    const generated = rules.running.flatMap((rule) => {
      const explanation: Explanation = { policy: rule.policy, rule: rule.name, outcome: 'passed', notes: [] };
      const nothing = (outcome: Explanation['outcome'], why: string): [] => {
        verdict.addExplanation(explanation, outcome, why);
        return [];
      };
      const kind = kindOf(object);
      if (!follows(rule, kind))
        return nothing(
          'not matched',
          `it is for ${rule.generate.follows.map(groupKind).join(', ')}, not ${groupKind(kind)}`,
        );
      if (rules.wouldLoop(rule, makerOf(object)))
        return nothing(
          'skipped',
          'the object is generated, and this rule would lead back to what it was made for',
        );
      try {
        const hides = (other: KubeObject): boolean => rules.isOwnWork(rule, object, makerOf(other));
        const made = stored.companionOf(object, rule, hides, explanation);
        if (!made || made === 'excepted') return nothing(explanation.outcome, '');
        verdict.addExplanation(explanation, 'passed', `it generates ${identityOf(made)}`);
        return [{ rule: rule.id, object: made }];
      } catch (error) {
        verdict.addError(rule, error, false);
        return nothing('error', messageOf(error));
      }
    });
    return { generated, errors: verdict.errors, explanations };
  }
}
