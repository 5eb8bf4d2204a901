import { z } from 'zod';
import { textAt } from '../model/json.js';
import type { KubeObject } from '../model/kube-object.js';
import type { Rollout, Versioned } from './rollout.js';

export const ROLES = ['webhook', 'audit', 'all'] as const;
export type Role = (typeof ROLES)[number];

export const REPLICA_LABEL = 'tallygate.dev/replica';
export const REPORT_ANNOTATION = 'tallygate.dev/report';

// Later releases may add fields and reasons, and run beside this one during an upgrade.
const reportSchema = z.object({
  role: z.enum(ROLES),
  /** False while it starts: it decides nothing yet, so nothing waits for it. */
  serving: z.boolean(),
  /** Its watch of the policies can't be trusted, so it is elected only if no other will do. */
  stale: z.boolean().optional(),
  /** Both by a rollout's `id`. */
  generations: z.record(z.string(), z.number()),
  obstacles: z.record(z.string(), z.object({ reason: z.string(), message: z.string() })),
});

/** What a replica says of itself in its Lease. */
export type Report = z.infer<typeof reportSchema>;

/** An annotation holds 256 KiB. Past this many, obstacles go without their text. */
const MAX_MESSAGES = 200;

export function progressOf(
  rollouts: readonly Rollout<Versioned>[],
): Pick<Report, 'generations' | 'obstacles'> {
  const resources = rollouts.filter(({ isFromFile }) => !isFromFile);
  const obstacles = resources.flatMap(({ id, obstacle }) => (obstacle ? [[id, obstacle] as const] : []));
  return {
    generations: Object.fromEntries(
      resources.flatMap(({ id, active }) => (active ? [[id, active.generation]] : [])),
    ),
    obstacles: Object.fromEntries(
      obstacles.map(([id, obstacle], at) => [
        id,
        at < MAX_MESSAGES ? obstacle : { ...obstacle, message: 'see its /configz' },
      ]),
    ),
  };
}

/** A replica whose report can't be read may be deciding anything, so it counts as behind. */
const UNREADABLE: Report = { role: 'webhook', serving: true, generations: {}, obstacles: {} };

export const reportTextOf = (lease: KubeObject | undefined): string | undefined =>
  textAt(lease, 'metadata', 'annotations', REPORT_ANNOTATION);

export function parseReport(text = ''): Report {
  try {
    return reportSchema.parse(JSON.parse(text));
  } catch {
    return UNREADABLE;
  }
}
