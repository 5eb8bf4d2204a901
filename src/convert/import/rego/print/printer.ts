// Expressions as CEL, and as paths and conditions where those mean exactly the same.
import {
  binary,
  cel,
  commaSeparated,
  conditional,
  macro,
  NULL,
  raw,
  select,
  type CelExpr,
} from '../../../cel-printer.js';
import { fieldStep } from '../../builders/paths.js';
import { fallbackText } from '../../builders/shorter-conditions.js';
import { escapeTemplate } from '../../builders/templates.js';
import { allHold, anyHolds, negated, quantified, type Test } from '../../builders/tests.js';
import { argAt, reads, same, type Expr } from '../model/expr.js';
import { negate, textIn, YES } from '../model/logic.js';
import { guardAndRest, loopClauseOf, type LoopClause } from '../model/queries.js';
import { COLLECTION, mayBeSet, T } from '../model/types.js';
import { constantCel, has, isPartial, stepsOf, writtenItems } from '../model/values.js';
import { RegoProblem } from '../syntax/tree.js';
import { conditionFor } from './conditions.js';
import { readIfPresent } from './guards.js';
import { PrintScope } from './scope.js';
import { typeTest } from './type-test.js';
import { hintFor } from './variables.js';

/** CEL's own bound. Checked here as well, since text that is too long may be far too long to make. */
const MAX_LENGTH = 100_000;

/** Null if it is missing, where any other is an empty optional. */
const isNullable = ({ op }: Expr): boolean => op === 'root' || op === 'lookup';

export class Printer {
  constructor(readonly scope: PrintScope) {}

  /** Valid only where its guards hold. */
  value(expr: Expr): CelExpr {
    if (expr.op === 'get') {
      const [container, key] = [argAt(expr, 0), argAt(expr, 1)];
      return container.type.bits & T.SET
        ? cel`${this.optional(expr)}.value()`
        : this.step(this.value(container), key, '');
    }
    return isPartial(expr) && !isNullable(expr) ? cel`${this.optional(expr)}.value()` : this.shared(expr);
  }

  /** The path of a variable is given only if there is to be one anyway, or with `hint`. */
  path(expr: Expr, hint?: string): string | undefined {
    if (expr.op === 'root') return expr.id === 'now' ? undefined : expr.id;
    if (expr.op === 'var') return this.scope.nameOf(expr);
    const direct = expr.op === 'get' ? this.fieldPath(argAt(expr, 0), argAt(expr, 1)) : undefined;
    if (direct !== undefined || expr.type.holdsSets || !this.scope.isOutsideLoops(expr)) return direct;
    if (expr.op === 'lookup' || (this.scope.deservesName(expr) && expr.op !== 'get'))
      return this.shared(expr).text;
    return hint === undefined ? undefined : this.variable(expr, hint);
  }

  /** The path of a variable that holds it. */
  variable(expr: Expr, hint: string): string {
    return this.scope.variableFor(expr, hint, () => ({
      cel: (expr.op === 'get' ? this.optional(expr) : this.unshared(expr)).text,
    }));
  }

  /** Like `path`, for where no step will follow, and so a default can. */
  wholePath(expr: Expr, hint?: string): string | undefined {
    const [value, otherwise] = expr.op === 'orElse' && !expr.isRule ? expr.args : [];
    const fallback = otherwise?.op === 'const' ? fallbackText(otherwise.value) : undefined;
    const path = value && fallback !== undefined ? this.path(value) : undefined;
    return path === undefined ? this.path(expr, hint) : `${path} ?? ${fallback ?? ''}`;
  }

  /** For an operand that is read as a template. */
  template(expr: Expr, hint?: string): string | undefined {
    const text = textIn(expr);
    const path = text === undefined ? this.wholePath(expr, hint) : undefined;
    return text === undefined ? path && `{{ ${path} }}` : escapeTemplate(text);
  }

  test(expr: Expr): Test {
    return this.scope.deservesName(expr) ? { cel: this.value(expr) } : this.unsharedTest(expr);
  }

  private unsharedTest(expr: Expr): Test {
    if (expr.op === 'and') return allHold(...expr.args.map((arg) => this.test(arg)));
    if (expr.op === 'or') return anyHolds(...expr.args.map((arg) => this.test(arg)));
    if (expr.op === 'some') return this.some(expr);
    if (expr.op !== 'not')
      return {
        cel: ['get', 'call'].includes(expr.op) && isPartial(expr) ? this.value(expr) : this.unshared(expr),
        spec: conditionFor(expr, this),
      };
    const inner = argAt(expr, 0);
    if (this.scope.deservesName(inner)) return negated(this.test(inner));
    if (inner.op === 'and' || inner.op === 'or')
      return (inner.op === 'or' ? allHold : anyHolds)(...inner.args.map((arg) => this.test(negate(arg))));
    return inner.op === 'some' && argAt(inner, 3).op === 'not'
      ? this.some(inner, 'every')
      : negated(this.test(inner));
  }

