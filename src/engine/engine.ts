import { Subject } from '../expression/scope.js';
import type { Inventory } from '../inventory/inventory.js';
import { POD, type KindCatalog, type KindRef } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { subresourceBodyNamed } from '../k8s/subresource-bodies.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Route, Webhook } from '../policy/policy.js';
import type { Clock } from '../util/clock.js';
import type { UnavailableError } from '../util/errors.js';
import type { Pacing } from '../util/pacer.js';
import { Slots } from '../util/slots.js';
import { Evaluation } from './evaluation.js';
import { InventoryView, withDeadline, type LiveReader } from './inventory-view.js';
import type { PolicySet } from './policy-set.js';
import { decideChecks, NO_HOLDS, reserve } from './reservations.js';
import type { Verdict } from './verdict.js';

export interface EngineParts {
  /** Asked once for each request, so that one request sees one generation. */
  readonly policies: () => PolicySet;
  /** Keeps what a set reads until the returned function is called. Absent where indexes are never let go. */
  readonly retain?: (policies: PolicySet) => () => void;
  readonly catalog: () => KindCatalog;
  readonly inventory: Inventory;
  readonly clock: Clock;
  /** Both are absent where there is no API server. */
  readonly reader?: LiveReader;
  readonly ledger?: Ledger;
}

export interface EngineCallOptions {
  /** How long waiting for the API server and the ledger may take in all. */
  readonly timeoutMs?: number;
  /** False for a caller that is not known to be the API server: it is answered as for a dry run. */
  readonly isTrusted?: boolean;
  /** For a caller that may be the API server, yet may take no holds: a rule that needs one can't be decided. */
  readonly whyNoHolds?: UnavailableError;
  /** Whose share of the reads from the API server it uses. */
  readonly tenant?: string;
  readonly pacer?: Pacing;
  /** The request was converted to a version that is not the preferred one, for the rules that pin it. */
  readonly isForPinned?: boolean;
  readonly explain?: boolean;
}

interface Call {
  readonly options: EngineCallOptions;
  readonly policies: PolicySet;
  /** On the monotonic clock. */
  readonly deadline: number;
}

export interface Mutated {
  readonly verdict: Verdict;
  /** The request's own object if nothing changed. */
  readonly object: KubeObject;
}

const DEFAULT_TIMEOUT_MS = 10_000;

/** Evaluating holds the event loop, so a very large object must not get longer than this in all. */
const MAX_EVALUATION_MS = 2000;

/** Tallygate has few seats in the API server, and the ledger and the watches need some. */
export const CONCURRENT_READS = { each: 16, all: 128 };

/** The kind that a request is addressed to: for a subresource, the kind that owns it. */
export function addressedKind(
  { kind, resource, subresource }: AdmissionRequest,
  catalog: KindCatalog,
): Required<KindRef> {
  if (subresource === '') return kind;
  const owner = resource && catalog.findByPlural(resource.group, resource.plural);
  if (owner) return { group: owner.group, kind: owner.kind, version: resource.version || owner.version };
  // A review from a file may not say what resource it is for.
  return subresourceBodyNamed(kind.kind)?.isForPod ? { ...POD, version: 'v1' } : kind;
}

function seesVersion({ kind }: Route, version: string, isForPinned: boolean): boolean {
  const pinned = kind === '*' ? undefined : kind.version;
  return pinned === undefined ? !isForPinned : pinned === version;
}

/** Decides requests: an asynchronous gather of what the inventory lacks, then a pass over the rules, each synchronous. */
export class Engine {
  private readonly reads: Slots;

  constructor(private readonly parts: EngineParts) {
    this.reads = new Slots(CONCURRENT_READS, parts.clock);
  }

  mutate(request: AdmissionRequest, options: EngineCallOptions = {}): Promise<Mutated> {
    return this.during(options, async (call) => {
      const { verdict, object } = await this.evaluate('mutate', request, call);
      return { verdict, object };
    });
  }

