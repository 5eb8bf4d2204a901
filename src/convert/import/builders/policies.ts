import { API_VERSION } from '../../../k8s/api-group.js';
import type { ExceptionSpec, PolicySpec } from '../../../policy/schema.js';
import type { Json, JsonObject, Value } from '../../../util/json.js';

interface PolicyMetadata {
  readonly name: string;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** An importer leaves an unset field undefined, which a document can't hold. Going through JSON drops those fields. */
export const gatePolicy = (metadata: PolicyMetadata, spec: PolicySpec): JsonObject =>
  JSON.parse(JSON.stringify({ apiVersion: API_VERSION, kind: 'GatePolicy', metadata, spec })) as JsonObject;

export const gateException = (name: string, spec: ExceptionSpec): JsonObject =>
  JSON.parse(
    JSON.stringify({ apiVersion: API_VERSION, kind: 'GateException', metadata: { name }, spec }),
  ) as JsonObject;

/** A policy's `params`: those that have a value, or undefined if none has. */
export function policyParams(params: Readonly<Record<string, Value>>): PolicySpec['params'] {
  const entries = Object.entries(params).filter((entry): entry is [string, Json] => entry[1] !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** For a list that is left out of the document when it is empty. */
export const unlessEmpty = <Item>(list: Item[] = []): Item[] | undefined =>
  list.length > 0 ? list : undefined;

/** The same from src and from dist, in a checkout and in an installed package. */
export const LIBRARY_DIRECTORY = new URL('../../../../policies/library/', import.meta.url);
