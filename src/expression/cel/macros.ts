import {
  resultOrError,
  compileAs,
  compileCondition,
  compileOptional,
  excerpt,
  lazySlot,
  withName,
  type Code,
  type Frame,
  type Run,
  type CelScope,
} from './code.js';
import type { Binding, Fallback, Loop } from './forms.js';
import { sortByKeys } from './library/lists.js';
import { fail, quoteText, type CelError } from './meter.js';
import { sizeOf } from './parse.js';
import {
  BuiltMap,
  entryOf,
  isCelList,
  isCelMap,
  keysOf,
  celKindOf,
  lift,
  NONE,
  Optional,
  typedKey,
  type Val,
} from './values.js';

/** Binds the loop's variables for each element and calls `visit`, until that returns true. */
type Walk = (frame: Frame, visit: (item: Val, key: Val | number) => boolean) => void;

const STEPS_PER_ROUND = 3;

const slotReader = (slot: number): Code => ({ kind: 'dyn', run: (frame) => frame.slots[slot] ?? null });

export function compileLoop(loop: Loop, outer: CelScope): Code {
  const [walk, scope] = compileWalk(loop, outer);
  const collect =
    (keeps: Run<boolean> | undefined, transform?: Run): Run<Val[]> =>
    (frame) => {
      const results: Val[] = [];
      walk(frame, (item) => {
        if (!keeps || keeps(frame)) results.push(transform ? transform(frame) : item);
        return false;
      });
      return results;
    };
  const guard = loop.guard && compileCondition(loop.guard, scope);

  switch (loop.name) {
    case 'all':
    case 'exists':
      return {
        kind: 'bool',
        run: quantify(walk, compileCondition(loop.body, scope), loop.name === 'exists'),
      };
    case 'exists_one':
    case 'existsOne': {
      const matching = collect(compileCondition(loop.body, scope));
      return { kind: 'bool', run: (frame) => matching(frame).length === 1 };
    }
    case 'filter':
      return { kind: 'list', run: collect(compileCondition(loop.body, scope)) };
    case 'map':
    case 'transformList':
      return { kind: 'list', run: collect(guard, scope.compile(loop.body, scope).run) };
    case 'sortBy':
      return { kind: 'list', run: sortBy(walk, scope.compile(loop.body, scope).run) };
    case 'transformMap':
      return { kind: 'map', run: transformMap(walk, guard, scope.compile(loop.body, scope).run) };
    case 'transformMapEntry':
      return { kind: 'map', run: mergeEntries(walk, guard, compileAs(loop.body, scope, 'map').run) };
  }
}

function compileWalk(loop: Loop, outer: CelScope): [Walk, CelScope] {
  const { run } = compileAs(loop.range, outer, 'list', 'map');
  const itemSlot = outer.newSlot();
  const keySlot = outer.newSlot();
  const hasKey = loop.key !== undefined;
  let scope = withName(outer, loop.item, slotReader(itemSlot));
  if (hasKey) scope = withName(scope, loop.key, slotReader(keySlot));

  // Each round pays for its whole body at once, which spares every operator from counting itself.
  const steps = STEPS_PER_ROUND + sizeOf(loop.body) + (loop.guard ? sizeOf(loop.guard) : 0);
  const place = excerpt(loop.range, outer);
  const walk: Walk = (frame, visit) => {
    const range = run(frame);
    if (isCelList(range)) {
      for (let at = 0; at < range.length; at++) {
        frame.spend(steps);
        if (hasKey) frame.slots[keySlot] = BigInt(at);
        if (visit((frame.slots[itemSlot] = lift(range[at])), at)) return;
      }
      return;
    }
    if (!isCelMap(range)) fail(`${loop.name}() needs a list or a map, but ${place} is ${celKindOf(range)}`);
    for (const key of keysOf(range, frame)) {
      frame.spend(steps);
      const typed = (frame.slots[keySlot] = typedKey(range, key));
      if (visit((frame.slots[itemSlot] = hasKey ? lift(entryOf(range, key)) : typed), typed)) return;
    }
  };
  return [walk, scope];
}

/** One `decisive` element settles the result, whatever failed before it. */
function quantify(walk: Walk, condition: Run<boolean>, decisive: boolean): Run {
  return (frame) => {
    let result = !decisive as boolean | CelError;
    walk(frame, () => {
      const outcome = resultOrError(condition, frame);
      if (outcome === decisive || result === !decisive) result = outcome;
      return outcome === decisive;
    });
    if (typeof result === 'boolean') return result;
    throw result;
  };
}

function sortBy(walk: Walk, keyOf: Run): Run {
  return (frame) => {
    const entries: { item: Val; key: Val }[] = [];
    walk(frame, (item) => {
      entries.push({ item, key: keyOf(frame) });
      return false;
    });
    return sortByKeys(entries, frame);
  };
}

function transformMap(walk: Walk, keeps: Run<boolean> | undefined, transform: Run): Run {
  return (frame) => {
    const results = new BuiltMap();
    walk(frame, (_, key) => {
      if (!keeps || keeps(frame)) results.put(typeof key === 'number' ? BigInt(key) : key, transform(frame));
      return false;
    });
    return results;
  };
}

function mergeEntries(walk: Walk, keeps: Run<boolean> | undefined, transform: Run): Run {
  return (frame) => {
    const results = new BuiltMap();
    walk(frame, () => {
      if (keeps && !keeps(frame)) return false;
      const entries = transform(frame);
      if (!isCelMap(entries)) fail(`transformMapEntry() must make maps, but made ${celKindOf(entries)}`);
      for (const key of keysOf(entries, frame)) {
        frame.spend(STEPS_PER_ROUND);
        if (typeof key === 'string') frame.spendOnText(key.length);
        if (results.has(key)) fail(`transformMapEntry() made the key ${quoteText(String(key))} twice`);
        results.put(typedKey(entries, key), lift(entryOf(entries, key)));
      }
      return false;
    });
    return results;
  };
}

export function compileBinding(binding: Binding, outer: CelScope): Code {
  const slot = outer.newSlot();
  if (binding.form === 'bind') {
    const value = outer.compile(binding.value, outer);
    // A value that fails is computed again at each use, so it pays each time.
    const steps = sizeOf(binding.value);
    const paid: Run = (frame) => {
      frame.spend(steps);
      return value.run(frame);
    };
    const body = outer.compile(
      binding.body,
      withName(outer, binding.name, lazySlot(slot, { ...value, run: paid })),
    );
    return {
      kind: body.kind,
      run: (frame) => {
        frame.slots[slot] = undefined;
        return body.run(frame);
      },
    };
  }

  const optional = compileOptional(binding.value, outer);
  const scope = withName(outer, binding.name, slotReader(slot));
  const wraps = binding.form === 'optMap';
  const body = wraps ? scope.compile(binding.body, scope).run : compileOptional(binding.body, scope);
  return {
    kind: 'optional',
    run: (frame) => {
      if ((frame.slots[slot] = optional(frame).value) === undefined) return NONE;
      return wraps ? new Optional(body(frame)) : body(frame);
    },
  };
}

/** `or` and `orValue` evaluate their argument only when they need it. */
export function compileFallback({ form, value, otherwise }: Fallback, scope: CelScope): Code {
  const optional = compileOptional(value, scope);
  const fallback = form === 'or' ? compileOptional(otherwise, scope) : scope.compile(otherwise, scope).run;
  return {
    kind: form === 'or' ? 'optional' : 'dyn',
    run: (frame) => {
      const first = optional(frame);
      if (first.value === undefined) return fallback(frame);
      return form === 'or' ? first : first.value;
    },
  };
}
