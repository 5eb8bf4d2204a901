import type { RuleSpec } from '../../../../policy/schema.js';
import { and, binary, cel, conditional, macro, raw, TRUE, type CelExpr } from '../../../cel-printer.js';
import { allHold, type Test } from '../../builders/tests.js';
import { conditionsTest } from '../conditions.js';
import { itemHint } from '../expressions/lists.js';
import type { Names } from '../expressions/names.js';
import { assumed, certain, itemShapes, nullable, type Term } from '../expressions/term.js';
import { insideLoop, loopItems, readsIndex } from '../loops.js';
import { withReferences } from '../patterns/references.js';
import type { KyvernoRule, MutateLoop } from '../schema.js';
import { jsonPatchTree } from './json-patch.js';
import { fieldsTemplate, treeTemplate, treeTerm, valueTree } from './patch-tree.js';
import { onlyAdds, resolvePatch, withoutAdditions } from './strategic.js';

type Mutation = NonNullable<KyvernoRule['mutate']>;

export interface MutatePart {
  readonly when?: Test;
  readonly mutate: NonNullable<RuleSpec['mutate']>;
}

/** The field of `mutate` that a loop's patches go in. */
function fieldFor(loop: MutateLoop, names: Names): 'strategicMerge' | 'patch' {
  const fields = new Set<'strategicMerge' | 'patch'>(
    loop.foreach?.map((inner, at) => fieldFor(inner, names.at('foreach', at))),
  );
  if (loop.patchStrategicMerge) fields.add('strategicMerge');
  if (loop.patchesJson6902 !== undefined) fields.add('patch');
  const [only, other] = fields;
  if (!only || other)
    throw names.refusal('a loop needs patchStrategicMerge or patchesJson6902, and not both');
  return only;
}

/** A list of what one item adds: patches, or operations. */
function stepsOf(
  loop: MutateLoop,
  object: Term,
  depth: number,
  names: Names,
): { when: CelExpr; steps: CelExpr } {
  if (loop.patchStrategicMerge) {
    const here = names.at('patchStrategicMerge');
    const { tree, conditions, globals } = resolvePatch(
      withReferences(loop.patchStrategicMerge, here),
      object,
      here,
    );
    return {
      when: and(...[...conditions, ...globals].map((test) => test.cel)),
      steps: tree ? cel`[${treeTerm(tree).value}]` : raw('[]'),
    };
  }
  if (loop.patchesJson6902 !== undefined)
    return {
      when: TRUE,
      steps: treeTerm(jsonPatchTree(loop.patchesJson6902, names.at('patchesJson6902')).tree).value,
    };
  const inner = (loop.foreach ?? []).map((one, at) =>
    loopSteps(one, object, depth + 1, names.at('foreach', at)),
  );
  return { when: TRUE, steps: inner.reduce((all, steps) => binary(all, '+', steps)) };
}

function loopSteps(loop: MutateLoop, object: Term, depth: number, outer: Names): CelExpr {
  const items = loopItems(loop.list, outer);
  const [name, withItem] = outer.binding(itemHint(items));
  const [index, inside] = withItem.binding('index');
  const item = (items.hasNullItems ? nullable : certain)(raw(name), itemShapes(items));
  const names = insideLoop(inside, depth, assumed(item), raw(index), loop.context);
  const { when, steps } = stepsOf(loop, object, depth, names);
  const test = and(item.present, conditionsTest(loop.preconditions, names.at('preconditions')).cel, when);
  const [method, bound] = readsIndex(loop) ? ['transformList', `${index}, ${name}`] : ['map', name];
  const each = macro(items.value, method, bound, conditional(test, steps, raw('[]')));
  // Each strategic merge moves its item to the front, so going backwards keeps the order.
  const isBackwards =
    (loop.order ?? (loop.patchStrategicMerge ? 'Descending' : 'Ascending')) === 'Descending';
  return isBackwards ? cel`${each}.reverse().flatten()` : cel`${each}.flatten()`;
}

const computed = (value: CelExpr, hint: string, names: Names): string =>
  `{{ ${names.variable(hint, { cel: value.text }).text} }}`;

function plainPart(
  { patchStrategicMerge, patchesJson6902 }: Mutation,
  object: Term,
  outer: Names,
): MutatePart {
  if (!patchStrategicMerge) {
    if (patchesJson6902 === undefined)
      throw outer.refusal('it needs patchStrategicMerge, patchesJson6902 or foreach');
    const names = outer.at('patchesJson6902');
    const { tree, needsCel } = jsonPatchTree(patchesJson6902, names);
    const patch = needsCel ? computed(treeTerm(tree).value, 'operations', names) : treeTemplate(tree, names);
    return { mutate: { patch } as MutatePart['mutate'] };
  }
  const names = outer.at('patchStrategicMerge');
  const written = withReferences(patchStrategicMerge, names);
  if (onlyAdds(patchStrategicMerge))
    return { mutate: { defaults: fieldsTemplate(valueTree(withoutAdditions(written), names), names) } };
  const { tree, conditions, globals } = resolvePatch(written, object, names);
  if (!tree) throw names.refusal('it has conditions, and nothing to set');
  const fields = fieldsTemplate(tree, names);
  // The two differ only in what they do with lists and directives.
  const isPlain = !/\[|\$patch|"\{\{[^"]*\}\}"/.test(JSON.stringify(fields));
  return {
    when: allHold(...conditions, ...globals),
    mutate: isPlain ? { merge: fields } : { strategicMerge: fields },
  };
}

/** One way to make each rule. A loop's entries need one each, since each sees what the one before it did. */
export function mutateParts(mutation: Mutation, object: Term): ((names: Names) => MutatePart)[] {
  if (!mutation.foreach?.length) return [(names) => plainPart(mutation, object, names)];
  return mutation.foreach.map((loop, at) => (outer) => {
    const names = outer.at('foreach', at);
    const field = fieldFor(loop, names);
    return {
      mutate: {
        [field]: computed(
          loopSteps(loop, object, 0, names),
          field === 'patch' ? 'operations' : 'patches',
          names,
        ),
      },
    };
  });
}
