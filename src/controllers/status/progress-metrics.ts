import { Gauge, type Registry } from 'prom-client';
import { OBJECT_STATES, type ProgressBoard } from './progress.js';

/** The counts of `status.rules`, which a policy from a file has nowhere else. */
export function registerProgressMetrics(registry: Registry, board: ProgressBoard): void {
  new Gauge({
    name: 'tallygate_managed_objects',
    help: 'Objects that rules generate and nodes that they label, by how they stand.',
    labelNames: ['policy', 'rule', 'state'],
    registers: [registry],
    collect() {
      this.reset();
      for (const [policy, rules] of board.all.flatMap((progress) => [...progress.rules])) {
        for (const { name, counts } of rules.values())
          for (const state of OBJECT_STATES) this.inc({ policy, rule: name, state }, counts[state]);
      }
    },
  });
}
