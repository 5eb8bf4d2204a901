import type { RuleSpec } from '../../../../policy/schema.js';
import { objectAt, type Json } from '../../../../util/json.js';
import { and, binary, cel, conditional, macro, raw, TRUE, type CelExpr } from '../../../cel-printer.js';
import { allHold, type Test } from '../../builders/tests.js';
import { conditionsTest } from '../conditions.js';
import { itemHint } from '../expressions/lists.js';
import type { Names } from '../expressions/names.js';
import { assumed, certain, itemShapes, uncertain, type Term } from '../expressions/term.js';
import { insideLoop, loopItems, readsIndex } from '../loops.js';
import { anchoredKey } from '../patterns/anchors.js';
import { withReferences } from '../patterns/references.js';
import type { KyvernoRule, MutateLoop } from '../schema.js';
import { jsonPatchTree } from './json-patch.js';
import { fieldsTemplate, treeTemplate, treeTerm, valueTree } from './patch-tree.js';
import { onlyAdds, resolvePatch, withoutAdditions } from './strategic.js';

const WRAPPERS = ['spec', 'metadata', 'template', 'jobTemplate'];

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
  const item = (items.hasNullItems ? uncertain : certain)(raw(name), itemShapes(items));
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
  if (onlyAdds(patchStrategicMerge, object))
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

/** Whether `reader` may read what the loop writes, by the names of the fields below a `spec` or a `metadata`. */
function disturbs(loop: MutateLoop, reader: unknown): boolean {
  const text = JSON.stringify(reader).replace(/\bimages\b/g, 'containers initContainers');
  const fieldsIn = (patch: Json | undefined): string[] =>
    Object.entries(objectAt(patch)).flatMap(([key, inner]) =>
      WRAPPERS.includes(key) ? fieldsIn(inner) : anchoredKey(key).name,
    );
  const pointers = Array.from(
    loop.patchesJson6902?.matchAll(/path"?:\s*["']?(\S+)/g) ?? [],
    ([, pointer = '']) => pointer,
  );
  const written = [
    ...fieldsIn(loop.patchStrategicMerge),
    ...pointers.map(
      (pointer) => pointer.split(/[/"',]/).find((step) => step !== '' && !WRAPPERS.includes(step)) ?? '',
    ),
  ];
  const isRead = (field: string): boolean => !/^\w+$/.test(field) || new RegExp(`\\b${field}\\b`).test(text);
  return (
    text.includes('{') &&
    (written.some(isRead) || (loop.foreach ?? []).some((inner) => disturbs(inner, reader)))
  );
}

function loopsPart(loops: readonly MutateLoop[], from: number, object: Term, outer: Names): MutatePart {
  const at = (index: number): Names => outer.at('foreach', from + index);
  const [field = 'patch'] = loops.map((loop, index) => fieldFor(loop, at(index)));
  const steps = loops
    .map((loop, index) => loopSteps(loop, object, 0, at(index)))
    .reduce((all, next) => binary(all, '+', next));
  return { mutate: { [field]: computed(steps, field === 'patch' ? 'operations' : 'patches', outer) } };
}

/** One way to make each rule. Each of a loop's entries sees what those before it did, so if that matters they need one each. */
export function mutateParts(
  { mutate = {}, context, preconditions }: KyvernoRule,
  object: Term,
  rule: Names,
): ((names: Names) => MutatePart)[] {
  const { foreach: loops = [] } = mutate;
  if (loops.length === 0) return [(names) => plainPart(mutate, object, names)];
  const fields = new Set(loops.map((loop, at) => fieldFor(loop, rule.at('mutate', 'foreach', at))));
  if (fields.size === 1 && !loops.some((loop, at) => disturbs(loop, loops.slice(at + 1))))
    return [(names) => loopsPart(loops, 0, object, names)];
  if (loops.slice(0, -1).some((loop) => disturbs(loop, [context, preconditions])))
    rule.parts.notes.push(
      "a rule's preconditions and context are evaluated again after each entry of its foreach, and read fields that those change",
    );
  return loops.map((loop, at) => (names) => loopsPart([loop], at, object, names));
}
