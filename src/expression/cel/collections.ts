import { mapTogether } from '../suspension.js';
import { compileAs, compileOptional, constant, type CelScope, type Code, type Run } from './code.js';
import type { Node, NodeOf } from './parse.js';
import { BuiltMap, type Val } from './values.js';

interface Entry {
  /** Gives `undefined` for an entry that is to be left out. */
  readonly run: Run<Val | undefined>;
  readonly constant?: Val;
}

function compileEntry(node: Node, scope: CelScope): Entry {
  if (node.op !== '?_') return scope.compile(node, scope);
  const optional = compileOptional(node.args, scope);
  return { run: (frame) => optional(frame).value };
}

export function compileListLiteral(node: NodeOf<'list'>, scope: CelScope): Code {
  const items = node.args.map((item) => compileEntry(item, scope));
  if (items.every((item) => item.constant !== undefined)) return constant(items.map((item) => item.constant));
  const all: Run<(Val | undefined)[]> = (frame) => mapTogether(items, (item) => item.run(frame));
  if (!node.args.some(({ op }) => op === '?_')) return { kind: 'list', run: all };
  return { kind: 'list', run: (frame) => all(frame).filter((item) => item !== undefined) };
}

export function compileMapLiteral(node: NodeOf<'map'>, scope: CelScope): Code {
  const entries = node.args.map(([key, value]) => ({
    key: compileAs(key, scope, 'string', 'int', 'uint', 'bool').run,
    value: compileEntry(value, scope).run,
  }));
  return {
    kind: 'map',
    run: (frame) => {
      frame.spend(2 * entries.length);
      const map = new BuiltMap();
      for (const entry of entries) {
        const key = entry.key(frame);
        if (typeof key === 'string') frame.spendOnText(key.length);
        map.put(key, entry.value(frame));
      }
      return map;
    },
  };
}
