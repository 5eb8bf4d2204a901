import type { Shape } from '../../k8s/builtins.js';
import { childOf, covers, EACH, fieldsAt, unionOf, type FieldSet } from '../../k8s/field-set.js';
import { apiVersionOf, POD, type ApiResource } from '../../k8s/kinds.js';
import { WORKLOADS } from '../../k8s/workloads.js';
import {
  and,
  raw,
  binary,
  cel,
  conditional,
  dyn,
  literal,
  macro,
  stringLiteral,
  select,
  type CelExpr,
  dynMap,
  selectOptional,
  concatenation,
  mapLiteral,
} from '../cel-printer.js';
import { alwaysPresent, elementOf, fieldAt, type SymbolicValue } from './cel/symbolic-value.js';
import { Untranslatable, type VapBuilder } from './vap-builder.js';
import { oldValue, shapesOf, type RequestType, type SymbolicView } from './view.js';

const under = (
  fields: FieldSet | undefined,
  ...steps: readonly (string | typeof EACH)[]
): FieldSet | undefined => steps.reduce((inner, step) => inner && childOf(inner, step), fields);

const fieldNames = (shapes: readonly Shape[]): string[] =>
  shapes.flatMap((shape) => (shape.type === 'object' ? [...shape.fields.keys()] : []));

/** CEL can't change a map, so this builds another from the fields that are read. */
function copy(value: SymbolicValue, fields: FieldSet, changes: Record<string, CelExpr>): CelExpr {
  const keys = childOf(fields, EACH) ? fieldNames(value.shapes) : [...fields.named.keys()];
  return dynMap({
    ...Object.fromEntries(keys.map((key) => [`?${key}`, select(value.expr, key, '?')])),
    ...changes,
  });
}

/** The API server gives a pod, but not a template, requests equal to the limits that have none. */
function withDefaultRequests(spec: SymbolicValue, fields: FieldSet): CelExpr {
  const lists = ['containers', 'initContainers'].flatMap((list) => {
    const read = under(fields, list, EACH);
    const requests = under(fields, list, EACH, 'resources', 'requests');
    if (!read || !requests) return [];
    if (childOf(requests, EACH))
      throw new Untranslatable(
        "it reads all of a container's requests, and CEL can't default them to its limits as a pod's are",
      );
    const container = elementOf(fieldAt(spec, list), raw('container'));
    const resources = fieldAt(container, 'resources');
    const amounts = [...requests.named.keys()].map((name): [string, CelExpr] => {
      const [request, limit] = ['requests', 'limits'].map((key) => selectOptional(resources.expr, key, name));
      return [`?${name}`, cel`${request ?? ''}.or(${limit ?? ''})`];
    });
    const defaulted = copy(resources, under(read, 'resources') ?? read, {
      '?requests': cel`optional.of(${dyn(dynMap(Object.fromEntries(amounts)))})`,
    });
    const item = conditional(
      raw('container.?resources.?limits.hasValue()'),
      copy(container, read, { '?resources': cel`optional.of(${dyn(defaulted)})` }),
      container.expr,
    );
    return [
      [
        `?${list}`,
        macro(
          select(spec.expr, list, '?'),
          'optMap',
          'items',
          dyn(macro(raw('items'), 'map', 'container', item)),
        ),
      ] as const,
    ];
  });
  return lists.length > 0 ? copy(spec, fields, Object.fromEntries(lists)) : spec.expr;
}

const resourcesOf = (requestTypes: readonly RequestType[]): ApiResource[] => [
  ...new Set(requestTypes.flatMap(({ resource }) => (resource === '*' ? [] : [resource]))),
];

function templateOf(workload: CelExpr): CelExpr {
  const at = (keys: readonly string[]): CelExpr => keys.reduce((expr, key) => select(expr, key), workload);
  return WORKLOADS.reduce(
    (usual, { kind, templateAt }) =>
      conditional(binary(raw('request.kind.kind'), '==', stringLiteral(kind)), at(templateAt), usual),
    at(['spec', 'template']),
  );
}

const OWNER_KINDS = Object.fromEntries(WORKLOADS.map(({ kind, through }) => [kind, through ?? kind]));
const INHERITED = ['labels', 'annotations', 'finalizers'];

interface TemplateView extends SymbolicView {
  /** Whether an UPDATE leaves the pod as it was. */
  readonly isSamePod: CelExpr;
}

