import { stringLiteral } from '../../../cel-printer.js';
import { editCel, type CelTokens } from '../../admission-policy/cel-tokens.js';

/** How a field's name is written where it is no CEL name. */
const ESCAPES: Record<string, string> = { underscores: '__', dot: '.', dash: '-', slash: '/' };

function fieldName(written: string): string {
  if (written.startsWith('`')) return written.slice(1, -1);
  const name = written.replace(
    /__(underscores|dot|dash|slash)__/g,
    (_, word: string) => ESCAPES[word] ?? word,
  );
  return name === written ? name.replace(/^__([a-z]+)__$/, '$1') : name;
}

/** The brace of the literal whose type's name starts here. */
function braceAfter(tokens: CelTokens, start: number): number | undefined {
  if (!tokens.isRoot(start, 'Object') && !tokens.isRoot(start, 'JSONPatch')) return undefined;
  let at = start + 1;
  while (tokens.at(at) === '.') at += 2;
  return tokens.at(at) === '{' ? at : undefined;
}

/** `Object.spec{replicas: 1}` as `{'replicas': 1}`. */
export function structsAsMaps(source: string): string {
  const keys = new Set<number>();
  return editCel(source, (tokens, at) => {
    if (keys.has(at)) return { span: [at, at], text: stringLiteral(fieldName(tokens.at(at))).text };
    const brace = braceAfter(tokens, at);
    if (brace === undefined) return undefined;
    for (const [first] of tokens.items(brace)) keys.add(tokens.at(first) === '?' ? first + 1 : first);
    return { span: [at, brace], text: '{' };
  });
}
