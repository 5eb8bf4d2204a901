import type { Shape } from '../../k8s/builtins.js';
import { childOf, covers, EACH, fieldsAt, unionOf, type FieldSet } from '../../k8s/field-set.js';
import { apiVersionOf, POD, type ApiResource } from '../../k8s/kinds.js';
import { WORKLOADS } from '../../k8s/workloads.js';
import {
  and,
  atom,
  binary,
  cel,
  choose,
  dyn,
  listed,
  literal,
  macro,
  quoted,
  select,
  type Code,
} from './cel/code.js';
import { certain, childOf as itemOf, fieldAt, type Term } from './cel/term.js';
import { Untranslatable, type VapBuilder } from './vap-builder.js';
import { oldTerm, shapesOf, type Target, type View } from './view.js';

/** A map of `dyn` values. A key that starts with `?` takes an optional, and is left out if that is empty. */
function record(fields: Record<string, Code>): Code {
  const entries = Object.entries(fields).map(([key, value]) =>
    key.startsWith('?') ? cel`?${quoted(key.slice(1))}: ${value}` : cel`${quoted(key)}: ${dyn(value)}`,
  );
  return cel`{${listed(entries)}}`;
}

const under = (
  fields: FieldSet | undefined,
  ...steps: readonly (string | typeof EACH)[]
): FieldSet | undefined => steps.reduce((inner, step) => inner && childOf(inner, step), fields);

const fieldNames = (shapes: readonly Shape[]): string[] =>
  shapes.flatMap((shape) => (shape.type === 'object' ? [...shape.fields.keys()] : []));

/** CEL can't change a map, so this builds another from the fields that are read. */
function copy(term: Term, fields: FieldSet, changes: Record<string, Code>): Code {
  const keys = childOf(fields, EACH) ? fieldNames(term.shapes) : [...fields.named.keys()];
  return record({
    ...Object.fromEntries(keys.map((key) => [`?${key}`, select(term.code, key, '?')])),
    ...changes,
  });
}

/** The API server gives a pod, but not a template, requests equal to the limits that have none. */
function withDefaultRequests(spec: Term, fields: FieldSet): Code {
  const lists = ['containers', 'initContainers'].flatMap((list) => {
    const read = under(fields, list, EACH);
    const requests = under(fields, list, EACH, 'resources', 'requests');
    if (!read || !requests) return [];
    if (childOf(requests, EACH))
      throw new Untranslatable(
        "it reads all of a container's requests, and CEL can't default them to its limits as a pod's are",
      );
    const container = itemOf(fieldAt(spec, list), atom('container'));
    const resources = fieldAt(container, 'resources');
    const amounts = [...requests.named.keys()].map((name): [string, Code] => {
      const [request, limit] = ['requests', 'limits'].map((key) =>
        select(select(resources.code, key, '?'), name, '?'),
      );
      return [`?${name}`, cel`${request ?? ''}.or(${limit ?? ''})`];
    });
    const defaulted = copy(resources, under(read, 'resources') ?? read, {
      '?requests': cel`optional.of(${dyn(record(Object.fromEntries(amounts)))})`,
    });
    const item = choose(
      atom('container.?resources.?limits.hasValue()'),
      copy(container, read, { '?resources': cel`optional.of(${dyn(defaulted)})` }),
      container.code,
    );
    return [
      [
        `?${list}`,
        macro(
          select(spec.code, list, '?'),
          'optMap',
          'items',
          dyn(macro(atom('items'), 'map', 'container', item)),
        ),
      ] as const,
    ];
  });
  return lists.length > 0 ? copy(spec, fields, Object.fromEntries(lists)) : spec.code;
}

const resourcesOf = (targets: readonly Target[]): ApiResource[] => [
  ...new Set(targets.flatMap(({ resource }) => (resource === '*' ? [] : [resource]))),
];