  private fieldPath(container: Expr, key: Expr): string | undefined {
    const [parent, text] = [mayBeSet(container.type) ? undefined : this.path(container), textIn(key)];
    if (parent === undefined || text !== undefined) return parent && parent + fieldStep(text ?? '');
    if (key.op === 'const')
      return container.type.bits === T.ARRAY && key.type.bits === T.INT && Number(key.value) >= 0
        ? `${parent}[${Number(key.value)}]`
        : undefined;
    const inner = container.type.bits === T.OBJECT && key.type.bits === T.STRING ? this.path(key) : undefined;
    return inner && `${parent}[${inner}]`;
  }

  private step(container: CelExpr, key: Expr, mark: '' | '?'): CelExpr {
    const text = textIn(key);
    return text === undefined ? cel`${container}[${mark}${this.value(key)}]` : select(container, text, mark);
  }

  /** Of an expression that is partial. */
  private optional(expr: Expr): CelExpr {
    if (expr.op !== 'get') return this.shared(expr);
    const [container, key] = [argAt(expr, 0), argAt(expr, 1)];
    const parent = container.op === 'get' ? this.optional(container) : this.shared(container);
    // CEL's own reading of a list fails for a key that is no int.
    const mayFail = container.type.bits & T.SET || (container.type.bits & T.ARRAY && key.type.bits !== T.INT);
    return mayFail ? cel`${parent}.at(${this.value(key)})` : this.step(parent, key, '?');
  }

  private orDefault(expr: Expr, otherwise: CelExpr): CelExpr {
    if (!isPartial(expr)) return this.value(expr);
    const value = this.optional(expr);
    return isNullable(expr)
      ? conditional(binary(value, '!=', NULL), value, otherwise)
      : cel`${value}.orValue(${otherwise})`;
  }

  private shared(expr: Expr): CelExpr {
    if (expr.op === 'lookup')
      return raw(this.scope.variableFor(expr, hintFor(expr), () => ({ lookup: this.lookup(expr) })));
    return this.scope.deservesName(expr)
      ? this.scope.nameFor(expr, hintFor(expr), () => this.unshared(expr))
      : this.unshared(expr);
  }

  private lookup(expr: Expr & { op: 'lookup' }): { kind: string } & Record<string, string | undefined> {
    const [namespace, wanted] = expr.args.map((arg) =>
      arg.type.bits === T.NULL ? undefined : this.template(arg, hintFor(arg)),
    );
    return expr.by === 'name'
      ? { kind: expr.kind, namespace, name: wanted }
      : { kind: expr.kind, namespace, by: expr.by, equals: wanted };
  }

  private unshared(expr: Expr): CelExpr {
    const printed = this.printed(expr);
    if (printed.text.length > MAX_LENGTH)
      throw new RegoProblem('with its functions written out at each call, this is too long for CEL');
    return printed;
  }

  private printed(expr: Expr): CelExpr {
    const args = (): CelExpr[] => expr.args.map((arg) => this.value(arg));
    const at = (position: number): CelExpr => this.value(argAt(expr, position));
    switch (expr.op) {
      case 'const':
        return constantCel(expr.value, expr.type.bits === T.SET);
      case 'root':
        return raw(expr.id);
      case 'var':
        return raw(this.scope.nameOf(expr));
      case 'missing':
        return raw('optional.none()');
      case 'has':
        return this.presence(argAt(expr, 0));
      case 'orElse':
        return this.orDefault(argAt(expr, 0), at(1));
      case 'truthy': {
        const value = this.orDefault(argAt(expr, 0), raw('false'));
        return argAt(expr, 0).type.bits === T.BOOL ? value : binary(value, '!=', raw('false'));
      }
      case 'eq':
        return binary(
          readIfPresent(expr) && !isNullable(argAt(expr, 0)) && !same(has(argAt(expr, 0)), YES)
            ? this.orDefault(argAt(expr, 0), NULL)
            : at(0),
          '==',
          at(1),
        );
      case 'is':
        return typeTest(at(0), expr.bits, argAt(expr, 0).type.bits);
      case 'not':
      case 'and':
      case 'or':
      case 'some':
        return this.unsharedTest(expr).cel;
      case 'if':
        return conditional({ ...at(0), mayFail: true }, at(1), at(2));
      case 'call':
        return expr.operation.print(...args());
      case 'array':
        return cel`[${commaSeparated(args())}]`;
      case 'object':
        return cel`{${commaSeparated(expr.args.flatMap((value, position) => (position % 2 === 0 ? [] : this.entry(argAt(expr, position - 1), value))))}}`;
      case 'text':
      case 'concat':
        return args().reduce((sum, part) => binary(sum, '+', part));
      case 'flatMap':
        return this.flatMap(expr);
      default:
        throw new Error(`${expr.op} was to be replaced before printing`);
    }
  }

