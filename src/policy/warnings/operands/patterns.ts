import type { Json } from '../../../util/json.js';
import { quote } from '../../../util/text.js';
import type { Comparison } from '../outline/comparison.js';
import { labelKeyOf, type Field } from '../outline/fields.js';
import { isOrdering } from './types.js';

/** Anchors, escapes, classes, alternatives and `.+`: what a glob takes letter for letter. `CORP\dave` and `HOST$` are users. */
const REGEX_SIGNS =
  /^\^|[a-z\d*)\]]\$$|\\(\.|[dw][*+{])|\[\^?\w-\w|\([\w.-]+\|[\w.|-]+\)|\.\+|(^|[-/:])\.\*$/;

export const looksLikeRegex = (text: string): boolean => REGEX_SIGNS.test(text);

/** The glob that means the same as a regular expression, if there is one. */
export function globFor(regex: string): string | undefined {
  const glob = regex
    .replace(/^\^|\$$/g, '')
    .replace(/\.[*+]/g, '*')
    .replaceAll('\\.', '.');
  return /[\\^$[\](){}|+]/.test(glob) ? undefined : glob;
}

/** `team-*`: in a regular expression that star repeats the dash. */
const GLOB_AS_REGEX = /^[\w./:-]*[-/:]\*[\w./:*-]*$/;

const NAMING_FIELD = /^(image|name|namespace|username|[a-z][A-Za-z]*Name)$/;

/** RBAC's lists, an Ingress's hosts, annotations and arguments may well hold a star. These don't. */
function holdsNoPattern(field: Field): boolean {
  const { steps, of, shape, declaredAs = '' } = field;
  const last = steps.at(-1);
  if (labelKeyOf(field) !== undefined || of === 'images' || last === 'image') return true;
  if (steps.at(-2) === 'metadata') return last === 'name' || last === 'namespace';
  if (shape.type !== 'scalar' || (declaredAs.startsWith('.') && of !== 'request')) return false;
  const isNamed = typeof last === 'string' && declaredAs.endsWith(`.${last}`) && NAMING_FIELD.test(last);
  return (
    isNamed || /\.(UserInfo\.groups|HostPathVolumeSource\.path|VolumeMount\.mountPath)$/.test(declaredAs)
  );
}

function fixFor({ operator, form }: Comparison, wanted: 'like' | 'matches'): string {
  if (form === 'cel')
    return wanted === 'like' ? 'use startsWith(), endsWith() or matches()' : 'use matches()';
  if (form === 'filter') return `use ${wanted}, in a condition under satisfies`;
  return operator.startsWith('not') ? `use ${wanted}, under not or none` : `use ${wanted}`;
}

/** A glob or a regular expression that is given to an operator which takes it for something else. */
export function aboutPattern(field: Field, value: Json, comparison: Comparison): string | undefined {
  const { operator, form } = comparison;
  if (typeof value !== 'string' || form === 'mutation' || isOrdering(comparison)) return undefined;
  if (operator === 'matches')
    return GLOB_AS_REGEX.test(value)
      ? `in a regular expression * repeats the character before it; for the glob ${quote(value)}, ${form === 'cel' ? 'write .* and anchor it with ^ and $' : 'use like'}`
      : undefined;
  if (!holdsNoPattern(field)) return undefined;
  if (operator === 'like') {
    const glob = globFor(value);
    return looksLikeRegex(value)
      ? `like takes a glob, and ${quote(value)} is a regular expression; ${glob ? `write ${quote(glob)}, or ` : ''}use matches`
      : undefined;
  }
  const name = form === 'cel' || form === 'filter' ? 'this' : operator;
  if (looksLikeRegex(value))
    return `${name} takes ${quote(value)} letter for letter; for a regular expression, ${fixFor(comparison, 'matches')}`;
  return value.includes('*')
    ? `${name} takes the * in ${quote(value)} for a star; for a glob, ${fixFor(comparison, 'like')}`
    : undefined;
}
