import { errorsOf } from '../cluster/installed-policies.js';
import { describeDiagnostic } from '../engine/compile.js';
import { dig, isObject, listAt, objectAt, own, textAt, type Json, type JsonObject } from '../model/json.js';
import { generationOf } from '../model/kube-object.js';
import { truncate } from '../model/text.js';
import type { Member } from './membership.js';
import { worstObstacle, type Rollout, type Versioned } from './rollout.js';

/** Why a condition is false. */
export interface Cause {
  readonly reason: string;
  readonly message: string;
}

type Loaded = Versioned & { readonly spec: unknown };

const MAX_MESSAGE_LENGTH = 4096;

const namesOf = (members: readonly Member[]): string =>
  members
    .map(({ name }) => name)
    .sort()
    .join(', ');

const behindOn = ({ id, accepted }: Rollout<Loaded>, members: readonly Member[]): Member[] =>
  members.filter(({ report }) => report.generations[id] !== accepted?.generation);

function replicaCause(rollout: Rollout<Loaded>, members: readonly Member[]): Cause | undefined {
  const obstacleOn = ({ report }: Member): Cause | undefined => report.obstacles[rollout.id];
  const obstacle = worstObstacle(members.map(obstacleOn));
  if (obstacle) {
    const obstructed = members.filter((member) => obstacleOn(member)?.message === obstacle.message);
    return { reason: obstacle.reason, message: `on ${namesOf(obstructed)}: ${obstacle.message}` };
  }
  const behind = behindOn(rollout, members);
  if (behind.length === 0) return undefined;
  const message = `generation ${generationOf(rollout.object)} is not loaded yet on ${namesOf(behind)}`;
  return { reason: 'ReplicaBehind', message };
}

/** Why the newest generation is not in force on every replica, if it isn't. */
export function whyNotLoaded(rollout: Rollout<Loaded>, members: readonly Member[]): Cause | undefined {
  if (rollout.latest.value) return replicaCause(rollout, members);
  const earlier = rollout.active
    ? `generation ${rollout.active.generation} stays in force`
    : 'no generation is in force';
  return { reason: 'NotAccepted', message: `this generation does not compile; ${earlier}` };
}

function condition(
  rollout: Rollout<Loaded>,
  type: string,
  holds: boolean,
  { reason, message }: Cause,
  now: number,
): JsonObject {
  const status = holds ? 'True' : 'False';
  const previous = listAt(rollout.object, 'status', 'conditions').find(
    (other) => own(other, 'type') === type && own(other, 'status') === status,
  );
  return {
    type,
    status,
    reason,
    message: truncate(message, MAX_MESSAGE_LENGTH),
    observedGeneration: generationOf(rollout.object),
    lastTransitionTime:
      textAt(previous, 'lastTransitionTime') ?? new Date(now).toISOString().replace(/\.\d+/, ''),
  };
}

function acceptance({ latest }: Rollout<Loaded>): Cause {
  if (!latest.value) return { reason: 'Invalid', message: errorsOf(latest) };
  const warnings = latest.diagnostics.map(describeDiagnostic).join('; ');
  return warnings
    ? { reason: 'CompiledWithWarnings', message: warnings }
    : { reason: 'Compiled', message: 'it compiles' };
}

const versionOf = ({ generation, spec }: Loaded): JsonObject => ({ generation, spec: spec as Json });

/** The fields of status that policies and exceptions share. */
export function commonStatus(
  rollout: Rollout<Loaded>,
  notEnforced: Cause | undefined,
  now: number,
): JsonObject {
  const enforced = notEnforced ?? {
    reason: 'Enforced',
    message: 'every replica has this generation in force',
  };
  return {
    conditions: [
      condition(rollout, 'Accepted', rollout.latest.value !== undefined, acceptance(rollout), now),
      condition(rollout, 'Enforced', !notEnforced, enforced, now),
    ],
    ...(rollout.accepted && { lastAccepted: versionOf(rollout.accepted) }),
  };
}

/**
 * What every replica judges by, and so one that starts must too; also while it is short of `Enforced`. Its spec is
 * stored only while `lastAccepted` has moved on from it.
 */
function lastEnforced(rollout: Rollout<Loaded>, members: readonly Member[]): Json | undefined {
  const { object, accepted } = rollout;
  if (accepted && behindOn(rollout, members).length === 0) return { generation: accepted.generation };
  const stored = dig(object, 'status', 'lastEnforced');
  if (!isObject(stored) || stored.generation === accepted?.generation) return stored;
  return { spec: objectAt(object, 'status', 'lastAccepted', 'spec'), ...stored };
}

export function policyStatus(
  rollout: Rollout<Loaded>,
  members: readonly Member[],
  notEnforced: Cause | undefined,
  now: number,
): JsonObject {
  const { id, object } = rollout;
  const replicas = members
    .map(({ name, report }) => {
      const generation = report.generations[id] ?? 0;
      return { name, generation, synced: generation === generationOf(object) && !report.obstacles[id] };
    })
    .sort((left, right) => (left.name < right.name ? -1 : 1));
  return {
    ...commonStatus(rollout, notEnforced, now),
    observedGeneration: generationOf(object),
    action: textAt(rollout.accepted?.spec as Json | undefined, 'action') ?? 'Deny',
    replicas,
    enforcedReplicas: `${replicas.filter(({ synced }) => synced).length}/${replicas.length}`,
    lastEnforced: lastEnforced(rollout, members),
  };
}
