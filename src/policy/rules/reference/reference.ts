import { z } from 'zod';
import { pathSchema } from '../../../expression/condition-schema.js';
import { forIndex } from '../../../expression/detached-scope.js';
import { describeValues } from '../../../expression/explain/paths.js';
import type { Scope } from '../../../expression/scope.js';
import { compileMessage } from '../../../expression/template.js';
import type { ClusterView } from '../../../inventory/cluster-view.js';
import { Referrers } from '../../../inventory/indexes/referrers.js';
import { EACH } from '../../../k8s/field-set.js';
import { groupKind, NAMESPACE, POD, sameKind, type KindRef } from '../../../k8s/kinds.js';
import { isTerminating, keyOf, nameOf } from '../../../k8s/kube-object.js';
import type { Named } from '../../../k8s/pods/references.js';
import { asCreated, isFinished } from '../../../k8s/workloads.js';
import {
  heldBy,
  type Conflict,
  type ConflictCheck,
  type ConflictResult,
  type HeldClaims,
  type KeyHolder,
} from '../../../ledger/checks.js';
import { UnavailableError } from '../../../util/errors.js';
import { quote } from '../../../util/text.js';
import type { Finding, RequestAttributes, ReserveCapability, WriteEffect } from '../../capabilities.js';
import { requestTo } from '../../requests/requests.js';
import { defineRuleType, type RuleSetting } from '../../rule-type.js';
import { compileCounting, type Counting } from '../counting.js';
import { holderName, showHolderSchema, withheldName, type HolderName } from '../holders.js';
import { familyOf, isLeaving, LINEAGE_FIELDS } from './leaving.js';
import { compileNames } from './names.js';
import { Targets } from './targets.js';

const schema = z
  .strictObject({
    to: z
      .string()
      .min(1)
      .describe("The kind whose objects can't be deleted while a matching object names them."),
    names: z
      .array(pathSchema)
      .min(1)
      .optional()
      .describe(
        'Paths that yield names. Default, for pods and workloads: every field that needs such an object.',
      ),
    mustExist: z.boolean().optional().describe("Also deny a write that adds a name which doesn't exist."),
    showHolder: showHolderSchema,
  })
  .describe("What is in use can't be deleted.");

/** The two claims on a target, of which only one sort can be held at a time. */
const [NAMED, DELETED] = ['named', 'deleted'];
/** Each costs up to three reads from the API server. */
const MAX_LEAVING = 8;
const JOB: KindRef = { group: 'batch', kind: 'Job' };

function targetsOf(
  name: string,
  { kinds }: Counting,
  { bindings, context }: RuleSetting,
): Targets | undefined {
  const here = context.at('to');
  const kind = bindings.resolve(name, here);
  if (!kind) return undefined;
  if (sameKind(kind, NAMESPACE) || sameKind(kind, POD)) {
    here.error(`a ${kind.kind} goes in more ways than by a DELETE, so it can't be kept; use a finalizer`);
    return undefined;
  }
  const isNamespaced = bindings.resourceOf(kind)?.namespaced ?? true;
  const outside = kinds.find((one) => bindings.resourceOf(one)?.namespaced === false);
  if (outside && bindings.resourceOf(kind)?.namespaced)
    here.error(
      `a ${outside.kind} has no namespace in which to look for a ${kind.kind}; remove it from match.kinds`,
    );
  return new Targets(kind, isNamespaced && !outside);
}

/** Whether an object needs what it names. */
function compileIsActive({ context, kinds, includes }: Counting): (scope: Scope, kind: KindRef) => boolean {
  const has = (wanted: KindRef): boolean => kinds.some((kind) => sameKind(kind, wanted));
  const reads = [
    ...(has(POD) ? [['phase']] : []),
    ...(has(JOB) ? [['conditions', EACH, 'type'] as const, ['conditions', EACH, 'status'] as const] : []),
  ];
  for (const steps of reads)
    context.record({ root: 'object', steps: ['status', ...steps] }, { isImplied: true });
  return (scope, kind) => {
    const { object } = scope.subject;
    const isOver =
      isTerminating(object) || ((sameKind(kind, POD) || sameKind(kind, JOB)) && isFinished(object));
    return !isOver && includes(scope);
  };
}

