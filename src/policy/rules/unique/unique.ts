import { z } from 'zod';
import { anyValue, pathSchema } from '../../../expression/condition-schema.js';
import { forIndex } from '../../../expression/detached-scope.js';
import { whyNoValue } from '../../../expression/explain/paths.js';
import { checked } from '../../../expression/operators.js';
import { compilePath, compileSinglePath } from '../../../expression/path.js';
import type { Located, Scope } from '../../../expression/scope.js';
import { compileMessage, compileValue } from '../../../expression/template.js';
import { Holders, type Occupancy } from '../../../inventory/indexes/holders.js';
import { groupKind, type KindRef } from '../../../k8s/kinds.js';
import { keyOf } from '../../../k8s/kube-object.js';
import { checkOwner, NOTHING_HELD, type OwnerCheck, type OwnerResult } from '../../../ledger/checks.js';
import { digest } from '../../../ledger/hold.js';
import { canonical, isList } from '../../../util/json.js';
import { quote } from '../../../util/text.js';
import type { ReserveCapability, Finding } from '../../capabilities.js';
import { defineRuleType } from '../../rule-type.js';
import { compileCounting, countedKindNames, countingFields, nameOfObject } from '../counting.js';
import { whyNoGroup } from '../groups.js';
import { holderName, showHolderSchema, withheldName, type HolderName } from '../holders.js';
import { COMPARISONS, type KeySlots } from './keys.js';

const schema = z
  .strictObject({
    ...countingFields,
    keys: z.array(pathSchema).min(1).describe('Paths; each value that they yield is a claim.'),
    compare: z
      .enum(['Exact', 'Hostname', 'HostnameSuffix'])
      .optional()
      .describe(
        'Hostname ignores case and a final dot, and its * is one label. In HostnameSuffix it is any number.',
      ),
    owner: pathSchema.optional().describe('Objects with the same value here may share a key.'),
    except: z
      .union([z.array(anyValue), z.string().includes('{{', 'must be a list, as in [a, b]')], 'must be a list')
      .optional()
      .describe('Keys that are neither indexed nor checked.'),
    onUpdate: z
      .enum(['AddedKeys', 'AllKeys'])
      .optional()
      .describe(
        'AddedKeys (the default) lets an UPDATE keep a conflict that it had; AllKeys denies that too.',
      ),
    showHolder: showHolderSchema,
  })
  .describe('One owner for each key.');

/** Everything that one object claims. Slots are `group` followed by a key's own. */
interface ClaimedKeys {
  readonly group: string;
  readonly owner: string;
  /** By identity. */
  readonly keys: ReadonlyMap<string, KeySlots & Located>;
}

const occupancyOf = ({ group, owner, keys }: ClaimedKeys): Occupancy => ({
  owner,
  slots: new Set([...keys.values()].flatMap(({ occupies }) => occupies.map((slot) => group + slot))),
});

/** The keys that an earlier version of the object did not have. */
function addedTo(claimed: ClaimedKeys, before: ClaimedKeys | undefined): ClaimedKeys {
  if (before?.group !== claimed.group || before.owner !== claimed.owner) return claimed;
  return { ...claimed, keys: new Map([...claimed.keys].filter(([identity]) => !before.keys.has(identity))) };
}

