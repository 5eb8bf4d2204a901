// Calls of JMESPath's functions and Kyverno's, as CEL. An argument of the wrong type is an error in both.
import { suggestion } from '../../../../util/suggest.js';
import { counted } from '../../../../util/text.js';
import { and, TRUE } from '../../../cel-printer.js';
import type { OfItem } from '../expressions/lists.js';
import type { Names } from '../expressions/names.js';
import { assumed, type Term } from '../expressions/term.js';
import { ARITHMETIC_FUNCTIONS } from './arithmetic.js';
import type { JmesFunction } from './call.js';
import { STANDARD_FUNCTIONS } from './standard.js';
import { TEXT_FUNCTIONS } from './text.js';
import { TIME_FUNCTIONS } from './time.js';

const FUNCTIONS: Readonly<Record<string, JmesFunction>> = {
  ...STANDARD_FUNCTIONS,
  ...ARITHMETIC_FUNCTIONS,
  ...TEXT_FUNCTIONS,
  ...TIME_FUNCTIONS,
};

export function callOf(name: string, given: readonly (Term | OfItem)[], names: Names): Term {
  const known = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
  if (name === 'random')
    throw names.refusal(
      'random() gives another result each time, and a rule must give the same on every replica',
    );
  if (!known)
    throw names.refusal(
      `the function ${name}() is not translated${suggestion(name, Object.keys(FUNCTIONS))}`,
    );
  const { arity = Math.max(given.length, 1), takesNull = [], translate } = known;
  if (given.length !== arity)
    throw names.refusal(`${name}() takes ${counted(arity, 'argument')}, not ${given.length}`);

  const needsValue = (at: number): boolean => takesNull !== 'all' && !takesNull.includes(at);
  const term = (at: number): Term => {
    const one = given[at];
    if (typeof one !== 'object')
      throw names.refusal(`argument ${at + 1} of ${name}() must be a value, without &`);
    // Reading it where it is null is an error too, and reads better than the test.
    return needsValue(at) && one.optional ? assumed(one) : one;
  };
  const ofItem = (at: number): OfItem => {
    const one = given[at];
    if (typeof one !== 'function')
      throw names.refusal(`argument ${at + 1} of ${name}() must be an expression, as in &name`);
    return one;
  };
  const terms = given.flatMap((one, at) => (typeof one === 'object' ? [term(at)] : []));
  const result = translate({ term, ofItem, terms, names, value: (at) => term(at).value });
  const needs = given.flatMap((one, at) =>
    typeof one === 'object' ? [one.valid ?? TRUE, needsValue(at) ? one.present : TRUE] : [],
  );
  return { ...result, valid: and(...needs) };
}