  validate(request: AdmissionRequest, options: EngineCallOptions = {}): Promise<Verdict> {
    return this.during(options, async (call) => {
      const { verdict, pendingChecks } = await this.evaluate('validate', request, call);
      if (pendingChecks.length === 0) return verdict;

      const { ledger } = this.parts;
      const isReal = !request.dryRun && options.isTrusted !== false;
      const { whyNoHolds } = options;
      const terms = { deadline: call.deadline, takesHolds: isReal && !whyNoHolds };
      // Holds are taken only once everything else has admitted the request.
      if (ledger && verdict.allowed) {
        options.pacer?.stop();
        verdict.merge(await reserve(ledger, request, pendingChecks, terms));
      } else verdict.merge(decideChecks(pendingChecks, ledger?.peek() ?? NO_HOLDS));
      if (isReal && whyNoHolds && verdict.allowed) {
        for (const { rule, claims, failsClosed } of pendingChecks)
          if (claims.length > 0) verdict.addError(rule, whyNoHolds, failsClosed);
      }
      return verdict;
    });
  }

  /** A call may wait for a read or the ledger, and ends under the policies that it began with. */
  private async during<Result>(
    options: EngineCallOptions,
    work: (call: Call) => Promise<Result>,
  ): Promise<Result> {
    const policies = this.parts.policies();
    const deadline = this.parts.clock.monotonic() + (options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    const release = this.parts.retain?.(policies);
    try {
      return await work({ options, policies, deadline });
    } finally {
      release?.();
    }
  }

  private async evaluate(
    webhook: Webhook,
    request: AdmissionRequest,
    { options, policies, deadline }: Call,
  ): Promise<Evaluation> {
    const { clock, inventory, reader } = this.parts;
    const { object, oldObject, name, namespace, isNamespaceAssumed, subresource, operation } = request;
    const kind = addressedKind(request, this.parts.catalog());
    const meetsEveryRule = options.explain === true || isNamespaceAssumed === true;
    const view = new InventoryView(inventory, reader && this.withinShare(reader, options.tenant ?? ''));
    const { pacer } = options;
    let timeLeft = MAX_EVALUATION_MS;

    while (true) {
      let overdueAt = clock.monotonic() + timeLeft;
      const env = {
        view,
        isOverdue: () => clock.monotonic() > overdueAt,
        willRepeat: () => view.isIncomplete,
      };
      const subject = new Subject(
        { object, oldObject, request: request.raw, name, namespace, isNamespaceAssumed },
        env,
      );
      const attributes = { kind, subresource, operation, now: clock.now() };
      const evaluation = new Evaluation(policies, { kind, operation, subject }, attributes, options.explain);
      const reached = meetsEveryRule
        ? policies.reachedBy(webhook, kind, subresource, operation, '')
        : policies.reachedBy(webhook, kind, subresource, operation, namespace, subject);
      for (const { rule, route } of reached) {
        if (!seesVersion(route, kind.version, options.isForPinned ?? false)) continue;
        const turn = pacer?.checkpoint();
        if (turn) {
          timeLeft = overdueAt - clock.monotonic();
          await turn;
          overdueAt = clock.monotonic() + timeLeft;
        }
        evaluation.run(rule, route);
      }
      if (!view.isIncomplete) return evaluation;
      timeLeft = overdueAt - clock.monotonic();
      pacer?.stop();
      await view.gather(deadline - clock.monotonic());
    }
  }

  private withinShare(reader: LiveReader, tenant: string): LiveReader {
    const { clock } = this.parts;
    return async (query, timeoutMs) => {
      const deadline = clock.monotonic() + timeoutMs;
      const leave = await this.reads.take(tenant, 1, timeoutMs);
      if (!leave) throw new Error('too many requests from this namespace or user are waiting for reads');
      try {
        return await withDeadline(reader, clock)(query, Math.max(1, deadline - clock.monotonic()));
      } finally {
        leave();
      }
    };
  }
}
