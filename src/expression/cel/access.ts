import { SyntaxProblem } from '../../util/errors.js';
import { suggestion } from '../../util/suggest.js';
import { compileAs, constant, excerpt, type Code, type Run, type CelScope } from './code.js';
import { keyNamedBy, type Access } from './forms.js';
import { requestResourceOf } from './library/authorizer.js';
import { fail, quoteText } from './meter.js';
import type { NodeOf } from './parse.js';
import {
  asKey,
  entryOf,
  isBox,
  isCelList,
  isCelMap,
  celKindOf,
  lift,
  NONE,
  Optional,
  type Val,
} from './values.js';

/** `a.b`, `a[b]` and their optional forms. Once a chain is optional, the rest of it is too. */
export function compileAccess(node: Access, scope: CelScope): Code {
  const optional = node.op === '.?' || node.op === '[?]';
  const variable = compileVariable(node, scope);
  if (variable && !optional) return { kind: 'dyn', run: variable };
  if (variable) return { kind: 'optional', run: (frame) => optionalOf(variable(frame) ?? undefined) };

  const isField = node.op === '.' || node.op === '.?';
  const parent = isField
    ? compileAs(node.args[0], scope, 'map', 'optional')
    : compileAs(node.args[0], scope, 'map', 'list', 'optional');
  const index = isField ? constant(node.args[1]) : scope.compile(node.args[1], scope);
  const runParent = parent.run;
  const runIndex = index.run;
  const isComputed = index.constant === undefined;
  const place = excerpt(node.args[0], scope);
  return {
    kind: optional || parent.kind === 'optional' ? 'optional' : 'dyn',
    run: (frame) => {
      const container = runParent(frame);
      const key = runIndex(frame);
      if (isComputed && typeof key === 'string') frame.spendOnText(key.length);
      if (optional || container instanceof Optional) return optionalOf(childOf(container, key));
      const child = childOf(container, key);
      return child === undefined ? missing(container, key, place) : child;
    },
  };
}

export function compileHas(node: NodeOf<'.'>, scope: CelScope): Code {
  const variable = compileVariable(node, scope);
  if (variable) return { kind: 'bool', run: (frame) => variable(frame) !== null };
  const { run } = compileAs(node.args[0], scope, 'map', 'optional');
  const key = node.args[1];
  return { kind: 'bool', run: (frame) => childOf(run(frame), key) !== undefined };
}

function compileVariable(node: Access, scope: CelScope): Run | undefined {
  const [parent] = node.args;
  if (parent.op !== 'id' || parent.args !== 'variables' || scope.names.has('variables')) return undefined;
  const name = keyNamedBy(node);
  if (name === undefined) throw new SyntaxProblem('name the variable, as in variables.name', node.start);
  if (scope.variables.has(name)) return (frame) => frame.source.variable(name);
  const fix = suggestion(name, [...scope.variables]) || '; declare it under variables, before its first use';
  throw new SyntaxProblem(`unknown variable ${quoteText(name)}${fix}`, node.pos);
}

const optionalOf = (value: Val | undefined): Optional => (value === undefined ? NONE : new Optional(value));

function childOf(container: Val, key: Val): Val | undefined {
  if (isCelMap(container)) return entryOf(container, asKey(key));
  if (container instanceof Optional)
    return container.value === undefined ? undefined : childOf(container.value, key);
  if (key === 'requestResource' && isBox(container) && container.kind === 'authorizer')
    return requestResourceOf(container);
  if (!isCelList(container)) return undefined;
  const at = asKey(key);
  if (typeof at !== 'bigint') return fail(`a list is indexed by int, not by ${celKindOf(key)}`);
  return at >= 0n && at < container.length ? lift(container[Number(at)]) : undefined;
}

function missing(container: Val, key: Val, place: string): null {
  const name = typeof key === 'string' ? quoteText(key) : String(asKey(key) ?? celKindOf(key));
  if (isCelList(container)) fail(`index ${name} is out of range: ${place} has ${container.length} items`);
  if (!isCelMap(container))
    fail(`no such key ${name}: ${place} is ${container === null ? 'null' : celKindOf(container)}`);
  // A field that is written as null is absent, but reading it is no mistake.
  if (typeof key === 'string' && Object.getOwnPropertyDescriptor(container, key)?.value === null) return null;
  return fail(`no such key ${name} in ${place}; test with has(), or read it with .? and orValue()`);
}
