// The contract between the driver and the importer of one source, such as Gatekeeper.
import type { z } from 'zod';
import type { Policy } from '../../policy/policy.js';
import type { ExceptionSpec, PolicySpec } from '../../policy/schema.js';
import type { FieldPath } from '../../util/errors.js';
import { isList, isObject, type JsonObject, type Value } from '../../util/json.js';

export interface Importer {
  /** The source's name, for messages. */
  readonly name: string;
  /** Completes "found no …". */
  readonly expects: string;
  /** Whether the object is one of the source's, even if it can't be converted. */
  recognises(object: JsonObject, input: readonly JsonObject[]): boolean;
  /** Whether another's object is read to convert one of the source's, as a CRD or a parameter is. */
  reads?(object: JsonObject, input: readonly JsonObject[]): boolean;
  /** `input` is every object given. Throws `Unconvertible`. The driver names the result, and checks that it compiles. */
  convert(object: JsonObject, input: readonly JsonObject[]): Conversion | ExceptionConversion | Skipped;
  /** A corrected spec, where compiling shows that the policy would judge otherwise than its source. */
  revise?(spec: PolicySpec, compiled: Policy, warnings: readonly string[]): PolicySpec | undefined;
}

/** The GatePolicy that one object becomes. */
export interface Conversion {
  readonly annotations?: Readonly<Record<string, string>>;
  readonly spec: PolicySpec;
  /** What its owner should know before applying it. */
  readonly notes: readonly string[];
  /** The parts that are left out, such as one of several rules. Each counts as a failure. */
  readonly refused?: readonly Unconvertible[];
  /** By the name of each rule, that of the source's rule which it comes from. */
  readonly origins?: ReadonlyMap<string, string>;
}

export interface ConvertedPolicy extends Pick<Conversion, 'origins'> {
  readonly source: JsonObject;
  readonly name: string;
  readonly spec: PolicySpec;
}

/** The GateException that one object becomes, once the policies have their names. */
export interface ExceptionConversion {
  readonly notes: readonly string[];
  /** Throws `Unconvertible`. */
  exception(policies: readonly ConvertedPolicy[]): ExceptionSpec;
}

/** An object that needs no policy, so that leaving it out is no failure. */
export interface Skipped {
  readonly skippedBecause: string;
}

/** Why an object can't be converted, and which of its fields is the cause. */
export class Unconvertible extends Error {
  constructor(
    message: string,
    readonly path: FieldPath = [],
    /** Where `path` is in another object of the input: that, and how far into the field's text. */
    readonly elsewhere?: { readonly object: JsonObject; readonly offset?: number },
  ) {
    super(message);
  }
}

function withoutNulls(value: Value, freeForm: readonly string[]): Value {
  if (isList(value)) return value.map((item) => withoutNulls(item, freeForm) ?? null);
  if (!isObject(value)) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(
    fields.map(([key, field]) => [key, freeForm.includes(key) ? field : withoutNulls(field, freeForm)]),
  );
}

/**
 * Validates the value of the field at `path`. As for the API server, a null field is an absent one, except inside the
 * fields named in `freeForm`.
 */
export function parseField<Schema extends z.ZodType>(
  schema: Schema,
  value: Value,
  path: FieldPath,
  freeForm: readonly string[] = [],
): z.infer<Schema> {
  const result = schema.safeParse(withoutNulls(value ?? {}, freeForm));
  if (result.success) return result.data;
  const { message = '', path: inner = [] } = result.error.issues[0] ?? {};
  throw new Unconvertible(message.replace(/^Invalid \w+: /, ''), [
    ...path,
    ...inner.filter((step) => typeof step !== 'symbol'),
  ]);
}
