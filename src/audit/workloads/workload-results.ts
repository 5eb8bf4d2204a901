import { faultOf, resourceKey } from '../../files/baseline/identity.js';
import type { ResourceRef } from '../../k8s/kube-object.js';
import type { Result } from '../results.js';
import { weightierOf, type Objection } from './pod-loss.js';

const DEPTHS: Partial<Record<string, number>> = { ReplicaSet: 1, Job: 1, Pod: 2 };
const depthOf = ({ resource }: Result): number => DEPTHS[resource.kind] ?? 0;

/** What was found in one workload and in the objects that it made. Its size does not depend on how many those are. */
export class WorkloadResults {
  /** By rule. */
  readonly objections = new Map<string, Objection>();
  hasTemplate = false;
  private readonly faults = new Map<string, { result: Result; objects: number }>();

  constructor(readonly resource: ResourceRef) {}

  /** Takes the results of one object. Two of those are two faults, even if they have one rule and field. */
  add(results: readonly Result[]): void {
    const seen = new Map<string, number>();
    for (const result of results) {
      const fault = faultOf(result);
      const count = (seen.get(fault) ?? 0) + 1;
      seen.set(fault, count);
      this.keep(`${count} ${fault}`, result, 1);
    }
  }

  addObjection(objection: Objection): void {
    this.objections.set(objection.rule.id, weightierOf(objection, this.objections.get(objection.rule.id)));
  }

  absorb(made: WorkloadResults): void {
    for (const [key, { result, objects }] of made.faults) this.keep(key, result, objects);
    for (const objection of made.objections.values()) this.addObjection(objection);
    this.hasTemplate ||= made.hasTemplate;
  }

  /** Each fault once, against the workload. */
  get results(): Result[] {
    const { resource } = this;
    return Array.from(this.faults.values(), ({ result, objects }) =>
      resourceKey(result.resource) === resourceKey(resource)
        ? { ...result, objects }
        : { ...result, objects, resource, uid: undefined, foundIn: result.resource },
    );
  }

  /** The result nearest to the workload is kept, since that is where the fix goes. */
  private keep(key: string, result: Result, objects: number): void {
    const kept = this.faults.get(key);
    this.faults.set(key, {
      result: kept && depthOf(kept.result) <= depthOf(result) ? kept.result : result,
      objects: objects + (kept?.objects ?? 0),
    });
  }
}
