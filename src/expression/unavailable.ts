import { UnavailableError } from '../util/errors.js';
import type { Scope } from './scope.js';

const STEPS_PER_ERROR = 60;

/** Whether an error is for data that this request won't get, so that the rest may as well be decided without it. */
export const isUnobtainable = (error: unknown, { subject }: Scope): error is UnavailableError =>
  error instanceof UnavailableError && subject.env.willRepeat?.() !== true;

/** `items.some(test)`, where an item that lacks data matters only if no other one passes. */
export function anyPasses<Item>(
  items: readonly Item[],
  scope: Scope,
  test: (item: Item, scope: Scope) => boolean,
): boolean {
  let lack: UnavailableError | undefined;
  for (const item of items) {
    try {
      if (test(item, scope)) return true;
    } catch (error) {
      // An item may rely on those before it, so its own error means nothing while one of them is undecided.
      if (!isUnobtainable(error, scope)) throw lack ?? error;
      lack ??= error;
      scope.spend(STEPS_PER_ERROR);
    }
  }
  if (lack) throw lack;
  return false;
}
