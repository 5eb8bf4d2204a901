import { NAMESPACE } from '../k8s/kinds.js';
import { NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';
import { EvaluationError, UnavailableError } from '../util/errors.js';
import { digest, isLarge, type Hold } from './hold.js';

export interface Held {
  /** For each kind, the version that a watch must have reached to show every write whose hold was dropped. */
  readonly floors: Readonly<Record<string, ResourceVersion>>;
  readonly holds: readonly Hold[];
}

export interface HeldClaim {
  readonly hold: Hold;
  readonly value: string;
}

/** In bytes of stored holds. */
export interface Caps {
  readonly perNamespace: number;
  /** Past this, only namespaces that hold little get more. */
  readonly total: number;
}

// A pod's hold is 120 to 250 bytes, and etcd refuses an object over 1.5 MiB.
export const DEFAULT_CAPS: Caps = { perNamespace: 128 * 1024, total: 768 * 1024 };

/** A third of `total` is kept in reserve, of which a namespace may have a sixteenth of what is left. */
const fromReserve = ({ total }: Caps, used: number): number => ((total * 4) / 3 - used) / 16;

/** By counter and slot. Each draft copies its set, which would otherwise file a large hold's claims again. */
const claimsOfLarge = new WeakMap<Hold, Map<string, Map<string, string>>>();

function filedClaims(hold: Hold): Map<string, Map<string, string>> {
  let filed = claimsOfLarge.get(hold);
  if (filed) return filed;
  claimsOfLarge.set(hold, (filed = new Map<string, Map<string, string>>()));
  for (const { counter, slot, value } of hold.claims)
    filed.set(counter, (filed.get(counter) ?? new Map<string, string>()).set(slot, value));
  return filed;
}

/** A set of holds, filed by what they claim, with the floors that account for the ones that were dropped. */
export class HoldSet {
  readonly holds = new Map<string, Hold>();
  readonly floors: Map<string, ResourceVersion>;
  private readonly byCounter = new Map<string, Map<string, Map<Hold, string>>>();
  private readonly large = new Set<Hold>();
  private readonly bytesByNamespace = new Map<string, number>();
  private bytes = 0;

  constructor({ floors, holds }: Held = { floors: {}, holds: [] }) {
    this.floors = new Map(Object.entries(floors));
    for (const hold of holds) this.add(hold);
  }

  get contents(): Held {
    return { floors: Object.fromEntries(this.floors), holds: [...this.holds.values()] };
  }

  claimsOn(counter: string, slot: string): HeldClaim[] {
    if (this.holds.size === 0) return [];
    const key = digest(slot);
    const claims = Array.from(this.byCounter.get(counter)?.get(key) ?? [], ([hold, value]) => ({
      hold,
      value,
    }));
    for (const hold of this.large) {
      const value = filedClaims(hold).get(counter)?.get(key);
      if (value !== undefined) claims.push({ hold, value });
    }
    return claims;
  }

  hasRoomFor({ namespace, line: { length } }: Hold, caps: Caps): boolean {
    const inNamespace = (this.bytesByNamespace.get(namespace) ?? 0) + length;
    if (inNamespace > caps.perNamespace) return false;
    return this.bytes + length <= caps.total || inNamespace <= fromReserve(caps, this.bytes);
  }

  whyNoRoomFor(hold: Hold, caps: Caps): Error | undefined {
    if (this.hasRoomFor(hold, caps)) return undefined;
    if (hold.line.length > caps.perNamespace) {
      return new EvaluationError(
        `the object makes ${hold.claims.length} new claims, too many to hold at once; add them in steps`,
      );
    }
    const where = this.bytes + hold.line.length > caps.total ? '' : ' in this namespace';
    return new UnavailableError(`too many writes${where} are still being admitted`);
  }

  add(hold: Hold): void {
    this.withdraw(hold.id);
    this.holds.set(hold.id, hold);
    this.account(hold, hold.line.length);
    if (isLarge(hold)) return void this.large.add(hold);
    for (const { counter, slot, value } of hold.claims) {
      const slots = this.byCounter.get(counter) ?? new Map<string, Map<Hold, string>>();
      this.byCounter.set(
        counter,
        slots.set(slot, (slots.get(slot) ?? new Map<Hold, string>()).set(hold, value)),
      );
    }
  }

  addAll({ holds, floors }: HoldSet): void {
    for (const hold of holds.values()) this.add(hold);
    for (const [kind, floor] of floors) this.raiseFloor(kind, floor);
  }

  /** Removes a hold whose write was never admitted. */
  withdraw(id: string): void {
    const hold = this.holds.get(id);
    if (!hold) return;
    this.holds.delete(id);
    this.account(hold, -hold.line.length);
    if (this.large.delete(hold)) return;
    for (const { counter, slot } of hold.claims) {
      const slots = this.byCounter.get(counter);
      slots?.get(slot)?.delete(hold);
      if (slots?.get(slot)?.size === 0) slots.delete(slot);
      if (slots?.size === 0) this.byCounter.delete(counter);
    }
  }

  /** Removes a hold whose outcome any watch shows once it has reached `version`. */
  drop(hold: Hold, version: ResourceVersion): void {
    this.withdraw(hold.id);
    this.raiseFloor(hold.kind, version);
    // A replica that has seen the object but not its Namespace would file it in the wrong group.
    this.raiseFloor(NAMESPACE.kind, hold.namespaceVersion);
  }

  raiseFloor(kind: string, version: ResourceVersion): void {
    if (version > (this.floors.get(kind) ?? NO_VERSION)) this.floors.set(kind, version);
  }

  private account({ namespace }: Hold, bytes: number): void {
    const left = (this.bytesByNamespace.get(namespace) ?? 0) + bytes;
    if (left > 0) this.bytesByNamespace.set(namespace, left);
    else this.bytesByNamespace.delete(namespace);
    this.bytes += bytes;
  }
}
