import { printSum } from '../k8s/api-server/canonical-quantity.js';
import type { Shape } from '../k8s/builtins.js';
import { EACH, type ReadStep } from '../k8s/field-set.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { IMAGE_FIELDS, parseImage } from '../k8s/pods/image.js';
import { fieldsOfResource, podResources, type ResourceField } from '../k8s/pods/resources.js';
import { listAt, textAt, type Json, type JsonObject } from '../util/json.js';

/** The lists of a pod's spec that each root joins, in order. */
export const CONTAINER_ROOTS = {
  containers: ['containers', 'initContainers', 'ephemeralContainers'],
  workloadContainers: ['containers', 'initContainers'],
} as const;
export type ContainerRoot = keyof typeof CONTAINER_ROOTS;

export const containersIn = (pod: KubeObject, root: ContainerRoot): readonly Json[] =>
  CONTAINER_ROOTS[root].reduce<readonly Json[]>((all, list) => all.concat(listAt(pod, 'spec', list)), []);

/** A root whose value is worked out from the pod. */
interface ComputedRoot {
  readonly shape: Shape;
  compute(pod: KubeObject): Json;
  /** The pod's fields that decide what is at these steps. */
  sources(steps: readonly ReadStep[]): ReadStep[][];
}

const TEXT: Shape = { type: 'scalar', scalar: 'string' };
const objectOf = (fields: readonly string[], shape: Shape): Shape => ({
  type: 'object',
  name: '',
  fields: new Map(fields.map((field) => [field, shape])),
});

const RESOURCE_FIELDS: readonly ResourceField[] = ['requests', 'limits'];

const amountsOf = (pod: KubeObject, field: ResourceField): JsonObject =>
  Object.fromEntries(Array.from(podResources(pod, field), ([name, amount]) => [name, printSum(amount)]));

export const COMPUTED_ROOTS = {
  podResources: {
    shape: objectOf(RESOURCE_FIELDS, { type: 'map', values: TEXT }),
    compute: (pod) => ({ requests: amountsOf(pod, 'requests'), limits: amountsOf(pod, 'limits') }),
    sources: ([wanted = EACH, name = EACH]) =>
      RESOURCE_FIELDS.flatMap((field) =>
        wanted === field || wanted === EACH ? fieldsOfResource(field, name) : [],
      ),
  },
  images: {
    shape: { type: 'list', items: objectOf(['container', ...IMAGE_FIELDS], TEXT), mergeKeys: [] },
    compute: (pod) =>
      containersIn(pod, 'containers').map((container) => ({
        container: textAt(container, 'name') ?? '',
        ...parseImage(textAt(container, 'image') ?? ''),
      })),
    sources: () =>
      CONTAINER_ROOTS.containers.flatMap((list) =>
        ['name', 'image'].map((field): ReadStep[] => ['spec', list, EACH, field]),
      ),
  },
} satisfies Record<string, ComputedRoot>;
export type ComputedRootName = keyof typeof COMPUTED_ROOTS;

export const isComputedRoot = (name: string): name is ComputedRootName => Object.hasOwn(COMPUTED_ROOTS, name);
