import type { Diagnostic } from '../../expression/context.js';
import type { KindGroups } from '../../k8s/kinds.js';
import { generationOf } from '../../k8s/kube-object.js';
import { formatTime } from '../../k8s/time.js';
import { describeDiagnostic } from '../../policy/compile.js';
import type { Exception } from '../../policy/exception.js';
import { recordedKinds } from '../../policy/kind-bindings.js';
import type { Policy } from '../../policy/policy.js';
import type { Member } from '../../replica/membership/membership.js';
import { worstReason, type Rollout, type Versioned } from '../../replica/policies/rollout.js';
import { copyOf, isOmitted, OMITTED, packed, type Earlier } from '../../replica/policies/stored-versions.js';
import {
  dig,
  isObject,
  listAt,
  objectAt,
  own,
  textAt,
  type JsonObject,
  type Value,
} from '../../util/json.js';
import { toText, truncate } from '../../util/text.js';

/** Why a condition is false. */
export interface Cause {
  readonly reason: string;
  readonly message: string;
}

/** The earlier generations that status holds. */
type Copies = Partial<Record<Earlier, Value>>;

const MAX_MESSAGE_LENGTH = 4096;
const LONGEST_COLUMN = 256;
/** The steps by which a status can be made smaller. After the last it holds no spec. */
export const MAX_SHRINKAGE = 3;

const namesOf = (members: readonly Member[]): string =>
  members
    .map(({ name }) => name)
    .sort()
    .join(', ');

const behindOn = ({ id, accepted }: Rollout<Versioned>, members: readonly Member[]): Member[] =>
  members.filter(({ report }) => report.generations[id] !== accepted?.generation);

function replicaCause(rollout: Rollout<Versioned>, members: readonly Member[]): Cause | undefined {
  const reasonOn = ({ report }: Member): Cause | undefined => report.obstacles[rollout.id];
  const notReady = worstReason(members.map(reasonOn));
  if (notReady) {
    const affected = members.filter((member) => reasonOn(member)?.message === notReady.message);
    return { reason: notReady.reason, message: `on ${namesOf(affected)}: ${notReady.message}` };
  }
  const behind = behindOn(rollout, members);
  if (behind.length === 0) return undefined;
  const message = `generation ${generationOf(rollout.object)} is not loaded yet on ${namesOf(behind)}`;
  return { reason: 'ReplicaBehind', message };
}

/** Replicas differ if one started after the edit, and could not get the earlier generation from status. */
function whatStays({ id }: Rollout<Versioned>, members: readonly Member[]): string {
  const generation = Math.max(0, ...members.map(({ report }) => report.generations[id] ?? 0));
  if (generation === 0) return 'no generation is in force';
  const lacking = members.filter(({ report }) => report.generations[id] !== generation);
  return `generation ${generation} stays in force${lacking.length > 0 ? `, but not on ${namesOf(lacking)}` : ''}`;
}

/** Why the newest generation is not in force on every replica, if it isn't. */
export function whyNotLoaded(rollout: Rollout<Versioned>, members: readonly Member[]): Cause | undefined {
  if (rollout.latest.value) return replicaCause(rollout, members);
  return {
    reason: 'NotAccepted',
    message: `this generation does not compile; ${whatStays(rollout, members)}`,
  };
}

export function statusCondition(
  rollout: Rollout<Versioned>,
  type: string,
  isTrue: boolean,
  { reason, message }: Cause,
  now: number,
): JsonObject {
  const status = isTrue ? 'True' : 'False';
  const previous = listAt(rollout.object, 'status', 'conditions').find(
    (other) => own(other, 'type') === type && own(other, 'status') === status,
  );
  return {
    type,
    status,
    reason,
    message: truncate(message, MAX_MESSAGE_LENGTH),
    observedGeneration: generationOf(rollout.object),
    lastTransitionTime: textAt(previous, 'lastTransitionTime') ?? formatTime(now),
  };
}

function notesOn(copies: Copies): string[] {
  const omitted = [copies.lastAccepted, copies.lastEnforced].filter((copy) => isOmitted(own(copy, 'spec')));
  return omitted.map(
    (copy) =>
      `the object is too large to hold a copy of generation ${toText(own(copy, 'generation'))}, so a replica that ` +
      "starts after an edit that can't be enforced will not have it; split it into smaller ones",
  );
}

function acceptance({ error }: Rollout<Versioned>, copies: Copies, warnings: readonly string[]): Cause {
  if (error !== undefined) return { reason: 'Invalid', message: [...notesOn(copies), error].join('; ') };
  return warnings.length > 0
    ? { reason: 'CompiledWithWarnings', message: warnings.join('; ') }
    : { reason: 'Compiled', message: 'it compiles' };
}

const lastAccepted = ({ object, accepted }: Rollout<Versioned>): Value =>
  accepted
    ? { generation: accepted.generation, spec: copyOf(accepted.spec as JsonObject) }
    : dig(object, 'status', 'lastAccepted');

/**
 * What every replica judges by, and so one that starts must too; also while it is short of `Enforced`. Its spec is
 * stored only while `lastAccepted` has moved on from it.
 */
