import { Subject } from '../expression/scope.js';
import type { Inventory } from '../inventory/inventory.js';
import { WatchedListers } from '../inventory/watched-listers.js';
import type { Listers } from '../k8s/api-server/plugins/plugin.js';
import { BINDING, POD, sameKind, type KindCatalog, type KindRef } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { subresourceBodyNamed } from '../k8s/subresource-bodies.js';
import type { Route, Webhook } from '../policy/policy.js';
import { asCreateOf, warnsOnScale } from '../policy/requests/scaling.js';
import type { UnavailableError } from '../util/errors.js';
import type { Pacing } from '../util/pacer.js';
import { Slots } from '../util/slots.js';
import { Counters, type CounterParts } from './counting/counters.js';
import { Evaluation } from './evaluation.js';
import { InventoryView } from './inventory-view.js';
import { withinShare, type LiveReader } from './live-reader.js';
import type { PolicySet } from './policy-set.js';
import { Resolver } from './resolver.js';
import { RulePass } from './rule-pass.js';
import type { Verdict } from './verdict.js';

export interface EngineParts extends CounterParts {
  /** Asked once for each request, so that one request sees one generation. */
  readonly policies: () => PolicySet;
  /** Keeps what a set reads until the returned function is called. Absent where indexes are never let go. */
  readonly retain?: (policies: PolicySet) => () => void;
  readonly catalog: () => KindCatalog;
  readonly inventory: Inventory;
  /** Absent where there is no API server. */
  readonly reader?: LiveReader;
  /** Offline, the answers that `authorizer` gives. */
  readonly statedReviews?: readonly KubeObject[];
  /** Default: what the inventory watches. */
  readonly listers?: () => Listers | undefined;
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
  /** Pod templates get nothing from the API server's defaults and plugins. */
  readonly isAsWritten?: boolean;
}

export interface Mutated {
  readonly verdict: Verdict;
  /** The request's own object if nothing changed. */
  readonly object: KubeObject;
}

const DEFAULT_TIMEOUT_MS = 10_000;
/** For a warning, which must never make a request time out. */
const TEMPLATE_TIMEOUT_MS = 2000;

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

/** Undefined if the request's body is the object itself. */
function parentKindOf({ kind: body }: AdmissionRequest, { group, kind }: KindRef): KindRef | undefined {
  if (sameKind(body, BINDING)) return POD;
  return body.kind === kind ? undefined : { group, kind };
}

function seesVersion({ kind }: Route, version: string, isForPinned: boolean): boolean {
  const pinned = kind === '*' ? undefined : kind.version;
  return pinned === undefined ? !isForPinned : pinned === version;
}

/** Decides requests: runs their rules, fetching what those read live, and then has the ledger decide those that count. */
export class Engine {
  private readonly reads: Slots;
  private readonly counters: Counters;

  constructor(private readonly parts: EngineParts) {
    this.reads = new Slots(CONCURRENT_READS, parts.clock);
    this.counters = new Counters(parts);
  }

  async mutate(request: AdmissionRequest, options: EngineCallOptions = {}): Promise<Mutated> {
    const { verdict, object } = await this.decide('mutate', request, options);
    return { verdict, object };
  }

  async validate(request: AdmissionRequest, options: EngineCallOptions = {}): Promise<Verdict> {
    return (await this.decide('validate', request, options)).verdict;
  }

  /**
   * What the pods of a workload that `isScaling` will meet: the verdict on its template, as if it were new. Undefined
   * if there is nothing to say, or the workload can't be read in time. It decides nothing, and holds nothing.
   */
  async judgeTemplate(
    request: AdmissionRequest,
    options: EngineCallOptions = {},
  ): Promise<Verdict | undefined> {
    const { clock, reader, catalog, policies } = this.parts;
    const kind = addressedKind(request, catalog());
    const rules = policies().rulesFor('validate', kind, '', 'CREATE', request.namespace);
    if (!rules.some(warnsOnScale)) return undefined;
    const timeoutMs = Math.min(TEMPLATE_TIMEOUT_MS, (options.timeoutMs ?? DEFAULT_TIMEOUT_MS) / 2);
    const deadline = clock.monotonic() + timeoutMs;
    // A caller that may not be the API server could name any workload, and be told what is in it.
    const isApiServer = options.isTrusted !== false && !options.whyNoHolds;
    const read = reader && isApiServer && withinShare(reader, this.reads, options.tenant ?? '', clock);
    const { namespace, name } = request;
    const [workload] =
      request.subresource === ''
        ? [request.object]
        : read
          ? await read({ kind, namespace, name }, timeoutMs).catch(() => [])
          : [];
    if (!workload) return undefined;
    const asked = { ...options, timeoutMs: deadline - clock.monotonic() };
    const { verdict } = await this.decide('validate', asCreateOf(workload, kind, request), asked, true);
    return verdict.violations.length > 0 ? verdict : undefined;
  }

  /** A call may wait for a read or the ledger, and ends under the policies that it began with. */
  private async decide(
    webhook: Webhook,
    request: AdmissionRequest,
    options: EngineCallOptions,
    isScaled = false,
  ): Promise<Evaluation> {
    const { clock, inventory, reader } = this.parts;
    const policies = this.parts.policies();
    const deadline = clock.monotonic() + (options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    const release = this.parts.retain?.(policies);
    try {
      const read = reader && withinShare(reader, this.reads, options.tenant ?? '', clock);
      const resolver = new Resolver(read);
      const view = new InventoryView(inventory, resolver, this.parts.statedReviews);
      const listers = this.parts.listers ? this.parts.listers() : new WatchedListers(view);
      const pass = new RulePass(
        view,
        options.isAsWritten ? undefined : listers,
        resolver,
        clock,
        options.pacer,
      );
      const { object, oldObject, name, namespace, isNamespaceAssumed, subresource, operation } = request;
      const catalog = this.parts.catalog();
      const kind = addressedKind(request, catalog);
      const parentKind = parentKindOf(request, kind);
      const subject = new Subject(
        { object, oldObject, request: request.raw, name, namespace, isNamespaceAssumed, parentKind },
        pass,
      );
      const evaluation = new Evaluation(
        policies,
        {
          kind,
          operation,
          subject,
          isStored: isScaled,
          resource: parentKind && (catalog.find(kind) ?? catalog.find(parentKind)),
        },
        subresource,
        pass.now,
        options.explain,
      );
      const rules =
        options.explain === true || isNamespaceAssumed === true
          ? policies.rulesFor(webhook, kind, subresource, operation, '')
          : policies.rulesFor(webhook, kind, subresource, operation, namespace, subject);
      const forVersion = rules.filter(
        (matched) =>
          seesVersion(matched.route, kind.version, options.isForPinned ?? false) &&
          (!isScaled || warnsOnScale(matched)),
      );
      await pass.run(evaluation, forVersion, deadline);
      if (evaluation.charges.length + evaluation.reservations.length > 0)
        await this.counters.decide(evaluation, { ...options, request, deadline, read });
      if (options.explain) evaluation.explainExceptions();
      return evaluation;
    } finally {
      release?.();
    }
  }
}
