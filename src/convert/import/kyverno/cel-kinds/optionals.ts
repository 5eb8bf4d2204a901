// Optionals that are used by mistake. Kyverno accepts `x.orValue(d)` where `x` is none, and gives `x`.
import { CelTokens, rewriteCel, type TokenSpan } from '../../admission-policy/cel-tokens.js';
import type { Dialect } from '../../admission-policy/translation.js';

/** A variable's definition. */
type Definitions = (name: string) => string | undefined;

const GIVE_OPTIONALS = [
  'of',
  'ofNonZeroValue',
  'none',
  'or',
  'optMap',
  'optFlatMap',
  'first',
  'last',
  'extract',
];

/** How many lists deep the value has optionals: 0 if it is one, and undefined if it has none. */
function optionalDepth(
  tokens: CelTokens,
  span: TokenSpan | undefined,
  definitions: Definitions,
): number | undefined {
  if (!span) return undefined;
  const of = (inner: TokenSpan | undefined): number | undefined => optionalDepth(tokens, inner, definitions);
  const deeper = (depth: number | undefined, by: number): number | undefined =>
    depth === undefined ? undefined : Math.max(depth + by, 0);
  const [, last] = span;
  const [first] = tokens.chainTo(last);
  const open = tokens.partner(last);
  if (open === first && tokens.at(last) === ')') return of([open + 1, last - 1]);
  if (open === first && tokens.at(last) === ']') return deeper(of(tokens.items(open)[0]), 1);
  if (tokens.at(last) === ']') return tokens.at(open + 1) === '?' ? 0 : deeper(of([first, open - 1]), -1);
  if (tokens.at(last) === ')') {
    const name = tokens.at(open - 1);
    if (GIVE_OPTIONALS.includes(name)) return 0;
    if (name === 'dyn' || name === 'bind') return of(tokens.items(open).at(-1));
    if (name === 'filter') return of([first, open - 3]);
    return name === 'map' || name === 'transformList' ? deeper(of(tokens.items(open).at(-1)), 1) : undefined;
  }
  if (tokens.at(last - 1) === '.?') return 0;
  if (first === last - 2 && tokens.isRoot(first, 'variables')) {
    const defined = new CelTokens(definitions(tokens.at(last)) ?? '');
    return optionalDepth(defined, defined.whole, definitions);
  }
  if (first < last && tokens.isField(last)) return of([first, last - 2]);
  const binder = tokens.binderOf(last);
  if (binder === undefined || tokens.at(binder - 1).startsWith('opt')) return undefined;
  if (tokens.at(binder - 1) === 'bind') return of(tokens.items(binder)[1]);
  return deeper(of([0, binder - 3]), -1);
}

const withoutIdleOrValue = (source: string, definitions: Definitions): string =>
  rewriteCel(source, (tokens, at) =>
    tokens.has(at, '.', 'orValue', '(') && optionalDepth(tokens, [0, at - 1], definitions) !== 0
      ? { span: [at, tokens.partner(at + 2)], text: '' }
      : undefined,
  );

/** Tallygate refuses to compare an optional with null unless it is told that this is meant. */
const withDynamicNull = (source: string, definitions: Definitions): string =>
  rewriteCel(source, (tokens, at) =>
    ['==', '!='].includes(tokens.at(at)) &&
    tokens.at(at + 1) === 'null' &&
    optionalDepth(tokens, [0, at - 1], definitions) === 0
      ? { span: [at + 1, at + 1], text: 'dyn(null)' }
      : undefined,
  );

export const optionalsDialect: Dialect = (expression, _, { variables, notes }) => {
  const definitions: Definitions = (name) => variables.find((one) => one.name === name)?.cel;
  const plain = withoutIdleOrValue(expression, definitions);
  if (plain !== expression)
    notes.push(
      'orValue() is left out where it follows no optional, since Kyverno 1.17 ignores it there; to allow for a missing field, read it with .?',
    );
  const compared = withDynamicNull(plain, definitions);
  if (compared !== plain)
    notes.push('an optional is compared with null, which it never equals; test hasValue() instead');
  return compared;
};