  /** `input.review` is an object whose fields may be missing. */
  private entry(key: Expr, value: Expr): CelExpr {
    const isOfRequest = value.op === 'get' && stepsOf(value)[0].op === 'root';
    return isOfRequest
      ? cel`?${this.value(key)}: ${this.optional(value)}`
      : cel`${this.value(key)}: ${this.value(value)}`;
  }

  private presence(value: Expr): CelExpr {
    const optional = this.optional(value);
    if (isNullable(value)) return binary(optional, '!=', NULL);
    const [, parent, field] = /^([\w.]+)\.\?(\w+)$/.exec(optional.text) ?? [];
    return parent && value.op === 'get' && !isPartial(argAt(value, 0))
      ? raw(`has(${parent}.${field ?? ''})`)
      : cel`${optional}.hasValue()`;
  }

  /** What a loop goes through, and the variables that it needs. */
  private range({ over, key, item }: LoopClause, body: Expr): [range: CelExpr, variables: Expr[]] {
    const { bits } = over.type;
    const range =
      bits & ~COLLECTION
        ? cel`rego.items(${over.op === 'get' ? this.optional(over) : this.shared(over)})`
        : this.orDefault(over, raw(bits === T.OBJECT ? '{}' : '[]'));
    if (bits === T.OBJECT && !reads(body, item)) return [range, [key]];
    return [range, bits & T.OBJECT || reads(body, key) ? [key, item] : [item]];
  }

  private some(expr: Expr, quantifier: 'some' | 'every' = 'some'): Test {
    const [loop, body] = [loopClauseOf(expr), argAt(expr, 3)];
    const [range, variables] = this.range(loop, body);
    const { result, bind } = this.scope.within(variables, () => ({
      names: variables.map((variable) => this.scope.nameOf(variable)),
      test: this.test(quantifier === 'every' ? argAt(body, 0) : body),
    }));
    const { names, test } = result;
    const whole = macro(
      range,
      quantifier === 'some' ? 'exists' : 'all',
      names.join(', '),
      bind?.(test.cel) ?? test.cel,
    );
    const path = bind ? undefined : this.itemsPath(loop, body);
    return { cel: whole, spec: quantified(quantifier, { path, cel: range }, names.at(-1) ?? '', test).spec };
  }

  /** Yields the loop's items, or its keys if `body` reads only those. A path can't give both. */
  itemsPath({ over, key, item }: LoopClause, body: Expr, hint?: string): string | undefined {
    const isByKey = over.type.bits === T.OBJECT && !over.type.hasOtherKeys && !reads(body, item);
    const path = reads(body, key) && !isByKey ? undefined : this.path(over, hint);
    return path && path + (isByKey ? '.*~' : '[*]');
  }

  private flatMap(expr: Expr): CelExpr {
    const [loop, body] = [loopClauseOf(expr), argAt(expr, 3)];
    const [range, variables] = this.range(loop, body);
    const [guard, rest] = guardAndRest('flatMap', body);
    const items = writtenItems(rest);
    const only = items?.length === 1 ? items[0] : undefined;
    const { result, bind } = this.scope.within(variables, () => ({
      names: variables.map((variable) => this.scope.nameOf(variable)).join(', '),
      test: same(guard, YES) ? [] : [this.value(guard)],
      value: this.value(only ?? rest),
    }));
    const { names, test, value } = result;
    const method = variables.length > 1 ? 'transformList' : 'map';
    if (bind) {
      const list = only ? cel`[${value}]` : value;
      return cel`${macro(range, method, names, bind(test[0] ? conditional({ ...test[0], mayFail: true }, list, raw('[]')) : list))}.flatten()`;
    }
    if (only && value.text === names && same(only, loop.item))
      return test[0] ? macro(range, 'filter', names, test[0]) : range;
    const mapped = macro(range, method, names, {
      ...value,
      text: [...test, value]
        .map(({ text }) => text)
        .join(test[0] && test[0].text.length + value.text.length > 80 ? ',\n' : ', '),
    });
    return only ? mapped : cel`${mapped}.flatten()`;
  }
}
