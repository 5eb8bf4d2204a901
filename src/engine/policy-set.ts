import type { RecordedRead } from '../expression/reads.js';
import type { Subject } from '../expression/scope.js';
import type { Demand } from '../inventory/cluster-view.js';
import { groupKind, type KindRef } from '../k8s/kinds.js';
import type { Operation } from '../k8s/review.js';
import type { Exception } from '../policy/exception.js';
import { demandsOf, type Duty, type Policy, type Route, type Rule, type Webhook } from '../policy/policy.js';
import { isInWildcard } from '../policy/routes.js';
import { filedByNamespace } from './namespace-filing.js';
import { Lane, type Reached } from './rule-index.js';

const laneKey = (webhook: Webhook, kind: KindRef | '*', subresource: string, operation: Operation): string =>
  `${webhook} ${operation} ${kind === '*' ? kind : groupKind(kind)} ${subresource}`;

interface RuleExceptions {
  readonly all: readonly Exception[];
  readonly in: (namespace: string) => readonly Exception[];
}

const lastOfEachName = <Item extends { name: string }>(items: readonly Item[]): Item[] => [
  ...new Map(items.map((item) => [item.name, item])).values(),
];

function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}

/** The policies and exceptions in force, arranged so that a request meets only its own rules. It never changes. */
export class PolicySet {
  /** By name, which is the order that mutations run in. */
  readonly policies: readonly Policy[];
  readonly rules: readonly Rule[];
  private readonly lanes = new Map<string, Lane>();
  private readonly exceptionsByRule = new Map<Rule, RuleExceptions>();

  constructor(
    policies: readonly Policy[],
    readonly exceptions: readonly Exception[] = [],
  ) {
    this.policies = policies.toSorted((left, right) => (left.name < right.name ? -1 : 1));
    this.rules = this.policies.flatMap(({ rules }) => rules);
    this.fillLanes();
    this.fileExceptions();
  }

  private fillLanes(): void {
    const all = this.rules.flatMap((rule) => rule.routes.map((route) => ({ rule, route })));
    const keyOf = (route: Route, kind = route.kind): string =>
      laneKey(route.webhook, kind, route.subresource, route.operation);
    /** By the key of a lane for `*`, the named kinds' lanes that its rules are in as well. */
    const underWildcard = new Map<string, Lane[]>();
    for (const { route } of all) {
      if (this.lanes.has(keyOf(route))) continue;
      const lane = new Lane();
      this.lanes.set(keyOf(route), lane);
      if (route.kind !== '*' && isInWildcard(route.kind)) append(underWildcard, keyOf(route, '*'), lane);
    }
    for (const reached of all) {
      const key = keyOf(reached.route);
      this.lanes.get(key)?.add(reached);
      for (const lane of underWildcard.get(key) ?? []) lane.add(reached);
    }
  }

  private fileExceptions(): void {
    const byPolicy = new Map<string, Exception[]>();
    for (const exception of this.exceptions) {
      for (const name of new Set(exception.spec.policies.map((policy) => policy.name)))
        append(byPolicy, name, exception);
    }
    for (const rule of this.rules) {
      const named = byPolicy.get(rule.policy)?.filter((exception) => exception.names(rule)) ?? [];
      if (named.length === 0) continue;
      const reaching = filedByNamespace((namespace) => named.filter((one) => one.reaches(namespace)));
      this.exceptionsByRule.set(rule, { all: named, in: reaching });
    }
  }

  /**
   * The rules that a request may concern, in order. With no `namespace`, whatever their namespace filters; with no
   * `subject`, whatever their selectors.
   */
  reachedBy(
    webhook: Webhook,
    kind: KindRef,
    subresource: string,
    operation: Operation,
    namespace: string,
    subject?: Subject,
  ): readonly Reached[] {
    const lane =
      this.lanes.get(laneKey(webhook, kind, subresource, operation)) ??
      (isInWildcard(kind) ? this.lanes.get(laneKey(webhook, '*', subresource, operation)) : undefined);
    return lane?.select(namespace, subject) ?? [];
  }

  /** With another set's policies and exceptions as well, each replacing the one of its name here. */
  overlaidWith({ policies, exceptions }: PolicySet): PolicySet {
    return new PolicySet(
      lastOfEachName([...this.policies, ...policies]),
      lastOfEachName([...this.exceptions, ...exceptions]),
    );
  }

  exceptionsTo(rule: Rule): readonly Exception[] {
    return this.exceptionsByRule.get(rule)?.all ?? [];
  }

  /** What a rule and the exceptions to it read. */
  readsOf(rule: Rule): RecordedRead[] {
    return [rule, ...this.exceptionsTo(rule)].flatMap(({ reads }) => reads);
  }

  /** Those of `exceptionsTo` that may cover something in one namespace. */
  exceptionsIn(namespace: string, rule: Rule): readonly Exception[] {
    return this.exceptionsByRule.get(rule)?.in(namespace) ?? [];
  }

  /** What must be kept of the cluster for these duties, `live` demands included. */
  demands(...duties: readonly Duty[]): Demand[] {
    return [
      ...this.policies.flatMap((policy) => demandsOf(policy, ...duties)),
      ...this.exceptions.flatMap(({ demands }) => demands),
    ];
  }
}