function lastEnforced(rollout: Rollout<Versioned>, members: readonly Member[]): Value {
  const { object, accepted } = rollout;
  if (accepted && behindOn(rollout, members).length === 0) return { generation: accepted.generation };
  const stored = dig(object, 'status', 'lastEnforced');
  if (!isObject(stored) || !accepted || stored.generation === accepted.generation) return stored;
  return { spec: objectAt(object, 'status', 'lastAccepted', 'spec'), ...stored };
}

/** Compresses the copies, then gives up the one that no replica needs yet, and then the other. */
function shrunk(copies: Copies, steps: number, { latest }: Rollout<Versioned>): Copies {
  const order: Earlier[] = latest.value ? ['lastAccepted', 'lastEnforced'] : ['lastEnforced', 'lastAccepted'];
  const shrink = (which: Earlier): Value => {
    const copy = copies[which];
    if (steps === 0 || !isObject(copy) || !isObject(copy.spec)) return copy;
    return { ...copy, spec: order.indexOf(which) < steps - 1 ? OMITTED : packed(copy.spec) };
  };
  return { lastAccepted: shrink('lastAccepted'), lastEnforced: shrink('lastEnforced') };
}

/** A name is forgotten once no generation that a replica may need has it. */
function kinds(rollout: Rollout<Versioned>, members: readonly Member[]): KindGroups | undefined {
  const isSettled = rollout.latest.value && behindOn(rollout, members).length === 0;
  const groups = { ...(!isSettled && recordedKinds(rollout.object)), ...rollout.accepted?.bareKinds };
  return Object.keys(groups).length > 0 ? groups : undefined;
}

/** The fields of status that policies and exceptions share. */
function commonStatus(
  rollout: Rollout<Versioned>,
  members: readonly Member[],
  notEnforced: Cause | undefined,
  now: number,
  copies: Copies,
  moreWarnings: readonly Diagnostic[],
  absentKinds: readonly string[] = [],
): JsonObject {
  const { value, diagnostics } = rollout.latest;
  const warnings = [...notesOn(copies), ...[...moreWarnings, ...diagnostics].map(describeDiagnostic)];
  const absent = absentKinds.length > 0 ? `; the cluster does not serve ${absentKinds.join(', ')}` : '';
  const enforced = notEnforced ?? {
    reason: 'Enforced',
    message: `every replica has this generation in force${absent}`,
  };
  return {
    conditions: [
      statusCondition(rollout, 'Accepted', value !== undefined, acceptance(rollout, copies, warnings), now),
      statusCondition(rollout, 'Enforced', !notEnforced, enforced, now),
    ],
    warnings: value && warnings.length,
    kinds: kinds(rollout, members),
    ...copies,
  };
}

export function exceptionStatus(
  rollout: Rollout<Exception>,
  members: readonly Member[],
  now: number,
  shrinkage = 0,
  moreWarnings: readonly Diagnostic[] = [],
): JsonObject {
  const { expiresAt = Infinity, spec } = rollout.latest.value ?? {};
  const expired: Cause | undefined =
    now >= expiresAt ? { reason: 'Expired', message: `it expired at ${spec?.expires ?? ''}` } : undefined;
  const copies = shrunk({ lastAccepted: lastAccepted(rollout) }, shrinkage, rollout);
  // The columns are about the generation in force, which after a broken edit is an earlier one.
  const { accepted } = rollout;
  return {
    ...commonStatus(rollout, members, expired ?? whyNotLoaded(rollout, members), now, copies, moreWarnings),
    policies:
      accepted &&
      truncate([...new Set(accepted.spec.policies.map(({ name }) => name))].join(','), LONGEST_COLUMN),
    expired: accepted && now >= accepted.expiresAt,
  };
}

/** A policy that only mutates and generates denies nothing. */
function actionOf(policy: Policy | undefined): string {
  const action = policy?.spec.action ?? 'Deny';
  const onlyChanges = policy?.rules.every(({ type }) => type === 'mutate' || type === 'generate');
  return action === 'Deny' && onlyChanges ? 'Enforce' : action;
}

export function policyStatus(
  rollout: Rollout<Policy>,
  members: readonly Member[],
  notEnforced: Cause | undefined,
  now: number,
  shrinkage = 0,
  moreWarnings: readonly Diagnostic[] = [],
): JsonObject {
  const { id, object } = rollout;
  const replicas = members
    .map(({ name, report }) => {
      const generation = report.generations[id] ?? 0;
      return { name, generation, synced: generation === generationOf(object) && !report.obstacles[id] };
    })
    .sort((left, right) => (left.name < right.name ? -1 : 1));
  const copies = { lastAccepted: lastAccepted(rollout), lastEnforced: lastEnforced(rollout, members) };
  return {
    ...commonStatus(
      rollout,
      members,
      notEnforced,
      now,
      shrunk(copies, shrinkage, rollout),
      moreWarnings,
      rollout.accepted?.absentKinds,
    ),
    observedGeneration: generationOf(object),
    action: actionOf(rollout.accepted),
    replicas,
    enforcedReplicas: `${replicas.filter(({ synced }) => synced).length}/${replicas.length}`,
  };
}
