import { z } from 'zod';
import { anyObject } from '../../../expression/condition-schema.js';
import { ELEMENT_SLOT, type Context } from '../../../expression/context.js';
import { checked } from '../../../expression/operators.js';
import { valueAtPlace } from '../../../expression/path-steps.js';
import { STEPS_PER_GLANCE, type Scope } from '../../../expression/scope.js';
import { compileMessage, compileValue } from '../../../expression/template.js';
import { shapeAt, shapeOfAnyKind, type Shape } from '../../../k8s/builtins.js';
import { fieldsAt, reaches, unionOfAll } from '../../../k8s/field-set.js';
import { groupKind, POD, sameKind, type KindRef } from '../../../k8s/kinds.js';
import type { KubeObject } from '../../../k8s/kube-object.js';
import { EvaluationError, formatFieldPath, type FieldPath } from '../../../util/errors.js';
import { deepEqual, isList, isObject, type Json, type Value } from '../../../util/json.js';
import { quote } from '../../../util/text.js';
import { defineRuleType, type ForEach } from '../../rule-type.js';
import { whyNoElements, whyPassedOver } from '../for-each.js';
import { checkLiteral } from './literal-check.js';
import { applyDefaults, merge } from './merge.js';
import { compileOperations, operationSchema } from './operation.js';
import { applyPatch } from '../../../util/json-patch.js';
import type { Finding } from '../../capabilities.js';
import type { Requests, RouteTarget } from '../../requests/requests.js';
import { describeChange } from './describe-change.js';
import { fieldsWritten } from './fields-written.js';
import { checkShape } from './shape.js';
import { strategicMerge } from './strategic-merge.js';
import { withOneMember } from './unions.js';

const computed = z.string().regex(/^\{\{[^]*\}\}$/);
const fieldsSchema = z.union([anyObject, computed], 'must be an object, or one template that gives one');

const schema = z
  .strictObject({
    merge: fieldsSchema.describe('Fields to set. List items are matched by their merge key.'),
    strategicMerge: fieldsSchema.describe(
      'The same as Kustomize does it: matched items come first, and other lists are replaced.',
    ),
    defaults: fieldsSchema.describe('Fields to set only where they are missing.'),
    patch: z
      .union(
        [z.array(operationSchema).min(1), computed],
        'must be a list of operations, or one template that gives one',
      )
      .describe('RFC 6902 operations.'),
  })
  .partial()
  .describe('Changes the object: merge, then strategicMerge, then defaults, then patch.');

/** `copies` are lists that this mutation made and nothing else holds: 3,000 edits must not copy a list 3,000 times. */
function replaceAt(base: Value, [step, ...rest]: FieldPath, value: Json, copies?: WeakSet<object>): Json {
  if (step === undefined) return value;
  const inner = replaceAt(valueAtPlace(base, [step]), rest, value, copies);
  if (typeof step === 'string') return { ...(isObject(base) ? base : {}), [step]: inner };
  if (!isList(base) || step >= base.length)
    throw new EvaluationError(`forEach found no list item ${step} to change`);
  const list = copies?.has(base) ? (base as Json[]) : [...base];
  copies?.add(list);
  list[step] = inner;
  return list;
}

const CHARACTERS_PER_STEP = 8;

/** A template can copy a large part of the object into each element, and the response spells every copy out. */
function payForWriting(value: Value, scope: Scope): void {
  scope.spend(STEPS_PER_GLANCE + (typeof value === 'string' ? value.length / CHARACTERS_PER_STEP : 0));
  const parts = isList(value) ? value : isObject(value) ? Object.entries(value).flat() : [];
  for (const part of parts) payForWriting(part, scope);
}

/** Changes the value at one place of the object. */
type Edit = (target: Value, scope: Scope, shape: Shape | undefined, place: FieldPath) => Value;

interface CompiledEdit {
  readonly edit: Edit;
  readonly whyNoChange: (scope: Scope) => string;
}

function compileEdits(spec: z.infer<typeof schema>, context: Context): CompiledEdit[] {
  const setting = (
    field: 'merge' | 'strategicMerge' | 'defaults',
    fields: Json,
    set: typeof merge,
  ): CompiledEdit => {
    const written = compileValue(fields, context.at(field));
    const render = checked(written, context.at(field), (value) => {
      const steps = isList(value) ? value : [value];
      if (steps.every(isObject)) return steps;
      throw new EvaluationError(`${field} is ${quote(value)}, and must be an object or a list of them`);
    });
    const edit: Edit = (target, scope, shape, place) => {
      const steps = render(scope);
      // Each may go through a list that is as long as there are steps.
      scope.spend(steps.length * steps.length);
      if (!written.constant) payForWriting(steps, scope);
      const changed = steps.reduce((soFar: Value, step) => set(soFar, step, shape, place, scope), target);
      return withOneMember(target, changed ?? null, shape, field !== 'defaults');
    };
    const whyNoChange = (scope: Scope): string =>
      `${field} changes nothing: ${field === 'defaults' ? 'no field is missing of' : 'it already agrees with'} ${render(scope).map(quote).join(', ') || 'an empty list'}`;
    return { edit, whyNoChange };
  };
  const operations = spec.patch && compileOperations(spec.patch, context.at('patch'));
  const patch: Edit = (target, scope, shape, place) => {
    const steps = operations ? operations(scope) : [];
    for (const step of steps) if ('value' in step) payForWriting(step.value, scope);
    const patched = applyPatch(target ?? {}, steps);
    checkShape(target, patched, shape, place);
    return withOneMember(target, patched, shape, true);
  };
  const whyNoChange = (scope: Scope): string =>
    `patch changes nothing: its operations are ${quote((operations ? operations(scope) : []).map(({ op, path }) => `${op} ${path}`))}`;
  return [
    ...(spec.merge ? [setting('merge', spec.merge, merge)] : []),
    ...(spec.strategicMerge ? [setting('strategicMerge', spec.strategicMerge, strategicMerge)] : []),
    ...(spec.defaults ? [setting('defaults', spec.defaults, applyDefaults)] : []),
    ...(operations ? [{ edit: patch, whyNoChange }] : []),
  ];
}

