import { z } from 'zod';
import type { KubeObject } from '../../k8s/kube-object.js';
import { fingerprint, textAt } from '../../util/json.js';
import { truncate } from '../../util/text.js';
import type { Rollout, Versioned } from '../policies/rollout.js';

export const ROLES = ['webhook', 'audit', 'all'] as const;
export type Role = (typeof ROLES)[number];
/** Each has an election of its own. A replica of role `all` stands in both. */
export type ElectedRole = Exclude<Role, 'all'>;

export const REPLICA_LABEL = 'tallygate.dev/replica';
export const REPORT_ANNOTATION = 'tallygate.dev/report';

// Later releases may add fields and reasons, and run beside this one during an upgrade.
const reportSchema = z.object({
  role: z.enum(ROLES),
  /** False while it starts: it decides nothing yet, so nothing waits for it. */
  serving: z.boolean(),
  /** Its watch of the policies can't be trusted, so it is elected only if no other will do. */
  stale: z.boolean().optional(),
  /** The newest format of the ledger that it reads. The first release doesn't say. */
  ledgerFormat: z.number().optional(),
  /** By a rollout's `id`, as is the next. */
  generations: z.record(z.string(), z.number()),
  /** Why it is not ready. Earlier releases read the field by this name. */
  obstacles: z.record(z.string(), z.object({ reason: z.string(), message: z.string() })),
  /** Of the entries that those two have no room for, by the first characters of their ids. */
  digests: z.record(z.string(), z.string()).optional(),
});

/** What a replica says of itself in its Lease. */
export type Report = z.infer<typeof reportSchema>;

/** What a replica has in force, and what is in its way. */
export type RolloutProgress = Pick<Report, 'generations' | 'obstacles' | 'digests'>;

// A Lease holds 256 KiB of annotations, and is written every few seconds. Reasons have room of their own, so
// that policies which are held up never crowd out those which are not.
const BYTES_FOR_GENERATIONS = 96 * 1024;
const BYTES_FOR_REASONS = 32 * 1024;
const MAX_MESSAGE_LENGTH = 1024;

/** An id starts with hexadecimal digits, so there are at most 256 digests. */
const bucketOf = (id: string): string => id.slice(0, 2);

const idsIn = ({ generations, obstacles }: RolloutProgress): string[] =>
  Object.keys({ ...generations, ...obstacles });

function only(
  { generations, obstacles }: RolloutProgress,
  isWanted: (id: string) => boolean,
): RolloutProgress {
  const pick = <Entry>(entries: Record<string, Entry>): Record<string, Entry> =>
    Object.fromEntries(Object.entries(entries).filter(([id]) => isWanted(id)));
  return { generations: pick(generations), obstacles: pick(obstacles) };
}

function digestsOf(progress: RolloutProgress): Record<string, string> {
  const texts = new Map<string, string>();
  for (const id of idsIn(progress).sort()) {
    const text = JSON.stringify([id, progress.generations[id], progress.obstacles[id]]);
    texts.set(bucketOf(id), (texts.get(bucketOf(id)) ?? '') + text);
  }
  return Object.fromEntries([...texts].map(([bucket, text]) => [bucket, fingerprint(text, 16)]));
}

export function progressOf(rollouts: readonly Rollout<Versioned>[]): RolloutProgress {
  const { generations, obstacles }: RolloutProgress = { generations: {}, obstacles: {} };
  for (const { id, isFromFile, active, notReady } of rollouts) {
    if (isFromFile) continue;
    if (active) generations[id] = active.generation;
    if (notReady)
      obstacles[id] = { reason: notReady.reason, message: truncate(notReady.message, MAX_MESSAGE_LENGTH) };
  }
  return { generations, obstacles };
}

/**
 * Spells out as much as there is room for, and gives digests of the rest. A generation never goes without its
 * reason, so a reader that knows no digests takes the replica to be behind on the rest, which is safe.
 */
export function abridged(progress: RolloutProgress): RolloutProgress {
  const { generations, obstacles } = progress;
  const room = { generations: BYTES_FOR_GENERATIONS, obstacles: BYTES_FOR_REASONS };
  // Replicas agree on which kinds are unknown, and a digest is enough to tell that.
  const isShared = (id: string): number => Number(obstacles[id]?.reason === 'UnknownKind');
  const rest = new Set<string>();
  for (const id of idsIn(progress).sort((left, right) => isShared(left) - isShared(right))) {
    const notReady = obstacles[id];
    const part = notReady ? 'obstacles' : 'generations';
    room[part] -= `"${id}":${generations[id] ?? ''},`.length;
    if (notReady && room[part] >= 0) room[part] -= Buffer.byteLength(JSON.stringify({ [id]: notReady }));
    if (room[part] < 0) rest.add(id);
  }
  if (rest.size === 0) return progress;
  return {
    ...only(progress, (id) => !rest.has(id)),
    digests: digestsOf(only(progress, (id) => rest.has(id))),
  };
}

/** Fills in a report from the reader's own progress, wherever the digests show that the two are the same. */
export function completed(report: Report, own: RolloutProgress): Report {
  const { generations, obstacles, digests } = report;
  if (!digests) return report;
  const rest = only(own, (id) => generations[id] === undefined && !obstacles[id]);
  const ownDigests = digestsOf(rest);
  const same = only(rest, (id) => digests[bucketOf(id)] === ownDigests[bucketOf(id)]);
  return {
    ...report,
    generations: { ...same.generations, ...generations },
    obstacles: { ...same.obstacles, ...obstacles },
  };
}

/** A report that claims no generation. */
export const withoutProgress = ({ role, serving, stale, ledgerFormat }: Report): Report => ({
  role,
  serving,
  stale,
  ledgerFormat,
  generations: {},
  obstacles: {},
});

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
