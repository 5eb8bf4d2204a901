import { gunzipSync, gzipSync } from 'node:zlib';
import type { KindCatalog, KindGroups } from '../../k8s/kinds.js';
import { nameOf, type KubeObject } from '../../k8s/kube-object.js';
import type { Compiled } from '../../policy/policy.js';
import { messageOf } from '../../util/errors.js';
import { canonical, dig, own, textAt, type JsonObject, type Value } from '../../util/json.js';

/** One generation of a policy or exception, compiled. */
export interface Versioned {
  readonly name: string;
  readonly generation: number;
  readonly spec: unknown;
  readonly bareKinds: KindGroups;
  readonly bytes: number;
}

export type Compile<Loaded> = (document: Value, catalog: KindCatalog) => Compiled<Loaded>;

/** The fields of status that hold a generation with a copy of its spec. */
export type Earlier = 'lastAccepted' | 'lastEnforced';

/** etcd stores 1.5 MiB by default: room for such a spec, kubectl's copy of it, and two in status. */
const LARGEST_PLAIN_COPY = 256 * 1024;
/** More than the API server takes in one request. */
const LARGEST_SPEC = 4 * 2 ** 20;

// A compressed or omitted copy stands where the spec would. It doesn't compile, so a release that knows neither
// passes over it, and can't take it for another generation's.
export const OMITTED: JsonObject = { omitted: true };
export const isOmitted = (copy: Value): boolean => own(copy, 'omitted') === true;

/** Status is worked out again and again, for the same specs. */
function remembered(work: (spec: JsonObject) => JsonObject): (spec: JsonObject) => JsonObject {
  const results = new WeakMap<JsonObject, JsonObject>();
  return (spec) => {
    const result = results.get(spec) ?? work(spec);
    results.set(spec, result);
    return result;
  };
}

export const packed = remembered((spec) =>
  isOmitted(spec) || 'gzip' in spec ? spec : { gzip: gzipSync(canonical(spec)).toString('base64') },
);

/** A spec as status holds it. */
export const copyOf = remembered((spec) =>
  Buffer.byteLength(JSON.stringify(spec)) > LARGEST_PLAIN_COPY ? packed(spec) : spec,
);

function unpacked(copy: Value): Value {
  const gzip = textAt(copy, 'gzip');
  if (gzip === undefined) return copy;
  const bytes = gunzipSync(Buffer.from(gzip, 'base64'), { maxOutputLength: LARGEST_SPEC });
  return JSON.parse(bytes.toString()) as Value;
}

/** Whatever goes wrong with one policy is that policy's error, and must not keep the others from loading. */
function contained<Loaded>(work: () => Compiled<Loaded>): Compiled<Loaded> {
  try {
    return work();
  } catch (error) {
    const message = `Tallygate failed to compile it: ${messageOf(error)}`;
    return { diagnostics: [{ severity: 'error', place: [], message }] };
  }
}

/** An earlier generation of a policy or exception, if its status has one that compiles. */
export function compileEarlier<Loaded>(
  object: KubeObject,
  which: Earlier,
  catalog: KindCatalog,
  compile: Compile<Loaded>,
): Loaded | undefined {
  const generation = dig(object, 'status', which, 'generation');
  // The enforced spec is stored only while it differs from the accepted one.
  const copy = dig(object, 'status', which, 'spec') ?? dig(object, 'status', 'lastAccepted', 'spec');
  if (generation === undefined || copy === undefined) return undefined;
  const metadata = { name: nameOf(object), generation };
  // It compiled once, so its bare names had a meaning, even if the release of that time recorded none.
  const kinds = catalog.assuming(catalog.oldest);
  return contained(() => compile({ ...object, metadata, spec: unpacked(copy) }, kinds)).value;
}

/** The newest generation, in which a bare kind name means what it did in the last accepted one. */
export function compileLatest<Loaded extends Versioned>(
  object: KubeObject,
  catalog: KindCatalog,
  compile: Compile<Loaded>,
): Compiled<Loaded> {
  const latest = contained(() => compile(object, catalog));
  if (latest.value || !latest.kindNames?.some((name) => Object.hasOwn(catalog.oldest, name))) return latest;
  const earlier = compileEarlier(object, 'lastAccepted', catalog, compile);
  return earlier ? contained(() => compile(object, catalog.assuming(earlier.bareKinds))) : latest;
}