export const reference = defineRuleType({
  schema,
  kindNames: ({ to }) => [to],
  compile(spec, setting) {
    const counting = compileCounting({}, setting, setting.filters);
    const targets = targetsOf(spec.to, counting, setting);
    if (!targets) return [];
    const { kind: to } = targets;
    const { mustExist = false } = spec;
    const { of: namesOf, paths } = compileNames(spec.names, to, counting.kinds, counting.context);
    const isActive = compileIsActive(counting);
    const message =
      setting.message && compileMessage(setting.message, setting.rule.at('message'), ['name', 'holder']);
    setting.context.record(
      { root: 'namespaceObject', steps: ['metadata', 'deletionTimestamp'] },
      { isImplied: true },
    );

    /** By name. An object that names itself doesn't keep itself. */
    const referencesOf = (scope: Scope, kind: KindRef): Map<string, Named> => {
      const self = sameKind(kind, to) ? nameOf(scope.subject.object) : undefined;
      const named = isActive(scope, kind) ? namesOf(scope, kind).filter(({ name }) => name !== self) : [];
      return new Map(named.toReversed().map((one) => [one.name, one]));
    };
    const indexed = counting.index(
      { to: groupKind(to), names: spec.names },
      (kind, meter) =>
        new Referrers(
          forIndex((scope) => {
            const { object, namespace } = scope.subject;
            const named = Array.from(referencesOf(scope, kind).keys(), (name) =>
              targets.keyOf(namespace, name),
            );
            return named.length > 0 ? { family: familyOf(object), targets: named } : undefined;
          }),
          meter,
        ),
      { alsoKeep: LINEAGE_FIELDS },
    );
    const counter = {
      ...indexed,
      watchedKinds: [...indexed.watchedKinds, ...(mustExist ? [groupKind(to)] : [])],
    };
    if (mustExist) setting.requirement(targets.plan);

    function* referrersOf(view: ClusterView, key: string, namespace: string) {
      for (const [kind, plan] of counter.plans)
        for (const { family, object } of view.index(plan, namespace).of(key))
          yield { kind, family: `${kind} ${family}`, object };
    }

    const heldOn = (held: HeldClaims, key: string, claim: string): Conflict['holder'] => {
      const found = held(counter.id, key).find(({ value }) => value === claim);
      return found && heldBy(found.hold);
    };

    const inUse = (scope: Scope, holder: KeyHolder): Finding => {
      const name = nameOf(scope.subject.object);
      const held = holder.isHeld ? ', which had only just been admitted' : '';
      const naming = ({ key, withKind }: HolderName): string =>
        message
          ? message(scope, { name, holder: key })
          : `${to.kind} ${name} is in use by ${withKind}${held}; delete that first, or have it stop naming this`;
      const withheld = spec.showHolder ? undefined : withheldName(holder, scope);
      return { message: naming(holderName(holder)), forTenant: withheld && naming(withheld) };
    };

    const deleteEffect = (scope: Scope): WriteEffect | undefined => {
      const { object, namespace } = scope.subject;
      if (isTerminating(object) || isTerminating(scope.subject.namespaceObject)) {
        scope.notes?.push(`${isTerminating(object) ? 'it' : 'its namespace'} is being deleted already`);
        return undefined;
      }
      const key = keyOf(object);
      return {
        claims: mustExist ? [{ counter, slot: key, owner: DELETED }] : [],
        check() {
          const leaving = new Set<string>();
          for (const { family, object: referrer } of referrersOf(scope.view, key, namespace)) {
            if (leaving.size === MAX_LEAVING)
              throw new UnavailableError('many objects that name it are still being deleted');
            if (!isLeaving(scope.view, referrer)) break;
            leaving.add(family);
          }
          const find: ConflictCheck['find'] = (view, held) => {
            for (const { kind, family, object: referrer } of referrersOf(view, key, namespace))
              if (!leaving.has(family))
                return [{ key, holder: { kind, key: keyOf(referrer), isHeld: false } }];
            const holder = heldOn(held, key, NAMED);
            return holder ? [{ key, holder }] : [];
          };
          return {
            check: { type: 'conflict', counter, find },
            describe({ conflicts }: ConflictResult) {
              if (conflicts.length === 0)
                scope.notes?.push(
                  `no ${counting.kinds.map(groupKind).join(' or ')} that the rule matches needs it`,
                );
              return conflicts.flatMap(({ holder }) => (holder ? inUse(scope, holder) : []));
            },
          };
        },
      };
    };

    const missing = (scope: Scope, { name, place }: Named, isBeingDeleted = false): Finding => ({
      place,
      message: message
        ? message(scope, { name, holder: keyOf(scope.subject.object) })
        : `${to.kind} ${quote(name)} ${isBeingDeleted ? 'is being deleted' : "doesn't exist; create it first, or correct the name"}`,
    });

    const whyNoNames = (scope: Scope, kind: KindRef): readonly string[] =>
      scope.aside(() => {
        if (!isActive(scope, kind))
          return (
            counting.whyNotIncluded(scope) ?? 'it has finished or is being deleted, and so needs nothing'
          );
        if (referencesOf(scope, kind).size > 0) return `the update names no other ${to.kind} than before`;
        const seen = paths.map((path) => describeValues(path, path.all(scope), scope));
        return seen.length > 0
          ? seen.map((one) => `it names no ${to.kind}: ${one}`)
          : `it needs no ${to.kind}`;
      });

    const writeEffect = (
      given: Scope,
      { operation, before, kind }: RequestAttributes,
    ): WriteEffect | undefined => {
      const { object, namespace } = given.subject;
      // The API server discards the status of what is being created.
      const scope = operation === 'CREATE' && isFinished(object) ? given.about(asCreated(object)) : given;
      const previous = before && counter.previously(before, (old) => referencesOf(old, kind));
      const added = new Map(
        [...referencesOf(scope, kind)].filter(([name]) => !previous?.has(name)).reverse(),
      );
      if (added.size === 0) {
        scope.notes?.push(...whyNoNames(scope, kind));
        return undefined;
      }
      const names = [...added.keys()];
      scope.notes?.push(`it names the ${to.kind} ${names.map(quote).join(', ')}`);
      return {
        claims: names.map((name) => ({ counter, slot: targets.keyOf(namespace, name), owner: NAMED })),
        check() {
          const exists = targets.lookUp(scope.view, namespace, names);
          const find: ConflictCheck['find'] = (_, held) =>
            names.flatMap((key) => {
              const holder = heldOn(held, targets.keyOf(namespace, key), DELETED);
              return holder || !exists(key) ? [{ key, holder }] : [];
            });
          return {
            check: { type: 'conflict', counter, find },
            describe: ({ conflicts }: ConflictResult) =>
              conflicts.map(({ key, holder }) =>
                missing(scope, added.get(key) ?? { name: key }, holder !== undefined),
              ),
          };
        },
      };
    };

    const reserve: ReserveCapability = {
      ...indexed.facts,
      targets: (requests) => [
        requestTo(to, '', 'DELETE', 'target'),
        ...(mustExist
          ? indexed.facts.targets(requests).filter(({ operation }) => operation !== 'DELETE')
          : []),
      ],
      effectsOf(scope, attributes) {
        const effect =
          attributes.operation === 'DELETE' ? deleteEffect(scope) : writeEffect(scope, attributes);
        return effect ? [effect] : [];
      },
      audit(scope, kind) {
        const named = referencesOf(scope, kind);
        const exists = targets.lookUp(scope.view, scope.subject.namespace, [...named.keys()]);
        return [...named.values()]
          .reverse()
          .flatMap((one) => (exists(one.name) ? [] : [missing(scope, one)]));
      },
    };
    return [reserve];
  },
});
