import { compileCel, type CelProgram, type CelValue } from '../../../expression/cel/index.js';
import { literalText, type Node } from '../../../expression/cel/parse.js';
import { ROOTS } from '../../../expression/context.js';
import { EvaluationError } from '../../../util/errors.js';
import type { TranslationEnv } from '../environment.js';
import { Untranslatable } from '../vap-builder.js';

export function programOf(source: string, { bound, variables, programs }: TranslationEnv): CelProgram {
  const key = JSON.stringify([source, ...bound.keys()]);
  const program =
    programs.get(key) ??
    compileCel(source, {
      roots: new Set([...ROOTS.filter((name) => name !== 'variables'), ...bound.keys()]),
      variables: new Set(variables.map(({ name }) => name)),
    });
  programs.set(key, program);
  return program;
}

/** A variable's expression, and the names that are in scope where it is written. */
export function definitionOf(name: string, env: TranslationEnv): [source: string, env: TranslationEnv] {
  const { cel, element } = env.variables.find((variable) => variable.name === name) ?? {};
  if (cel === undefined) throw new Untranslatable(`variables.${name} is a lookup, which needs cluster state`);
  return [cel, { ...env, bound: new Map([...env.bound].filter(([bound]) => bound === element)) }];
}

/** The roots that an expression reads, itself or through variables. */
export function rootsRead(source: string, env: TranslationEnv): string[] {
  const roots = new Set<string>();
  const variables = new Set<string>();
  const collect = (text: string, where: TranslationEnv): void => {
    for (const { root, steps } of programOf(text, where).reads) {
      if (root !== 'variables') roots.add(root);
      else if (typeof steps[0] === 'string') variables.add(steps[0]);
    }
  };
  collect(source, env);
  for (const name of variables) collect(...definitionOf(name, env));
  return [...roots];
}

/** The value of an expression that depends on `params` alone, unless that is an error. */
export function evaluateAtExport(source: string, env: TranslationEnv): CelValue | undefined {
  const { params, bound } = env;
  if (!rootsRead(source, env).every((root) => root === 'params' || bound.get(root)?.known)) return undefined;
  const values = new Map<string, CelValue>();
  const evaluate = (text: string, where: TranslationEnv): CelValue =>
    programOf(text, where).evaluate({
      root: (name) => (name === 'params' ? params : bound.get(name)?.known?.value),
      variable(name) {
        if (!values.has(name)) values.set(name, evaluate(...definitionOf(name, env)));
        return values.get(name);
      },
    });
  try {
    return evaluate(source, env);
  } catch (error) {
    if (error instanceof EvaluationError) return undefined;
    throw error;
  }
}

/** The variable that `variables.name`, `variables.?name` or `variables['name']` reads. */
export function variableRead(node: Node): string | undefined {
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return undefined;
  const [from, key] = node.args;
  if (from.op !== 'id' || from.args !== 'variables') return undefined;
  return typeof key === 'string' ? key : literalText(key);
}

const BEYOND_JSON = [
  'quantity',
  'timestamp',
  'duration',
  'url',
  'bytes',
  'add',
  'sub',
  'of',
  'ofNonZeroValue',
  'none',
  'or',
  'optMap',
  'optFlatMap',
];
const PASSING_ON = ['dyn', 'filter', 'min', 'max', 'sum'];

/** Whether a result may hold a value that paths see in another form: a quantity as a string, an optional as its value. */
export function mayExceedJson(
  node: Node,
  variable: (name: string, isUnwrapped: boolean) => boolean,
  isUnwrapped = false,
): boolean {
  const inner = (child: Node | undefined, unwraps = false): boolean =>
    child !== undefined && mayExceedJson(child, variable, unwraps);
  const name = variableRead(node);
  if (name !== undefined && variable(name, isUnwrapped)) return true;
  switch (node.op) {
    case '.?':
    case '[?]':
      return !isUnwrapped || inner(node.args[0], true);
    case '.':
    case '[]':
      return inner(node.args[0], isUnwrapped);
    case '?_':
      return inner(node.args, true);
    case '?:':
      return node.args.slice(1).some((child) => inner(child, isUnwrapped));
    case 'list':
    case '+':
    case '-':
      return node.args.some((child) => inner(child));
    case 'map':
      return node.args.some(([, value]) => inner(value));
    case 'call':
      return (
        BEYOND_JSON.includes(node.args[0]) || (node.args[0] === 'dyn' && inner(node.args[1][0], isUnwrapped))
      );
    case 'rcall': {
      const [method, receiver, args] = node.args;
      if (method === 'orValue' || method === 'value') return inner(receiver, true) || inner(args[0]);
      if (isUnwrapped && method === 'or') return inner(receiver, true) || inner(args[0], true);
      if (isUnwrapped && ['optMap', 'optFlatMap', 'of'].includes(method))
        return inner(args.at(-1), method === 'optFlatMap');
      if (method === 'map') return inner(args.at(-1)) || inner(receiver);
      return BEYOND_JSON.includes(method) || (PASSING_ON.includes(method) && inner(receiver));
    }
    default:
      return false;
  }
}
