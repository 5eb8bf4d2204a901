import { exactField, exactItems } from '../../k8s/api-server/exact-integers.js';
import type { JsonObject } from '../../util/json.js';
import { fail, type Meter } from './meter.js';

/** What each kind of box holds. Two boxes of one kind are equal when their contents are `===`. */
interface Contents {
  double: number;
  uint: bigint;
  /** One character a byte. */
  bytes: string;
  /** Billionths. */
  quantity: bigint;
  /** Nanoseconds since 1970. */
  timestamp: bigint;
  /** Nanoseconds. */
  duration: bigint;
  type: string;
  url: string;
  ip: string;
  cidr: string;
  semver: string;
  format: string;
  authorizer: JsonObject;
  pathCheck: JsonObject;
  groupCheck: JsonObject;
  resourceCheck: JsonObject;
  decision: JsonObject;
}

/** A scalar that JavaScript has no primitive for. `text` is how it was written, or a timestamp's zone. */
export class Box<K extends keyof Contents> {
  constructor(
    readonly kind: K,
    readonly value: Contents[K],
    readonly text?: string,
  ) {}
}

export class Optional {
  constructor(readonly value: Val | undefined) {}
}

export const NONE = new Optional(undefined);

type Boxes = { [K in keyof Contents]: Box<K> };
export type AnyBox = Boxes[keyof Contents];

/** Input is never converted: its lists and objects serve as they are, and `lift` types each item as it is read. */
export type Item = Val | number | undefined;
export type List = readonly Item[];
export type MapKey = string | bigint | boolean;
export type CelMap = JsonObject | Map<MapKey, Val>;
export type Val = null | boolean | bigint | string | List | CelMap | Optional | AnyBox;

export interface Kinds extends Boxes {
  null_type: null;
  bool: boolean;
  int: bigint;
  string: string;
  list: List;
  map: CelMap;
  optional: Optional;
}

export type Kind = keyof Kinds;

/** What is known of a value before evaluation: `dyn` is anything. */
export type StaticKind = Kind | 'dyn';

export const INT_LIMIT = 2n ** 63n;
const UINT_LIMIT = 2n ** 64n;

export const double = (value: number): Box<'double'> => new Box('double', value);

export const int = (value: bigint): bigint =>
  value >= -INT_LIMIT && value < INT_LIMIT ? value : fail('integer overflow');

export const uint = (value: bigint): Box<'uint'> =>
  value >= 0n && value < UINT_LIMIT ? new Box('uint', value) : fail('unsigned integer overflow');

export function lift(item: Item): Val {
  if (isCelList(item)) return exactItems(item) ?? item;
  if (typeof item !== 'number') return item ?? null;
  return Number.isInteger(item) && Math.abs(item) < 2 ** 63 ? BigInt(item) : double(item);
}

export const isCelList = (value: Item): value is List => Array.isArray(value);

export const isBox = (value: Item): value is AnyBox => value instanceof Box;

export const isCelMap = (value: Val): value is CelMap => celKindOf(value) === 'map';

export function celKindOf(value: Val): Kind {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'boolean') return 'bool';
  if (value === null) return 'null_type';
  if (isCelList(value)) return 'list';
  if (isBox(value)) return value.kind;
  return value instanceof Optional ? 'optional' : 'map';
}

/** The number inside an int, a uint or a double. */
export function numberIn(value: Val): bigint | number | undefined {
  if (typeof value === 'bigint') return value;
  return isBox(value) && (value.kind === 'double' || value.kind === 'uint') ? value.value : undefined;
}

/** Equal numbers are one key, whatever their types. */
export function asKey(value: Val): MapKey | undefined {
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  const number = numberIn(value);
  if (typeof number !== 'number') return number;
  return Number.isInteger(number) ? BigInt(number) : undefined;
}

/** A map that an expression makes. It remembers which of its keys were written as uints. */
export class BuiltMap extends Map<MapKey, Val> {
  unsignedKeys?: Set<MapKey>;

  /** `undefined` leaves the key out. */
  put(written: Val, value: Val | undefined): void {
    const key = asKey(written) ?? fail(`a map's key can't be ${celKindOf(written)}`);
    const isUnsigned = celKindOf(written) === 'uint';
    if (this.has(key) && isUnsigned !== (this.unsignedKeys?.has(key) ?? false))
      fail(`a map can't have the key ${String(key)} both as an int and as a uint`);
    if (isUnsigned) (this.unsignedKeys ??= new Set()).add(key);
    if (value === undefined) this.delete(key);
    else this.set(key, value);
  }
}

export const typedKey = (map: CelMap, key: MapKey): Val =>
  typeof key === 'bigint' && map instanceof BuiltMap && map.unsignedKeys?.has(key) ? uint(key) : key;

/** A `null` field of the input is absent, as it is everywhere else in a policy. */
export function entryOf(map: CelMap, key: MapKey | undefined): Val | undefined {
  if (map instanceof Map) return key === undefined ? undefined : map.get(key);
  if (typeof key !== 'string' || !Object.hasOwn(map, key)) return undefined;
  const field = map[key];
  const exact = typeof field === 'number' && !Number.isSafeInteger(field) ? exactField(map, key) : undefined;
  return exact ?? lift(field) ?? undefined;
}

const sortedKeys = new WeakMap<JsonObject, readonly string[]>();

/** Input keys come sorted, so that a result never depends on how an object was serialised or projected. */
export function keysOf(map: CelMap, meter: Meter): readonly MapKey[] {
  if (map instanceof Map) {
    meter.spend(map.size);
    return [...map.keys()];
  }
  let keys = sortedKeys.get(map);
  if (keys === undefined) {
    keys = Object.keys(map)
      .filter((key) => (map[key] ?? null) !== null)
      .sort();
    sortedKeys.set(map, keys);
  }
  return keys;
}
