import { argAt, partsOf, type Expr } from '../model/expr.js';
import { textIn } from '../model/logic.js';
import { SPRINTF, STRING_OF } from '../model/operations.js';
import { COLLECTION, T } from '../model/types.js';
import { isCallOf, writtenItems } from '../model/values.js';
import { Printer } from './printer.js';
import { hintFor } from './variables.js';

/** The value that a part shows, if a template shows it just as Rego does. */
function shownAsItIs(part: Expr): Expr {
  if (isCallOf(part, STRING_OF)) return argAt(part, 0);
  const [value, other] = (isCallOf(part, SPRINTF) && writtenItems(argAt(part, 1))) || [];
  if (!value || other) return part;
  const plain =
    { '%v': ~(COLLECTION | T.NULL), '%d': T.NUMBER, '%s': T.STRING | T.BOOL }[textIn(argAt(part, 0)) ?? ''] ??
    0;
  return (value.type.bits & ~plain) === 0 ? value : part;
}

/** Undefined if a part computes something from what only a message can read, such as `current`. */
export function printedMessage(message: Expr, printer: Printer): string | undefined {
  const parts = message.op === 'text' ? message.args : [message];
  // Either character would change what the braces after it mean.
  const isSafe = !parts.slice(0, -1).some((part) => /[\\{]$/.test(textIn(part) ?? ''));
  const pieces = (isSafe ? parts : [message]).map((part) => {
    const shown = shownAsItIs(part);
    return printer.template(
      shown,
      shown === message ? 'message' : shown === part ? `${hintFor(part)}Text` : hintFor(shown),
    );
  });
  return pieces.includes(undefined) ? undefined : pieces.join('');
}

const LONGEST_NAME = 48;

/** A rule is named after the first words of its message. */
export function nameForMessage(message: Expr): string {
  const parts = [...partsOf(message).values()];
  const wording = parts.find((part) => part.op === 'text' || textIn(part)?.includes(' ')) ?? message;
  const text = (wording.op === 'text' ? wording.args : [wording]).map(textIn).join(' ');
  const words =
    text
      .toLowerCase()
      .replace(/'|%\w/g, '')
      .match(/[a-z][a-z\d]*/g) ?? [];
  return words.reduce<string>((name, _, at) => {
    const longer = words.slice(0, at + 1).join('-');
    return longer.length <= LONGEST_NAME ? longer : name;
  }, 'violation');
}