const explainNoChange = ({ whyNoChange }: CompiledEdit, place: FieldPath, scope: Scope): readonly string[] =>
  scope.aside(() => (place.length > 0 ? `${formatFieldPath(place)}: ` : '') + whyNoChange(scope));

function placesOf({ path }: ForEach, scope: Scope): FieldPath[] {
  return path.locate(scope).map(({ place }) => {
    if (!place) throw new EvaluationError(`${path.text} is not a part of the object`);
    return place;
  });
}

const UNDONE_BY_APPLY =
  'only a CREATE is mutated, so applying the same file again puts back the fields that it sets, or fails where they ' +
  'are immutable; set match.operations to [CREATE, UPDATE] to keep the change, or to [CREATE] if once is enough';

const LEFT_TO_DEPLOYMENT =
  "the spec of a Deployment's ReplicaSet is never changed, or the Deployment would make another; add Deployment to match.kinds";

export const mutate = defineRuleType({
  schema,
  takesForEach: true,
  defaultOperations: ['CREATE'],

  compile(spec, { context, rule, forEach, kinds, message: written }) {
    const edits = compileEdits(spec, context);
    if (edits.length === 0) context.error('mutate needs merge, strategicMerge, defaults or patch');
    if (forEach?.path.origins.some(({ root }) => root !== 'object')) {
      rule
        .at('forEach', 'path')
        .error('mutate changes each element, so the path must lead into object or its containers');
    }
    if (kinds !== '*') checkLiteral(spec, kinds, forEach?.path.origins, context);
    const message = written && compileMessage(written, rule.at('message'), []);

    const apply = (start: Scope, kind: KindRef): KubeObject => {
      let scope = start;
      const shape = shapeOfAnyKind(kind);
      // A patch takes values over as they are, so a list that it has read may be held twice.
      const copies = forEach && !spec.patch ? new WeakSet() : undefined;
      for (const place of forEach ? placesOf(forEach, start) : [[]]) {
        const enter = (): void =>
          scope.enter(ELEMENT_SLOT, { value: valueAtPlace(scope.subject.object, place), place });
        enter();
        if (forEach && !forEach.when.holds(scope)) {
          scope.notes?.push(whyPassedOver(forEach, { value: undefined, place }, scope));
          continue;
        }
        for (const one of edits) {
          const target = scope.bound[ELEMENT_SLOT];
          const edited = one.edit(target, scope, shapeAt(shape, place), place);
          if (scope.notes && deepEqual(edited, target))
            scope.notes.push(...explainNoChange(one, place, scope));
          if (edited === target || edited === undefined) continue;
          const object = replaceAt(scope.subject.object, place, edited, copies);
          if (!isObject(object))
            throw new EvaluationError('the patch replaces the object with something else');
          // Replacing an item copies its list.
          if (!copies) scope.spend((place.findLast((step) => typeof step === 'number') ?? 0) >> 7);
          scope = scope.about(object);
          enter();
        }
      }
      if (forEach) start.notes?.push(...whyNoElements(forEach, start));
      return scope.subject.object;
    };
    const describe = (scope: Scope, changed: KubeObject): Finding => {
      const finding = describeChange(scope.subject.object, changed);
      return message ? { place: finding.place, message: message(scope, {}) } : finding;
    };
    // A pod is made by its controller, and so is not applied again.
    const isUndoneByApply = ({ match }: Requests): boolean =>
      (spec.merge ?? spec.strategicMerge ?? spec.patch) !== undefined &&
      !match.operations &&
      !match.subresources &&
      (kinds === '*' || kinds.some((kind) => !sameKind(kind, POD)));
    const targets = (requests: Requests): RouteTarget[] => {
      if (requests.match.operations?.includes('DELETE'))
        requests.error("a DELETE can't be mutated; leave it out of this rule's operations");
      if (isUndoneByApply(requests)) requests.warn(UNDONE_BY_APPLY);
      const fields = unionOfAll(fieldsWritten(spec, forEach?.path.origins).map((steps) => fieldsAt(steps)));
      const names = (wanted: string): boolean =>
        kinds !== '*' && kinds.some((kind) => groupKind(kind) === wanted);
      if (names('ReplicaSet.apps') && !names('Deployment.apps') && reaches(fields, ['spec']))
        requests.warn(LEFT_TO_DEPLOYMENT);
      // A Scale or a Binding has nothing of the object in it to change.
      return requests.matched(['pod edits', 'status'], fields);
    };
    return [
      {
        type: 'mutate',
        targets,
        apply,
        describe,
        fieldsWritten: () => fieldsWritten(spec, forEach?.path.origins),
      },
    ];
  },
});
