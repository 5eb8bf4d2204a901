import { z } from 'zod';
import { amountSchema, pathSchema } from '../../../expression/condition-schema.js';
import { forIndex } from '../../../expression/detached-scope.js';
import { checked, toQuantity } from '../../../expression/operators.js';
import { compilePath, type Path } from '../../../expression/path.js';
import { fieldsOf, type RecordedRead } from '../../../expression/reads.js';
import { Scope, Subject } from '../../../expression/scope.js';
import { compileMessage, compileValue } from '../../../expression/template.js';
import type { ClusterView } from '../../../inventory/cluster-view.js';
import { IDENTITY_FIELDS } from '../../../inventory/store.js';
import { Totals, type GroupTotal, type Share } from '../../../inventory/totals.js';
import { projectionOf, unionOf } from '../../../k8s/field-set.js';
import { groupKind, POD, sameKind, type KindRef } from '../../../k8s/kinds.js';
import type { KubeObject } from '../../../k8s/kube-object.js';
import { formatLike, formatQuantity, ONE, parseQuantity, type Quantity } from '../../../k8s/quantity.js';
import { asCreated } from '../../../k8s/workloads.js';
import {
  amountIn,
  NOTHING_HELD,
  usageOf,
  type GroupQuery,
  type GroupUsage,
  type MaximumResult,
} from '../../../ledger/checks.js';
import { EvaluationError, UnavailableError } from '../../../util/errors.js';
import { quote } from '../../../util/text.js';
import type { ReserveCapability, Finding, GroupTotals, RuleCheck } from '../../capabilities.js';
import { defineRuleType } from '../../rule-type.js';
import { compileCounting, countedKindNames, countingFields, groupLabel, nameOfObject } from '../counting.js';
import { limitMessage } from './message.js';
import { compilePodStates } from './pod-states.js';

const schema = z
  .strictObject({
    ...countingFields,
    podStates: z
      .array(z.string())
      .min(1)
      .optional()
      .describe("Count only pods in one of these phases or containers' waiting reasons."),
    sum: pathSchema.optional().describe('Add up the quantities at this path instead of counting.'),
    max: amountSchema.describe('The most that a group may have: a number, a quantity or a template.'),
  })
  .describe('A maximum for each group of objects.');

interface Maximum {
  readonly amount: Quantity;
  /** Prints totals in the units that the maximum was written in. */
  readonly format: (amount: Quantity) => string;
}

function sumOf(path: Path, scope: Scope): Quantity {
  let total = 0n;
  for (const value of path.all(scope)) {
    const amount = value === undefined ? 0n : parseQuantity(value);
    if (amount === undefined || amount < 0n)
      throw new EvaluationError(`${path.text} is ${quote(value)}, which can't be added up`);
    total += amount;
  }
  return total;
}

