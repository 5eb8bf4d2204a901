import { apiVersionOf, kindName, type ApiResource } from '../../src/k8s/kinds.js';

/** Fetches a path of the API server as JSON. */
export type Get = (path: string) => Promise<unknown>;

interface VersionedKind {
  group: string;
  version: string;
  kind: string;
}

interface Schema {
  $ref?: string;
  allOf?: Schema[];
  type?: string;
  format?: string;
  default?: unknown;
  enum?: string[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-patch-merge-key'?: string;
  'x-kubernetes-group-version-kind'?: VersionedKind[];
}

interface OpenApi {
  components: { schemas: Record<string, Schema> };
  paths: Record<
    string,
    {
      get?: { 'x-kubernetes-action'?: string; 'x-kubernetes-group-version-kind': VersionedKind };
      parameters?: { name: string; in: string; schema: Schema }[];
    }
  >;
}

interface Discovered {
  name: string;
  kind: string;
  namespaced: boolean;
  verbs: string[];
  group?: string;
  version?: string;
}

// OpenAPI calls these query parameters strings, but admission receives them as lists.
const REPEATED_PARAMETERS: Record<string, Schema> = {
  command: { type: 'array', items: { type: 'string' } },
  ports: { type: 'array', items: { type: 'integer', format: 'int32' } },
};

const sortedEntries = <T>(entries: Iterable<[string, T]>): [string, T][] =>
  [...entries].sort(([left], [right]) => (left < right ? -1 : 1));

/** Group versions that the server itself implements, each group's preferred one first. */
async function builtinVersions(get: Get): Promise<{ group: string; version: string }[]> {
  const { items } = (await get('/apis/apiregistration.k8s.io/v1/apiservices')) as {
    items: {
      metadata: { labels?: Record<string, string> };
      spec: { group?: string; version: string; versionPriority: number };
    }[];
  };
  return items
    .filter(({ metadata }) => metadata.labels?.['kube-aggregator.kubernetes.io/automanaged'] === 'onstart')
    .map(({ spec }) => ({ ...spec, group: spec.group ?? '' }))
    .concat({ group: 'apiregistration.k8s.io', version: 'v1', versionPriority: 0 }) // it does not register itself
    .sort((a, b) =>
      a.group === b.group ? b.versionPriority - a.versionPriority : a.group < b.group ? -1 : 1,
    );
}

/** The bodies of CONNECT requests have no schema of their own: they are the endpoint's query parameters. */
function connectOptions({ paths }: OpenApi): [string, Schema][] {
  return Object.values(paths).flatMap(({ get, parameters = [] }): [string, Schema][] => {
    if (get?.['x-kubernetes-action'] !== 'connect') return [];
    const kind = get['x-kubernetes-group-version-kind'];
    const properties: Record<string, Schema> = { apiVersion: { type: 'string' }, kind: { type: 'string' } };
    for (const parameter of parameters) {
      if (parameter.in !== 'query') continue;
      properties[parameter.name] = REPEATED_PARAMETERS[parameter.name] ?? parameter.schema;
    }
    return [[`core.v1.${kind.kind}`, { properties, 'x-kubernetes-group-version-kind': [kind] }]];
  });
}

/** Writes schemas in the notation that src/k8s/builtins.ts reads, collecting the named types they reach. */
class Notation {
  readonly types = new Map<string, string>();
  /** By `type.field`, the values of the field, or of its items. */
  readonly enums = new Map<string, string[]>();

  constructor(private readonly schemas: ReadonlyMap<string, Schema>) {}

  named(id: string): string {
    if (id.endsWith('.resource.Quantity')) return 'quantity';
    const schema = this.schemas.get(id);
    if (!schema) throw new Error(`OpenAPI refers to ${id} without defining it`);
    if (!schema.properties) return this.of(schema);

    const name = id.split('.').slice(-3).join('.');
    if (!this.types.has(name)) {
      this.types.set(name, ''); // ends the recursion of a type that contains itself
      const fields = sortedEntries(Object.entries(schema.properties));
      this.types.set(name, fields.map(([field, type]) => `${field}:${this.of(type)}`).join(' '));
      for (const [field, type] of fields) {
        const values = (type.items ?? type.additionalProperties ?? type).enum;
        if (values) this.enums.set(`${name}.${field}`, values);
      }
    }
    return name;
  }

