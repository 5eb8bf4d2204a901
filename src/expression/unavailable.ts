import { UnavailableError } from '../util/errors.js';
import type { Scope } from './scope.js';
import { SUSPENDED } from './suspension.js';

const STEPS_PER_ERROR = 60;

/** `items.some(test)`, where an item whose data is unavailable matters only if no other one passes. */
export function anyPasses<Item>(
  items: readonly Item[],
  scope: Scope,
  test: (item: Item, scope: Scope) => boolean,
): boolean {
  let outage: UnavailableError | undefined;
  for (const item of items) {
    try {
      if (test(item, scope)) return true;
    } catch (error) {
      if (error === SUSPENDED) throw error;
      // An item may rely on those before it, so its own error means nothing while one of them is undecided.
      if (!(error instanceof UnavailableError)) throw outage ?? error;
      outage ??= error;
      scope.spend(STEPS_PER_ERROR);
    }
  }
  if (outage) throw outage;
  return false;
}
