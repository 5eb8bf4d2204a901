import { isList, isObject, type Value } from '../../util/json.js';
import { misspelt } from '../../util/suggest.js';
import { quote } from '../../util/text.js';
import { compileWalk } from '../path-steps.js';
import { parsePath, type Step } from '../path-syntax.js';
import type { Path } from '../path.js';
import type { Scope } from '../scope.js';

/** Why a step leads nowhere from any of `values`, unless that is plain from the path. */
function deadEnd(step: Step, values: readonly Value[], isLast: boolean): string | undefined {
  if (step.type === 'filter') return 'no item passes its filter';
  if (step.type !== 'key') return undefined;
  if (values.every(isList)) return `"${step.key}" is looked for in a list; put [*] before it`;
  const meant = misspelt(
    step.key,
    values.flatMap((value) => (isObject(value) ? Object.keys(value) : [])),
  );
  if (meant !== undefined) return `there is no "${step.key}", but there is ${quote(meant)}`;
  return isLast ? undefined : `there is no "${step.key}"`;
}

/** The steps are parsed again, so that no compiled path has to keep them. */
function whereItEnds(path: Path, scope: Scope): string | undefined {
  const syntax = parsePath(path.text);
  const steps = syntax.steps.slice(syntax.root === 'variables' ? 1 : 0);
  let values = [path.start(scope)];
  if (values[0] === undefined)
    return steps.length > 0 && syntax.root !== 'variables' ? `there is no ${syntax.root}` : undefined;
  for (const step of steps) {
    if (step.type === 'path') return undefined;
    const walk = compileWalk([step]);
    const next: Value[] = [];
    for (const value of values)
      walk(value, undefined, (found) => found !== undefined && next.push(found), scope);
    if (next.length === 0) return deadEnd(step, values, step === steps.at(-1));
    values = next;
  }
  return undefined;
}

const withDeadEnd = (text: string, path: Path, scope: Scope): string =>
  [text, ...scope.aside(() => whereItEnds(path, scope))].join(': ');

/** Of a path that gave no value. */
export const whyNoValue = (path: Path, scope: Scope): string =>
  withDeadEnd(`${path.text} ${path.plural ? 'yields nothing' : 'is missing'}`, path, scope);

export const describeValue = (path: Path, value: Value, scope: Scope): string =>
  value === undefined ? whyNoValue(path, scope) : `${path.text} is ${quote(value)}`;

export function describeValues(path: Path, values: readonly Value[], scope: Scope): string {
  if (values.length === 0) return whyNoValue(path, scope);
  const text = `${path.text} yields ${quote(values.map((value) => value ?? null))}`;
  return values.every((value) => value === undefined) ? withDeadEnd(text, path, scope) : text;
}