export const limit = defineRuleType({
  schema,
  kindNames: countedKindNames,

  compile(spec, setting) {
    const counting = compileCounting(spec, setting, setting.filters);
    const { context, kinds } = counting;
    const countsPods = kinds.some((kind) => sameKind(kind, POD));
    if (spec.podStates && kinds.some((kind) => !sameKind(kind, POD))) {
      context
        .at('podStates')
        .error('podStates counts pods; to judge other kinds by them, add "of: {kinds: [Pod]}"');
    }
    const isActive = countsPods ? compilePodStates(spec.podStates, context.at('podStates')) : () => true;
    const sum = spec.sum === undefined ? undefined : compilePath(spec.sum, context.at('sum'));

    const maxReads: RecordedRead[] = [];
    const maxContext = setting.context.at('max').recordingInto(maxReads);
    const writtenMax = compileValue(spec.max, maxContext);
    const maxOf = checked(writtenMax, maxContext, (max): Maximum => ({
      amount: toQuantity(max),
      format: formatLike(max),
    }));
    if ((parseQuantity(spec.max) ?? 0n) < 0n) maxContext.error('max must be 0 or more');
    const message =
      setting.message &&
      compileMessage(setting.message, setting.rule.at('message'), ['group', 'current', 'max']);
    const isBreaker = spec.podStates !== undefined || spec.of !== undefined;

    const shareOf = (scope: Scope, kind: KindRef): Share | undefined => {
      if ((sameKind(kind, POD) && !isActive(scope.subject.object)) || !counting.includes(scope))
        return undefined;
      const group = counting.groupOf(scope);
      return group === undefined ? undefined : { group, amount: sum ? sumOf(sum, scope) : ONE };
    };
    const maxFields = fieldsOf(maxReads, 'object');
    const asSample = projectionOf(unionOf(IDENTITY_FIELDS, maxFields));
    const counted = counting.index(
      { limit: true, podStates: spec.podStates, sum: spec.sum },
      (kind, meter) =>
        new Totals(
          forIndex((scope) => shareOf(scope, kind)),
          (object) => asSample(object) as KubeObject,
          meter,
        ),
      maxFields,
    );

    const finding = (
      scope: Scope,
      group: string,
      usage: GroupUsage,
      { amount: max, format }: Maximum,
      isAudit = false,
    ): Finding => ({
      message: message
        ? message(scope, { group: groupLabel(group), current: format(usage.current), max: format(max) })
        : limitMessage(spec, { kinds, group, usage, max, format, isAudit }),
    });

    const checkOf = (scope: Scope, query: GroupQuery): RuleCheck => {
      const max = maxOf(scope);
      const { group } = query;
      return {
        check: { type: 'maximum', ...query, max: max.amount },
        describe(result: MaximumResult) {
          const { format } = max;
          scope.notes?.push(
            `${groupLabel(group)} has ${format(result.current)}, this adds ${format(result.added)}, the maximum is ${format(max.amount)}`,
          );
          return result.isMet ? [] : [finding(scope, group, result, max)];
        },
      };
    };

    const totalsOf = (view: ClusterView, group: string, totals: readonly GroupTotal[]): GroupTotals => {
      const maximum = (): Maximum | undefined => {
        try {
          return maxOf(new Scope(new Subject({ object: totals[0]?.sample ?? {} }, { view })));
        } catch (error) {
          if (error instanceof EvaluationError || error instanceof UnavailableError) return undefined;
          throw error;
        }
      };
      return {
        group: groupLabel(group),
        total: totals.reduce((all, { total }) => all + total, 0n),
        max: () => maximum()?.amount,
        format: (amount) => (maximum()?.format ?? formatQuantity)(amount),
      };
    };

    const reserve: ReserveCapability = {
      ...counted.facts,

      effectOf(given, { operation, before, kind }) {
        if (operation !== 'CREATE' && operation !== 'UPDATE') return undefined;
        const { object } = given.subject;
        const scope = operation === 'CREATE' && sameKind(kind, POD) ? given.about(asCreated(object)) : given;
        const share = counted.plans.has(groupKind(kind)) ? shareOf(scope, kind) : undefined;
        const previous = before && counted.previously(before, (old) => shareOf(old, kind));
        const raises = share !== undefined && share.amount > amountIn(share.group, previous);
        const trips = isBreaker && operation === 'CREATE';
        const group = share?.group ?? (trips ? counting.groupOf(scope) : undefined);
        if (group === undefined || !(raises || trips)) return undefined;

        const amount = raises ? share.amount : 0n;
        const { namespace } = scope.subject;
        const query = { counter: counted, object: nameOfObject(object, kind), namespace, group, amount };
        return {
          claims: raises ? [query] : [],
          check: () => checkOf(scope, query),
        };
      },

      audit(scope, kind) {
        const share = counted.plans.has(groupKind(kind)) ? shareOf(scope, kind) : undefined;
        const group = share?.group ?? counting.groupOf(scope);
        if (group === undefined) return [];
        const { object, namespace } = scope.subject;
        const query = { counter: counted, object: nameOfObject(object, kind), namespace, group, amount: 0n };
        const usage = usageOf(query, scope.view, NOTHING_HELD);
        if (usage.current === 0n) return [];
        const max = maxOf(scope);
        return usage.current > max.amount
          ? [{ ...finding(scope, group, usage, max, true), group: groupLabel(group) }]
          : [];
      },

      *usage(view) {
        const indexes = [...counted.plans.values()].map((plan) => view.index(plan).groups);
        for (const group of new Set(indexes.flatMap((groups) => [...groups.keys()]))) {
          yield totalsOf(
            view,
            group,
            indexes.flatMap((groups) => groups.get(group) ?? []),
          );
        }
      },
    };
    return [reserve];
  },
});
