import { forIndex } from '../../../expression/detached-scope.js';
import { fieldsOf, readsAny, type RecordedRead } from '../../../expression/reads.js';
import type { Scope } from '../../../expression/scope.js';
import { compileMessage } from '../../../expression/template.js';
import { Totals, type Share } from '../../../inventory/indexes/totals.js';
import { IDENTITY_FIELDS } from '../../../inventory/store.js';
import { covers, projectionOf, unionOf } from '../../../k8s/field-set.js';
import { groupKind, POD, sameKind, type KindRef } from '../../../k8s/kinds.js';
import { nodeNameOf, versionOf, type KubeObject } from '../../../k8s/kube-object.js';
import { asCreated } from '../../../k8s/workloads.js';
import {
  amountIn,
  NOTHING_HELD,
  usageOf,
  type GroupQuery,
  type MaximumResult,
} from '../../../ledger/checks.js';
import type {
  Finding,
  RequestAttributes,
  ReserveCapability,
  RuleCheck,
  WriteEffect,
} from '../../capabilities.js';
import { defineRuleType, type RuleSetting } from '../../rule-type.js';
import { compileCounting, countedKindNames, nameOfObject, nodesFor } from '../counting.js';
import { groupLabel } from '../groups.js';
import { compileAdds } from './adds.js';
import { compileBindingGuard } from './binding-guard.js';
import type { CompiledLimit } from './compiled.js';
import { whyNotLimited } from './explain.js';
import { formerDenial, formerWarning } from './former-message.js';
import { compileMaximum, compileWarnAt } from './maximum.js';
import { describeDenial, describeUsage, describeWarning, followedBy, type GroupFacts } from './message.js';
import { NodeRoot, withBindings } from './nodes.js';
import { compileRollouts } from './rollouts.js';
import { limitSchema, type LimitSpec } from './schema.js';
import { compileShares } from './shares.js';
import { compileSteering } from './steering.js';
import { compileUsageIn, LimitTotals } from './usage.js';

function compileLimit(spec: LimitSpec, setting: RuleSetting): CompiledLimit {
  const counting = compileCounting(spec, setting, setting.filters);
  const maximum = compileMaximum(spec, setting.context);
  let isOnNodes = false;
  const groupOf = (scope: Scope): string | undefined =>
    isOnNodes && !nodeNameOf(scope.subject.object) ? undefined : counting.groupOf(scope);
  const shares = compileShares(spec, counting, groupOf);
  isOnNodes = readsAny([...counting.reads, ...maximum.reads], 'node');
  if (isOnNodes) counting.context.record({ root: 'node', steps: ['metadata', 'name'] });

  const { podStates, sum, terminating } = spec;
  // An option at its default is left out, so that the counter is the same in every release.
  const definition = {
    limit: true,
    podStates,
    sum,
    terminating: terminating === 'Count' ? undefined : terminating,
    isOnNodes: isOnNodes || undefined,
  };
  const alsoKeep = fieldsOf(maximum.reads, 'object');
  const project = projectionOf(unionOf(IDENTITY_FIELDS, alsoKeep));
  const asSample = (object: KubeObject): KubeObject => project(object) as KubeObject;
  // A deleted sample keeps only what this maximum reads, which would not do for another's.
  const variant = covers(IDENTITY_FIELDS, alsoKeep)
    ? undefined
    : maximum.reads.filter(({ root }) => root === 'object').map(({ steps }) => steps.map(String));
  const counted = counting.index(
    definition,
    (kind, meter) => new Totals({ shareOf: forIndex((scope) => shares.of(scope, kind)), asSample }, meter),
    { alsoKeep, variant },
  );
  return { counting: { ...counting, groupOf }, shares, maximum, definition, counted };
}

