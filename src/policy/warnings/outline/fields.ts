import { shapeFor, type Shape } from '../../../k8s/builtins.js';
import { EACH, showSteps, type ReadStep } from '../../../k8s/field-set.js';
import type { KindRef } from '../../../k8s/kinds.js';
import { workloadOf } from '../../../k8s/workloads.js';
import type { Json } from '../../../util/json.js';
import { misspelt, suggestion } from '../../../util/suggest.js';
import { whyNoLabelKey } from './labels.js';
import { whyNoResource } from './resources.js';

/** A field in a schema, and the way there. */
export interface Field {
  readonly shape: Shape;
  /** What it is a field of, for messages: `Pod`, `request`, `images`. */
  readonly of: string;
  readonly kind?: KindRef;
  readonly steps: readonly ReadStep[];
  /** The nearest named type above it and its field there, as in `core.v1.Container.image`. */
  readonly declaredAs?: string;
}

/** What the schemas say of an expression's value. A warning must hold for every one of its fields. */
export interface Typed {
  /** Empty if the path is never found, which has a warning of its own. */
  readonly fields: readonly Field[];
  /** What `??` or `orValue` puts in place of a missing value. */
  readonly fallbacks?: readonly Json[];
}

export const UNTYPED: Typed = { fields: [{ shape: shapeFor('any'), of: '', steps: [] }] };

/** More than there are built-in kinds. Variables that join each other would double their fields at every level. */
export const MOST_FIELDS = 100;

export function eitherOf(left: Typed, right: Typed): Typed {
  const fields = [...left.fields, ...right.fields];
  const fallbacks = [...new Set([...(left.fallbacks ?? []), ...(right.fallbacks ?? [])])];
  return fields.length > MOST_FIELDS ? UNTYPED : { fields, fallbacks };
}

const isLabels = ({ steps }: Field): boolean => steps.at(-1) === 'labels' && steps.at(-2) === 'metadata';

/** The key of the label that a field is the value of, if it is one. */
export const labelKeyOf = ({ steps }: Field): ReadStep | undefined =>
  steps.at(-2) === 'labels' && steps.at(-3) === 'metadata' ? steps.at(-1) : undefined;

/** Why there is no such field. It is worded on demand, since that searches for the right spelling. */
export type WhyAbsent = () => string;

export function fieldBelow(field: Field, step: ReadStep): Field | WhyAbsent {
  const { shape } = field;
  // The items of a root that is a list, such as a lookup's objects, are roots themselves.
  const isRootList = shape.type === 'list' && field.steps.length === 0;
  const below = (child: Shape, declaredAs = field.declaredAs): Field => ({
    ...field,
    shape: child,
    declaredAs,
    steps: isRootList ? [] : [...field.steps, step],
  });
  const before = (): string => showSteps(field.steps) || field.of;
  switch (shape.type) {
    case 'scalar':
      return () => `${before()} is a single value, with nothing inside${hintAboutDots(field)}`;
    case 'list':
      return step === EACH ? below(shape.items) : () => `${before()} is a list; write ${before()}[*].${step}`;
    case 'map': {
      const why =
        step === EACH
          ? undefined
          : isLabels(field)
            ? whyNoLabelKey(step)
            : whyNoResource(field.declaredAs, step);
      return why === undefined ? below(shape.values) : () => why;
    }
    case 'object': {
      const child = step === EACH ? undefined : shape.fields.get(step);
      if (step === EACH || (!child && shape.isOpen)) return below(shapeFor('any'), '');
      if (child) return below(child, `${shape.name}.${step}`);
      return () =>
        `there is no field "${step}"${field.steps.length > 0 ? ` in ${before()}` : ''}${hintAboutDepth(field, step) ?? suggestion(step, [...shape.fields.keys()])}`;
    }
    case 'any':
      return below(shape, '');
  }
}

/** As far as from a CronJob's `spec` to its pod's. */
const DEEPEST_HINT = 4;

/** A path may lack some steps, as `object.labels` does. */
function hintAboutDepth({ shape, steps, kind }: Field, name: string): string | undefined {
  if (shape.type === 'object' && misspelt(name, shape.fields.keys())) return undefined;
  let level = [{ shape, steps }];
  for (let depth = 0; depth < DEEPEST_HINT; depth++) {
    level = level.flatMap((parent) =>
      Array.from(parent.shape.type === 'object' ? parent.shape.fields : [], ([key, child]) => ({
        shape: child,
        steps: [...parent.steps, key],
      })),
    );
    const [found, other] = level.filter((one) => one.shape.type === 'object' && one.shape.fields.has(name));
    if (other) return undefined;
    if (!found) continue;
    const isOfPod = kind && workloadOf(kind) && found.steps.includes('template');
    return `; it is in ${showSteps(found.steps)}${isOfPod ? '. To judge every workload by its pod, match Pod with podTemplates: true' : ''}`;
  }
  return undefined;
}

/** `labels.app.kubernetes.io` goes through a label named `app`. */
function hintAboutDots({ steps, declaredAs }: Field): string {
  const isInMap = typeof steps.at(-1) === 'string' && declaredAs?.endsWith(`.${String(steps.at(-2))}`);
  return isInMap ? `; write a key that has dots as ${showSteps(steps.slice(0, -1))}['example.com/key']` : '';
}

export const isFound = (found: Field | WhyAbsent): found is Field => typeof found !== 'function';

export const typedBelow = ({ fields }: Typed, step: ReadStep): Typed => ({
  fields: fields.map((field) => fieldBelow(field, step)).filter(isFound),
});

/** What `describe` says of the first field, if it has something to say of each. */
export function ofEveryField<Finding>(
  { fields }: Typed,
  describe: (field: Field) => Finding | undefined,
): Finding | undefined {
  const [first, ...others] = fields;
  const finding = first && describe(first);
  return finding !== undefined && others.every((field) => describe(field) !== undefined)
    ? finding
    : undefined;
}