/** A workload, as the pod that its template would make. `fields` is what is read of that pod. */
export function podTemplateAsPod(
  direct: SymbolicView,
  fields: FieldSet,
  readsResources: boolean,
  builder: VapBuilder,
): TemplateView {
  const { requestTypes } = direct;
  const shapes = shapesOf(POD);
  const podFrom = (workload: CelExpr, [templateName, podName]: readonly [string, string]) => {
    const template = builder.define(templateName, templateOf(workload));
    const name = cel`${workload}.metadata.name`;
    const inherited = INHERITED.map((key): [string, CelExpr] => [
      `?${key}`,
      cel`${template}.?metadata.?${key}`,
    ]);
    const owner = {
      apiVersion: cel`${workload}.apiVersion`,
      kind: cel`${literal(OWNER_KINDS)}[request.kind.kind]`,
      name,
      controller: literal(true),
    };
    const metadata = dynMap({
      generateName: binary(name, '+', stringLiteral('-')),
      namespace: raw('request.namespace'),
      ...Object.fromEntries(inherited),
      ...(under(fields, 'metadata', 'ownerReferences') && { ownerReferences: cel`[${dynMap(owner)}]` }),
    });
    const written = { ...fieldAt(alwaysPresent(template, ...shapes), 'spec'), expr: cel`${template}.spec` };
    const read = readsResources ? under(fields, 'spec') : undefined;
    const spec = read ? withDefaultRequests(written, read) : written.expr;
    const pod = builder.define(
      podName,
      dyn(dynMap({ apiVersion: stringLiteral('v1'), kind: stringLiteral('Pod'), metadata, spec })),
    );
    const value: SymbolicValue = {
      ...alwaysPresent(pod, ...shapes),
      required: ['metadata', 'spec'],
      isNullFree: true,
    };
    return { value, template, pod };
  };
  const now = podFrom(direct.object.expr, ['template', 'pod']);
  const before = podFrom(raw('oldObject'), ['oldTemplate', 'oldPod']);
  return {
    requestTypes,
    kind: POD,
    object: now.value,
    oldObject: oldValue(requestTypes, before.value),
    name: cel`${now.pod}.metadata.generateName`,
    isSamePod: and(
      binary(cel`${now.template}.spec`, '==', cel`${before.template}.spec`),
      binary(cel`${now.pod}.metadata`, '==', cel`${before.pod}.metadata`),
    ),
  };
}

/** What a Scale tells of its workload. */
const IN_SCALE = [
  ['apiVersion'],
  ['kind'],
  ['spec', 'replicas'],
  ...['name', 'namespace', 'uid'].map((key) => ['metadata', key]),
]
  .map((steps) => fieldsAt(steps))
  .reduce(unionOf);

/** A Scale, as its workload with the new count. */
export function scaleAsWorkload(
  { requestTypes }: SymbolicView,
  fields: FieldSet,
  builder: VapBuilder,
): SymbolicView {
  if (!covers(IN_SCALE, fields))
    throw new Untranslatable(
      'it reads more of the workload than its name and spec.replicas, and a Scale holds no more',
    );
  const resources = resourcesOf(requestTypes);
  const requested = concatenation([raw('request.resource.group'), '/', raw('request.resource.resource')]);
  const byResource = (value: (resource: ApiResource) => string): CelExpr =>
    cel`${literal(Object.fromEntries(resources.map((resource) => [`${resource.group}/${resource.plural}`, value(resource)])))}[${requested}]`;
  const workload = (scale: string, name: string): SymbolicValue => {
    const expr = dynMap({
      ...(childOf(fields, 'apiVersion') && { apiVersion: byResource(apiVersionOf) }),
      ...(childOf(fields, 'kind') && { kind: byResource(({ kind }) => kind) }),
      metadata: select(raw(scale), 'metadata'),
      // A Scale to zero leaves the field out.
      spec: mapLiteral([
        [stringLiteral('replicas'), cel`${selectOptional(raw(scale), 'spec', 'replicas')}.orValue(0)`],
      ]),
    });
    return {
      ...alwaysPresent(builder.define(name, dyn(expr)), ...resources.flatMap(shapesOf)),
      required: ['metadata', 'spec'],
    };
  };
  return {
    requestTypes,
    object: workload('object', 'workload'),
    oldObject: workload('oldObject', 'oldWorkload'),
    name: raw('request.name'),
  };
}