export const unique = defineRuleType({
  schema,
  kindNames: countedKindNames,

  compile(spec, setting) {
    // An excluded namespace is not judged, but its keys are taken.
    const everywhere = setting.filters.map(({ spec: { objectSelector, where, any }, context }) => ({
      spec: {
        objectSelector,
        where,
        any: any?.map((one) => ({ kinds: one.kinds, objectSelector: one.objectSelector, where: one.where })),
      },
      context,
    }));
    const counting = compileCounting(spec, setting, everywhere);
    const { context } = counting;
    const slotsOf = COMPARISONS[spec.compare ?? 'Exact'];
    const paths = spec.keys.map((source, index) => compilePath(source, context.at('keys', index)));
    const ownerPath =
      spec.owner === undefined
        ? undefined
        : compileSinglePath(spec.owner, context.at('owner'), 'an object has one owner');
    const excepted = checked(
      compileValue(spec.except ?? [], context.at('except')),
      context.at('except'),
      (keys) => {
        return new Set((isList(keys) ? keys : [keys]).map((key) => slotsOf(key)?.identity));
      },
    );
    const message =
      setting.message &&
      compileMessage(setting.message, setting.rule.at('message'), [
        'key',
        'holder',
        'holderName',
        'holderNamespace',
      ]);

    const claimedKeysOf = (scope: Scope, kind: KindRef): ClaimedKeys | undefined => {
      const group = counting.groupOf(scope);
      if (group === undefined) return undefined;
      const keys = new Map<string, KeySlots & Located>();
      for (const found of paths.flatMap((path) => path.locate(scope))) {
        const slots = found.value === undefined ? undefined : slotsOf(found.value);
        if (slots && !keys.has(slots.identity) && !excepted(scope).has(slots.identity))
          keys.set(slots.identity, { ...slots, ...found });
      }
      const owner = ownerPath?.one(scope);
      return {
        group,
        keys,
        owner: digest(
          owner === undefined ? `${groupKind(kind)} ${keyOf(scope.subject.object)}` : canonical(owner),
        ),
      };
    };
    const countedKeysOf = (scope: Scope, kind: KindRef): ClaimedKeys | undefined =>
      counting.includes(scope) ? claimedKeysOf(scope, kind) : undefined;

    const { keys, compare = 'Exact', owner, except } = spec;
    const counted = counting.index({ keys, compare, owner, except }, (kind, meter) => {
      return new Holders(
        forIndex((scope) => {
          const claimed = countedKeysOf(scope, kind);
          return claimed && occupancyOf(claimed);
        }),
        meter,
      );
    });

    const checkOf = ({ group, owner, keys }: ClaimedKeys, { subject }: Scope, kind: KindRef): OwnerCheck => ({
      type: 'owner',
      counter: counted,
      object: nameOfObject(subject.object, kind),
      namespace: subject.namespace,
      owner,
      keys: Array.from(keys.values(), ({ collidesWith }) => collidesWith.map((slot) => group + slot)),
    });

    const conflicts = ({ keys }: ClaimedKeys, scope: Scope, { holders }: OwnerResult): Finding[] =>
      [...keys.values()].flatMap(({ value, place }, index) => {
        const holder = holders[index];
        scope.notes?.push(`${quote(value)} is ${holder ? `held by ${holder.key}` : 'free'}`);
        if (!holder) return [];
        const held = holder.isHeld ? ', which had only just been admitted' : '';
        const naming = ({ key, withKind, name, namespace }: HolderName): string =>
          message
            ? message(scope, { key: value, holder: key, holderName: name, holderNamespace: namespace })
            : `${quote(value)} is already taken by ${withKind}${held}`;
        const withheld = spec.showHolder ? undefined : withheldName(holder, scope);
        return { place, message: naming(holderName(holder)), forTenant: withheld && naming(withheld) };
      });

    const whyNoKeys = (scope: Scope): readonly string[] =>
      scope.aside(() =>
        paths.map((path) => {
          const values = path.all(scope).filter((value) => value !== undefined);
          if (values.length === 0) return `it claims no key: ${whyNoValue(path, scope)}`;
          const why = values.some((value) => slotsOf(value))
            ? 'which "except" leaves out'
            : 'which is no host';
          return `it claims no key: ${path.text} yields ${quote(values)}, ${why}`;
        }),
      );

    const reserve: ReserveCapability = {
      ...counted.facts,

      effectsOf(scope, { operation, before, kind }) {
        const isWrite = operation === 'CREATE' || operation === 'UPDATE';
        const claimed = isWrite ? claimedKeysOf(scope, kind) : undefined;
        if (!claimed) {
          scope.notes?.push(
            ...(isWrite ? whyNoGroup(counting.per, scope) : [`a ${operation} claims no key`]),
          );
          return [];
        }
        const counts = counted.plans.has(groupKind(kind)) && counting.includes(scope);
        // An object that starts to count adds all of its keys, changed or not.
        const added = addedTo(
          claimed,
          before && counted.previously(before, (old) => (counts ? countedKeysOf : claimedKeysOf)(old, kind)),
        );
        const judged = spec.onUpdate === 'AllKeys' ? claimed : added;
        if (judged.keys.size === 0) {
          scope.notes?.push(...(claimed.keys.size > 0 ? ['the update adds no key'] : whyNoKeys(scope)));
          return [];
        }
        return [
          {
            claims: counts
              ? [...occupancyOf(added).slots].map((slot) => ({ counter: counted, slot, owner: added.owner }))
              : [],
            check: () => ({
              check: checkOf(judged, scope, kind),
              describe: (result: OwnerResult) => conflicts(judged, scope, result),
            }),
          },
        ];
      },

      audit(scope, kind) {
        const claimed = claimedKeysOf(scope, kind);
        if (!claimed) return 'is in no group';
        if (claimed.keys.size === 0) return 'claims no key';
        return conflicts(claimed, scope, checkOwner(checkOf(claimed, scope, kind), scope.view, NOTHING_HELD));
      },
    };
    return [reserve];
  },
});