export const limit = defineRuleType({
  schema: limitSchema,
  kindNames: countedKindNames,
  compile(spec, outer) {
    const node = new NodeRoot();
    const reads: RecordedRead[] = [];
    const setting = { ...outer, context: outer.context.withNode(node.get).recordingInto(reads) };
    const compiled = compileLimit(spec, setting);
    const { counting, shares, maximum, counted } = compiled;
    const { kinds } = counting;
    const isOnNodes = readsAny(counting.reads, 'node');
    const readsNodes = nodesFor(counting.reads) !== undefined;
    const isBreaker = spec.podStates !== undefined || spec.of !== undefined;

    const warnAt = compileWarnAt(spec, setting.context);
    const restate = compileAdds(spec, setting.context);
    const messageContext = setting.context.movedTo(setting.rule.place).at('message');
    const message =
      setting.message &&
      compileMessage(setting.message, messageContext, ['group', 'current', 'total', 'max']);
    node.require(reads, counting, setting);
    const totals = new LimitTotals(counted, maximum);
    const usageIn = compileUsageIn(spec, compiled, totals);
    const steering = compileSteering(spec, setting, compiled, totals);
    const guard = isOnNodes ? compileBindingGuard(compiled) : undefined;
    const rolloutCheck = compileRollouts(spec, setting, compiled);

    const authored = (scope: Scope, { group, usage, max }: GroupFacts, print = max.format) =>
      message
        ? message(scope, {
            group: groupLabel(group),
            current: print(usage.current),
            total: print(usage.current + usage.added),
            max: print(max.amount),
          })
        : undefined;

    const checkOf = (scope: Scope, query: GroupQuery): RuleCheck => {
      const max = maximum.of(scope);
      const { group } = query;
      const denial = (usage: GroupFacts['usage']): Finding => {
        const facts = { kinds, group, usage, max };
        const finding = message
          ? { message: authored(scope, facts) ?? '', forTenant: authored(scope, facts, max.inWords) }
          : { message: describeDenial(spec, facts), formerly: formerDenial(spec, facts) };
        return followedBy(finding, steering?.whyNotSteered(scope));
      };
      const waived =
        query.amount === 0n && rolloutCheck?.(scope, () => denial(usageOf(query, scope.view, NOTHING_HELD)));
      if (waived) return waived;
      const threshold = warnAt?.(scope)(max.amount);
      const restated = restate(scope, query);
      return {
        check: { type: 'maximum', ...query, max: max.amount + restated.shift },
        mayWarn: threshold !== undefined,
        describe(result: MaximumResult) {
          const usage = restated.usage(result);
          const { format } = max;
          scope.notes?.push(
            `${groupLabel(group)} has ${format(usage.current)}, this adds ${format(usage.added)}, the maximum is ${format(max.amount)}`,
          );
          if (!usage.isMet) return [denial(usage)];
          const total = usage.current + usage.added;
          if (threshold === undefined || total < threshold || total === 0n) return [];
          const facts = { kinds, group, usage, max };
          return [
            { message: describeWarning(spec, facts), formerly: formerWarning(spec, facts), isWarning: true },
          ];
        },
      };
    };

    const shareOf = (scope: Scope, kind: KindRef): Share | undefined => {
      const share = counted.plans.has(groupKind(kind)) ? shares.of(scope, kind) : undefined;
      return share?.until !== undefined && share.until <= scope.view.now() ? undefined : share;
    };

    const effectOf = (
      given: Scope,
      { operation, before, kind }: RequestAttributes,
    ): WriteEffect | undefined => {
      const { object } = given.subject;
      const scope = operation === 'CREATE' && sameKind(kind, POD) ? given.about(asCreated(object)) : given;
      const share = shareOf(scope, kind);
      const previous = before && counted.previously(before, (old) => shares.of(old, kind));
      const raises = share !== undefined && share.amount > amountIn(share.group, previous);
      const trips = spec.adds !== undefined || (isBreaker && operation === 'CREATE');
      const group = share?.group ?? (trips ? counting.groupOf(scope) : undefined);
      if (group === undefined || !(raises || trips)) {
        scope.notes?.push(...whyNotLimited(compiled, scope, kind));
        return undefined;
      }
      const amount = raises ? share.amount : 0n;
      const { namespace } = scope.subject;
      const query = { counter: counted, object: nameOfObject(object, kind), namespace, group, amount };
      return {
        claims: raises ? [query] : [],
        nodeVersion: raises && readsNodes ? versionOf(node.get(scope)) : undefined,
        check: () => checkOf(scope, query),
      };
    };

    const reserve: ReserveCapability = {
      ...counted.facts,
      ...(isOnNodes && { targets: (requests) => withBindings(counted.facts.targets(requests)) }),
      effectsOf(scope, attributes) {
        if (attributes.operation !== 'CREATE' && attributes.operation !== 'UPDATE') {
          scope.notes?.push(`a ${attributes.operation} adds nothing`);
          return [];
        }
        return [effectOf(scope, attributes), guard?.(scope, attributes)].filter((one) => one !== undefined);
      },

      audit(scope, kind) {
        const group = shareOf(scope, kind)?.group ?? counting.groupOf(scope);
        if (group === undefined) return 'is in no group';
        const { object, namespace } = scope.subject;
        const query = { counter: counted, object: nameOfObject(object, kind), namespace, group, amount: 0n };
        const usage = restate(scope, query).usage(usageOf(query, scope.view, NOTHING_HELD));
        const total = usage.current + usage.added;
        // That no pod is in the `podStates` is no sign of a wrong path.
        if (total === 0n) return spec.sum && !spec.podStates ? 'is in a group whose sum is 0' : [];
        const max = maximum.of(scope);
        if (total <= max.amount) return [];
        const facts = { kinds, group, usage, max };
        return [{ message: authored(scope, facts) ?? describeUsage(spec, facts), group: groupLabel(group) }];
      },

      *usage(view) {
        for (const group of totals.groups(view)) yield totals.of(view, group);
      },
      usageIn,
    };
    return [reserve, ...(steering?.capabilities ?? [])];
  },
});
