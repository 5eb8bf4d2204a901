import { EACH, type ReadStep } from '../../k8s/field-set.js';
import type { Read } from '../reads.js';

/** A node in the tree of what an expression reaches. To be in the tree at all is to matter by being present. */
export class ReadOrigin {
  readonly #children = new Map<ReadStep, ReadOrigin>();
  #need: 'presence' | 'keys' | 'whole' = 'presence';

  child(step: ReadStep): ReadOrigin {
    let child = this.#children.get(step);
    if (!child) this.#children.set(step, (child = new ReadOrigin()));
    return child;
  }

  needKeys(): void {
    if (this.#need === 'presence') this.#need = 'keys';
  }

  needWhole(): void {
    this.#need = 'whole';
  }

  /** The fewest reads that cover this tree, given that a read keeps every container on its way. */
  reads(root: string, steps: readonly ReadStep[] = []): Read[] {
    if (this.#need === 'whole') return [{ root, steps }];
    const below = [...this.#children].flatMap(([step, child]) => child.reads(root, [...steps, step]));
    const covered = this.#need === 'keys' ? this.#children.has(EACH) : below.length > 0;
    return covered ? below : [{ root, steps, shallow: true }, ...below];
  }
}

/** A list or map that the expression builds, and where its items may come from. */
export class Built {
  #escaped = false;

  constructor(readonly items: Origins) {}

  needWhole(): void {
    if (this.#escaped) return;
    this.#escaped = true;
    needWhole(this.items);
  }
}

/** Everywhere that a value may have come from. An optional has the origins of what it holds. */
export type Origins = readonly (ReadOrigin | Built)[];

/** Bindings can double the origins at every level. Past this many, they are read whole and followed no further. */
const MOST_ORIGINS = 64;

export function union(...all: readonly Origins[]): Origins {
  const origins = [...new Set(all.flat())];
  return origins.length > MOST_ORIGINS ? needWhole(origins) : origins;
}

export const descend = (origins: Origins, step: ReadStep): Origins =>
  union(...origins.map((origin) => (origin instanceof ReadOrigin ? [origin.child(step)] : origin.items)));

/** Returns no origins: whatever is done with the value afterwards is covered. */
export function needWhole(origins: Origins): Origins {
  for (const origin of origins) origin.needWhole();
  return [];
}

export function needKeys(origins: Origins): Origins {
  for (const origin of origins) if (origin instanceof ReadOrigin) origin.needKeys();
  return origins;
}