  private of(schema: Schema): string {
    const id = referenceOf(schema);
    if (id) return this.named(id);
    if (schema.items) return `[${this.mergeKeys(schema, schema.items).join(',')}]${this.of(schema.items)}`;
    if (schema.additionalProperties) return `{}${this.of(schema.additionalProperties)}`;
    if (['int32', 'byte', 'date-time', 'int-or-string'].includes(schema.format ?? '')) return schema.format!;
    return schema.type === undefined || schema.type === 'object' ? 'any' : schema.type;
  }

  private mergeKeys(list: Schema, item: Schema): string[] {
    const patchKey = list['x-kubernetes-patch-merge-key'];
    const keys = list['x-kubernetes-list-map-keys'] ?? (patchKey ? [patchKey] : []);
    const fields = this.schemas.get(referenceOf(item) ?? '')?.properties;
    return keys.map((key) => {
      const fallback = fields?.[key]?.default;
      return typeof fallback === 'string' && fallback !== '' ? `${key}=${fallback}` : key;
    });
  }
}

const referenceOf = (schema: Schema): string | undefined =>
  (schema.allOf?.[0] ?? schema).$ref?.split('/').pop();

/** The source of src/k8s/builtins.generated.ts for the server behind `get`. */
export async function renderBuiltins(get: Get): Promise<string> {
  const resources: ApiResource[] = [];
  const bodies = new Set<string>();
  const schemas = new Map<string, Schema>();

  for (const { group, version } of await builtinVersions(get)) {
    const path = `/${group ? 'apis' : 'api'}/${apiVersionOf({ group, version })}`;
    const openApi = (await get(`/openapi/v3${path}`)) as OpenApi;
    for (const [id, schema] of [...Object.entries(openApi.components.schemas), ...connectOptions(openApi)]) {
      schemas.set(id, schema);
    }
    const discovered = ((await get(path)) as { resources: Discovered[] }).resources;
    for (const [name, row] of sortedEntries(discovered.map((row) => [row.name, row]))) {
      const { kind, namespaced, verbs } = row;
      bodies.add(kindName({ group: row.group ?? group, version: row.version ?? version, kind }));
      if (name.includes('/')) continue;
      const children = discovered.filter((other) => other.name.startsWith(`${name}/`));
      resources.push({
        group,
        version,
        kind,
        plural: name,
        namespaced,
        preferred: !resources.some((other) => other.group === group && other.kind === kind),
        verbs: verbs.toSorted(),
        subresources: children.map((child) => child.name.slice(name.length + 1)).sort(),
      });
    }
  }

  const notation = new Notation(schemas);
  const kinds = new Map<string, VersionedKind & { type: string }>();
  for (const [id, schema] of schemas) {
    for (const { group, version, kind } of schema['x-kubernetes-group-version-kind'] ?? []) {
      const name = kindName({ group, version, kind });
      if (bodies.delete(name)) kinds.set(name, { group, version, kind, type: notation.named(id) });
    }
  }
  if (bodies.size > 0) throw new Error(`OpenAPI has no schema for ${[...bodies].join(', ')}`);

  const { gitVersion } = (await get('/version')) as { gitVersion: string };
  const rows = (values: unknown[]): string =>
    `[\n${values.map((row) => `  ${JSON.stringify(row)},\n`).join('')}]`;
  return `// Written by scripts/generate-builtins.ts from a real API server. Do not edit; read it through builtins.ts.
import type { ApiResource, KindRef } from './kinds.js';

export const KUBERNETES_VERSION: string = '${/\d+\.\d+\.\d+/.exec(gitVersion)?.[0]}';

export const RESOURCES: readonly ApiResource[] = ${rows(resources)};

export const BODIES: readonly (Required<KindRef> & { readonly type: string })[] = ${rows(sortedEntries(kinds).map(([, body]) => body))};

export const TYPES: readonly (readonly [name: string, fields: string])[] = ${rows(sortedEntries(notation.types))};

export const ENUMS: readonly (readonly [field: string, values: readonly string[]])[] = ${rows(sortedEntries(notation.enums))};
`;
}