function templateOf(workload: Code): Code {
  const at = (keys: readonly string[]): Code => keys.reduce((code, key) => select(code, key), workload);
  return WORKLOADS.reduce(
    (usual, { kind, templateAt }) =>
      choose(binary(atom('request.kind.kind'), '==', quoted(kind)), at(templateAt), usual),
    at(['spec', 'template']),
  );
}

const OWNER_KINDS = Object.fromEntries(WORKLOADS.map(({ kind, through }) => [kind, through ?? kind]));
const INHERITED = ['labels', 'annotations', 'finalizers'];

export interface TemplateView extends View {
  /** Whether an UPDATE leaves the pod as it was. */
  readonly isSamePod: Code;
}

/** A workload, as the pod that its template would make. `fields` is what is read of that pod. */
export function templateView(
  direct: View,
  fields: FieldSet,
  readsResources: boolean,
  builder: VapBuilder,
): TemplateView {
  const { targets } = direct;
  const shapes = shapesOf(POD);
  const podFrom = (workload: Code, [templateName, podName]: readonly [string, string]) => {
    const template = builder.define(templateName, templateOf(workload));
    const name = cel`${workload}.metadata.name`;
    const inherited = INHERITED.map((key): [string, Code] => [`?${key}`, cel`${template}.?metadata.?${key}`]);
    const owner = {
      apiVersion: cel`${workload}.apiVersion`,
      kind: cel`${literal(OWNER_KINDS)}[request.kind.kind]`,
      name,
      controller: literal(true),
    };
    const metadata = record({
      generateName: binary(name, '+', quoted('-')),
      namespace: atom('request.namespace'),
      ...Object.fromEntries(inherited),
      ...(under(fields, 'metadata', 'ownerReferences') && { ownerReferences: cel`[${record(owner)}]` }),
    });
    const written = { ...fieldAt(certain(template, ...shapes), 'spec'), code: cel`${template}.spec` };
    const read = readsResources ? under(fields, 'spec') : undefined;
    const spec = read ? withDefaultRequests(written, read) : written.code;
    const pod = builder.define(
      podName,
      dyn(record({ apiVersion: quoted('v1'), kind: quoted('Pod'), metadata, spec })),
    );
    const term: Term = { ...certain(pod, ...shapes), required: ['metadata', 'spec'], isNullFree: true };
    return { term, template, pod };
  };
  const now = podFrom(direct.object.code, ['template', 'pod']);
  const before = podFrom(atom('oldObject'), ['oldTemplate', 'oldPod']);
  return {
    targets,
    kind: POD,
    object: now.term,
    oldObject: oldTerm(targets, before.term),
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
export function scaleView({ targets }: View, fields: FieldSet, builder: VapBuilder): View {
  if (!covers(IN_SCALE, fields))
    throw new Untranslatable(
      'it reads more of the workload than its name and spec.replicas, and a Scale holds no more',
    );
  const resources = resourcesOf(targets);
  const byResource = (value: (resource: ApiResource) => string): Code =>
    cel`${literal(Object.fromEntries(resources.map((resource) => [`${resource.group}/${resource.plural}`, value(resource)])))}[request.resource.group + '/' + request.resource.resource]`;
  const workload = (scale: string, name: string): Term => {
    const code = record({
      ...(childOf(fields, 'apiVersion') && { apiVersion: byResource(apiVersionOf) }),
      ...(childOf(fields, 'kind') && { kind: byResource(({ kind }) => kind) }),
      metadata: atom(`${scale}.metadata`),
      // A Scale to zero leaves the field out.
      spec: atom(`{'replicas': ${scale}.?spec.?replicas.orValue(0)}`),
    });
    return {
      ...certain(builder.define(name, dyn(code)), ...resources.flatMap(shapesOf)),
      required: ['metadata', 'spec'],
    };
  };
  return {
    targets,
    object: workload('object', 'workload'),
    oldObject: workload('oldObject', 'oldWorkload'),
    name: atom('request.name'),
  };
}
