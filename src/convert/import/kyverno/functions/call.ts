import type { CelExpr } from '../../../cel-printer.js';
import type { OfItem } from '../expressions/lists.js';
import type { Names } from '../expressions/names.js';
import { certain, listsOf, TYPE_SHAPES, type Term } from '../expressions/term.js';

export interface Call {
  /** The argument at a position. */
  readonly term: (at: number) => Term;
  readonly value: (at: number) => CelExpr;
  /** One that is written as `&expression`. */
  readonly ofItem: (at: number) => OfItem;
  readonly terms: readonly Term[];
  readonly names: Names;
}

export interface JmesFunction {
  /** Absent if it takes any number. */
  readonly arity?: number;
  /** The positions at which null is no error. */
  readonly takesNull?: readonly number[] | 'all';
  readonly translate: (call: Call) => Term;
}

export const taking = (
  arity: number | undefined,
  translate: JmesFunction['translate'],
  takesNull?: JmesFunction['takesNull'],
): JmesFunction => ({
  arity,
  translate,
  takesNull,
});

export const textResult = (expr: CelExpr): Term => certain(expr, 'string');

export const booleanResult = (expr: CelExpr): Term => certain(expr, 'boolean');

export const numberResult = (expr: CelExpr): Term => certain(expr, 'number');

export const TEXTS = listsOf([TYPE_SHAPES.string]);
