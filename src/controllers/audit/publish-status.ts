import type { Auditor } from '../../audit/auditor.js';
import type { RuleMatches } from '../../audit/matches.js';
import { reasonsOf, storable, type Coverage, type Result } from '../../audit/results.js';
import { inTurns, type PolicySummary, type Summary } from '../../audit/summary.js';
import { nameOf } from '../../k8s/kube-object.js';
import { formatTime } from '../../k8s/time.js';
import { GATE_POLICIES } from '../../kube/resources.js';
import { listPages } from '../../kube/watch/list-pages.js';
import type { Policy } from '../../policy/policy.js';
import { deepEqual, objectAt, own, type Json, type JsonObject } from '../../util/json.js';
import type { Writes } from './writes.js';

const SAMPLE_SIZE = 5;
const MAX_NOTES = 10;
/** Status shares etcd's limit with the spec. */
const MAX_RULES = 100;

/** In a merge patch, null removes a field. */
const listOrNull = (items: readonly Json[], most: number): Json =>
  items.length > 0 ? items.slice(0, most) : null;

const sampled = ({ rule, resource, field, message }: Result): JsonObject => ({
  rule,
  resource: { ...resource },
  field,
  message,
});

/** A policy's `status.audit`, without the time. */
function auditStatus(policy: Policy, summary: PolicySummary, { gaps, skipped }: Coverage): JsonObject {
  const rules = [...summary.rules.values()];
  const isOwn = (note: { policy: string }): boolean => note.policy === policy.name;
  const sampleOf = (samples: Result[][]): Json => listOrNull([...inTurns(samples)].map(sampled), SAMPLE_SIZE);
  return {
    observedGeneration: policy.generation,
    violations: summary.violations,
    sample: sampleOf(rules.map(({ violationSample }) => violationSample)),
    errors: summary.errors || null,
    errorSample: sampleOf(rules.map(({ errorSample }) => errorSample)),
    incomplete: listOrNull(reasonsOf(gaps.filter(isOwn)).map(storable), MAX_NOTES),
    skipped: listOrNull(
      skipped.filter(isOwn).map(({ rule, reason }) => storable(`${rule}: ${reason}`)),
      MAX_NOTES,
    ),
  };
}

/**
 * It has a generation of its own, since a replica of an earlier release patches the rest of `status.audit` and leaves
 * this as it was.
 */
function matchesStatus({ name, generation }: Policy, all: readonly RuleMatches[]): JsonObject {
  const rules = all.filter(({ policy }) => policy === name);
  const idle = rules.filter(({ warning }) => warning);
  const entries = [...idle, ...rules.filter(({ warning }) => !warning)].map(
    ({ rule, matched, excepted, inNoGroup, warning }) => ({
      name: rule,
      matched,
      excepted,
      inNoGroup,
      warning,
    }),
  );
  return { observedGeneration: generation, idle: idle.length, rules: listOrNull(entries, MAX_RULES) };
}

/** Writes `status.audit`, and nothing else, on each GatePolicy whose stored result differs. `summary` is brief. */
export async function publishStatus(
  writes: Writes,
  policies: readonly Policy[],
  summary: Summary,
  { coverage, matches: all }: Pick<Auditor, 'coverage' | 'matches'>,
  now: number,
): Promise<void> {
  const { client, signal } = writes;
  const installed = new Map(
    policies.filter(({ generation }) => generation > 0).map((one) => [one.name, one]),
  );
  if (installed.size === 0) return;
  const lastRun = formatTime(now);

  await writes.step(`listing ${GATE_POLICIES.plural}`, async () => {
    for await (const { items } of listPages(client, GATE_POLICIES, { onExpired: 'resume', signal })) {
      for (const stored of items) {
        const name = nameOf(stored);
        const policy = installed.get(name);
        const found = summary.policies.get(name);
        if (!policy || !found) continue;
        const audit = auditStatus(policy, found, coverage);
        const before = objectAt(stored, 'status', 'audit');
        const matches = matchesStatus(policy, all);
        const isSame = Object.keys(audit).every((key) => deepEqual(audit[key], own(before, key)));
        if (isSame && deepEqual(matches, own(before, 'matches'))) continue;
        // The counts move with every pod that comes or goes, which is no new result.
        const patch = { status: { audit: isSame ? { matches } : { ...audit, matches, lastRun } } };
        await writes.write('status', `the status of GatePolicy ${name}`, () =>
          client.patch(GATE_POLICIES, '', name, patch, {
            type: 'merge',
            subresource: 'status',
            ...writes.call,
          }),
        );
      }
    }
  });
}
