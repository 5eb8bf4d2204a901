import { groupKind, NAMESPACE } from '../k8s/kinds.js';
import { nameOf, uidOf, versionOf } from '../k8s/kube-object.js';
import { NO_VERSION } from '../k8s/resource-version.js';
import type { AdmissionRequest } from '../k8s/review.js';
import type { Write } from '../ledger/hold.js';
import type { Ledger } from '../ledger/ledger.js';
import {
  CONSISTENCIES,
  NOTHING_HELD,
  type ReserveRequest,
  type Consistency,
  type HeldOn,
} from '../ledger/reserve-request.js';
import type { PendingCheck } from './evaluation.js';
import { Verdict } from './verdict.js';

type Held = Readonly<Record<Consistency, HeldOn>>;

export const NO_HOLDS: Held = { Exact: NOTHING_HELD, Local: NOTHING_HELD };

export function decideChecks(pendingChecks: readonly PendingCheck[], held: Held): Verdict {
  const verdict = new Verdict();
  for (const { rule, decide, failsClosed, explanation } of pendingChecks) {
    try {
      const findings = decide?.(held[rule.consistency]) ?? [];
      verdict.addFindings(rule, findings);
      if (explanation && findings.length > 0) explanation.outcome = 'violated';
    } catch (error) {
      verdict.addError(rule, error, failsClosed);
    }
  }
  return verdict;
}

function writeOf(request: AdmissionRequest, pendingChecks: readonly PendingCheck[]): Write {
  const [{ sight }] = pendingChecks as [PendingCheck];
  const readsNamespace = pendingChecks.some(
    ({ capability, claims }) => claims.length > 0 && capability.readsNamespace,
  );
  return {
    kind: groupKind(sight.kind),
    namespace: request.namespace,
    name: nameOf(sight.subject.object),
    uid: uidOf(sight.subject.object),
    after: versionOf(request.oldObject),
    namespaceVersion:
      readsNamespace && request.namespace ? versionOf(sight.subject.namespaceObject) : NO_VERSION,
  };
}

function kindsRead({ capability: { kinds, readsNamespace }, decide }: PendingCheck): string[] {
  return decide ? [...kinds.map(groupKind), ...(readsNamespace ? [NAMESPACE.kind] : [])] : [];
}

function byConsistency<Item>(
  pendingChecks: readonly PendingCheck[],
  pick: (pendingCheck: PendingCheck) => readonly Item[],
): Record<Consistency, Item[]> {
  const items: Record<Consistency, Item[]> = { Exact: [], Local: [] };
  for (const pendingCheck of pendingChecks)
    for (const item of pick(pendingCheck)) items[pendingCheck.rule.consistency].push(item);
  return items;
}

/** Decides the rules that count against index plus holds, and if they admit the write, takes its holds. */
export async function reserve(
  ledger: Ledger,
  request: AdmissionRequest,
  all: readonly PendingCheck[],
  { deadline, takesHolds }: { deadline: number; takesHolds: boolean },
): Promise<Verdict> {
  const failures = new Verdict();
  let pendingChecks = all;
  // If the shared ledger fails and the Exact rules are to be ignored then, the Local ones are still decided.
  for (const consistency of CONSISTENCIES) {
    if (pendingChecks.length === 0 || !failures.allowed) break;
    const bidding = pendingChecks;
    let verdict = new Verdict();
    try {
      const bid: ReserveRequest = {
        write: writeOf(request, bidding),
        claims: byConsistency(bidding, ({ claims }) => (takesHolds ? claims : [])),
        reads: byConsistency(bidding, kindsRead),
        deadline,
        decide: (held) => (verdict = decideChecks(bidding, held)).allowed,
      };
      await ledger.submit(bid);
      verdict.merge(failures);
      return verdict;
    } catch (error) {
      const failed = bidding.filter(({ rule }) => rule.consistency === consistency);
      for (const { rule, failsClosed } of failed) failures.addError(rule, error, failsClosed);
      pendingChecks = bidding.filter((pendingCheck) => !failed.includes(pendingCheck));
    }
  }
  return failures;
}
