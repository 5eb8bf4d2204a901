import type { RecordedRead } from '../expression/reads.js';
import type { Subject } from '../expression/scope.js';
import type { WatchRequirement } from '../inventory/cluster-view.js';
import { asUsualPlural, groupKind, type KindRef } from '../k8s/kinds.js';
import type { Operation } from '../k8s/review.js';
import type { Exception } from '../policy/exception.js';
import {
  requirementsOf,
  type Phase,
  type Policy,
  type Route,
  type Rule,
  type Webhook,
} from '../policy/policy.js';
import { isInWildcard } from '../policy/requests/routes.js';
import { occasionalRequirements } from '../policy/rule-requirements.js';
import { cachedByNamespace } from './namespace-cache.js';
import { RuleIndex, type MatchedRule } from './rule-index.js';

const indexKey = (webhook: Webhook, kind: KindRef | '*', subresource: string, operation: Operation): string =>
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
  private readonly ruleIndexes = new Map<string, RuleIndex>();
  private readonly exceptionsByRule = new Map<string, RuleExceptions>();
  /** Whether a rule names a custom kind by a plural that no CRD explains, as may be so offline. */
  private readonly namesPlurals: boolean;

  constructor(
    policies: readonly Policy[],
    readonly exceptions: readonly Exception[] = [],
  ) {
    this.policies = policies.toSorted((left, right) => (left.name < right.name ? -1 : 1));
    this.rules = this.policies.flatMap(({ rules }) => rules);
    this.namesPlurals = this.rules.some(
      ({ kinds }) => kinds !== '*' && kinds.some(({ kind }) => /^[a-z]/.test(kind)),
    );
    this.fillRuleIndexes();
    this.fileExceptions();
  }

  private fillRuleIndexes(): void {
    const all = this.rules.flatMap((rule) => rule.routes.map((route) => ({ rule, route })));
    const keyOf = (route: Route, kind = route.kind): string =>
      indexKey(route.webhook, kind, route.subresource, route.operation);
    /** By the key of the index for `*` or for a plural, the named kinds' indexes that its rules are in as well. */
    const underWildcard = new Map<string, RuleIndex[]>();
    for (const { route } of all) {
      if (this.ruleIndexes.has(keyOf(route))) continue;
      const ruleIndex = new RuleIndex();
      this.ruleIndexes.set(keyOf(route), ruleIndex);
      if (route.kind === '*') continue;
      if (isInWildcard(route.kind)) append(underWildcard, keyOf(route, '*'), ruleIndex);
      append(underWildcard, keyOf(route, asUsualPlural(route.kind)), ruleIndex);
    }
    for (const matched of all) {
      const key = keyOf(matched.route);
      this.ruleIndexes.get(key)?.add(matched);
      for (const ruleIndex of underWildcard.get(key) ?? []) ruleIndex.add(matched);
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
      const reaching = cachedByNamespace((namespace) => named.filter((one) => one.reaches(namespace)));
      this.exceptionsByRule.set(rule.id, { all: named, in: reaching });
    }
  }

  /**
   * The rules that a request may concern, in order. With no `namespace`, whatever their namespace filters; with no
   * `subject`, whatever their selectors.
   */
  rulesFor(
    webhook: Webhook,
    kind: KindRef,
    subresource: string,
    operation: Operation,
    namespace: string,
    subject?: Subject,
  ): readonly MatchedRule[] {
    const ruleIndex =
      this.ruleIndexes.get(indexKey(webhook, kind, subresource, operation)) ??
      (this.namesPlurals
        ? this.ruleIndexes.get(indexKey(webhook, asUsualPlural(kind), subresource, operation))
        : undefined) ??
      (isInWildcard(kind) ? this.ruleIndexes.get(indexKey(webhook, '*', subresource, operation)) : undefined);
    return ruleIndex?.select(namespace, subject) ?? [];
  }

  /** With another set's policies and exceptions as well, each replacing the one of its name here. */
  overlaidWith({ policies, exceptions }: PolicySet): PolicySet {
    return new PolicySet(
      lastOfEachName([...this.policies, ...policies]),
      lastOfEachName([...this.exceptions, ...exceptions]),
    );
  }

  exceptionsTo(rule: Rule): readonly Exception[] {
    return this.exceptionsByRule.get(rule.id)?.all ?? [];
  }

  /** What a rule and the exceptions to it read. */
  readsOf(rule: Rule): RecordedRead[] {
    return [rule, ...this.exceptionsTo(rule)].flatMap(({ reads }) => reads);
  }

  /** Those of `exceptionsTo` that may cover something in one namespace. */
  exceptionsIn(namespace: string, rule: Rule): readonly Exception[] {
    return this.exceptionsByRule.get(rule.id)?.in(namespace) ?? [];
  }

  /** What must be kept for these phases where there may be no API server to ask, `live` requirements included. */
  requirements(...phases: readonly Phase[]): WatchRequirement[] {
    return [
      ...this.policies.flatMap((policy) => requirementsOf(policy, ...phases)),
      ...this.rules.flatMap((rule) =>
        phases.includes('admission') ? occasionalRequirements(rule.routes, this.readsOf(rule)) : [],
      ),
      ...this.exceptions.flatMap(({ requirements, workloads }) => [...requirements, ...workloads]),
    ];
  }
}
