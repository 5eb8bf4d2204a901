import { EACH, type ReadStep } from '../k8s/field-set.js';
import type { Value } from '../util/json.js';
import { suggestion } from '../util/suggest.js';
import type { Context, Origin } from './context.js';
import { compileAccessor, compileWalk, type Visit } from './path-steps.js';
import { isPlural, parsePath, type PathSyntax, type Step } from './path-syntax.js';
import { rootGetter, rootPlacer, variableGetter, type Getter } from './roots.js';
import { CONTAINER_ROOTS } from './pod-roots.js';
import type { Located, Scope } from './scope.js';

export interface Path {
  readonly text: string;
  /** Whether it can yield several values, or none. */
  readonly plural: boolean;
  /** Where its values come from, for a name that is bound to them. */
  readonly origins: readonly Origin[];
  /** The root or variable that its steps start from. */
  start: Getter;
  /** The value of a path that is not plural. */
  one: Getter;
  all(scope: Scope): Value[];
  /** `all` with places, which costs more. */
  locate(scope: Scope): Located[];
  /** `locate` without the list, which for a million values would take more memory than the object. */
  each(scope: Scope, visit: (found: Located) => void): void;
}

export interface PathUse {
  /** Only whether each value is there matters. */
  readonly presence?: boolean;
  /** A missing value will be an evaluation error. */
  readonly required?: boolean;
}

/** For its memory, about 200 bytes. */
const STEPS_PER_KEPT_PLACE = 8;

/** Stands in for a path that has an error; a policy with an error is never run. */
const BROKEN: Path = {
  text: '',
  plural: false,
  origins: [],
  start: () => undefined,
  one: () => undefined,
  all: () => [],
  locate: () => [],
  each: () => undefined,
};

/** Records what the steps themselves look at, and returns where their values come from. */
function traceReads({ root, steps }: PathSyntax, context: Context): Origin {
  const walked: ReadStep[] = [];
  for (const step of steps) {
    if (step.type === 'descend') return { root, steps: walked, opaque: true };
    walked.push(step.type === 'key' ? step.key : EACH);
    if (step.type === 'filter')
      context.record({ root, steps: [...walked, ...step.field] }, { presence: !step.test });
  }
  return { root, steps: walked };
}

function startOf(
  syntax: PathSyntax,
  context: Context,
  isFallback: boolean,
): [Getter, readonly Step[]] | undefined {
  const { root, steps, offset } = syntax;
  if (root !== 'variables') {
    const getter = rootGetter(root, context);
    if (Object.hasOwn(CONTAINER_ROOTS, root) && steps[0]?.type === 'key')
      context.warn(`${root} is a list; write ${root}[*].${steps[0].key}`);
    if (getter) return [getter, steps];
    const other =
      root === 'authorizer' ? '; ask it in a cel condition or variable' : suggestion(root, context.names);
    const fix = isFallback && steps.length === 0 ? `; for the text, write '${root}'` : other;
    context.error(`unknown path root "${root}"${fix}`, offset);
    return undefined;
  }
  const [first, ...rest] = steps;
  const name = first?.type === 'key' ? first.key : '';
  const variable = context.variables.get(name);
  if (variable) return [variableGetter(variable), rest];
  const fix =
    suggestion(name, [...context.variables.keys()]) || '; define it under variables, before it is used';
  context.error(`unknown variable "${name}"${fix}`, offset);
  return undefined;
}

function compileFallback(
  { fallback }: PathSyntax,
  context: Context,
): Pick<Path, 'one' | 'origins'> | undefined {
  if (!fallback) return undefined;
  if ('path' in fallback) return compileSyntax(fallback.path, context, {}, true);
  return { one: () => fallback.literal ?? undefined, origins: [] };
}

export function compileSyntax(
  syntax: PathSyntax,
  context: Context,
  use: PathUse = {},
  isFallback = false,
): Path {
  const start = startOf(syntax, context, isFallback);
  if (!start) return BROKEN;
  const [getRoot, steps] = start;
  const origin = traceReads(syntax, context);
  const presence = use.presence === true || steps.at(-1)?.type === 'keys';
  context.record(origin, { presence, required: use.required && !syntax.fallback });

  const fallback = compileFallback(syntax, context);
  const keys = new Map<PathSyntax, Getter>();
  const compileKey = (path: PathSyntax): Getter => {
    const key = keys.get(path) ?? compileSyntax(path, context, {}, true).one;
    keys.set(path, key);
    return key;
  };
  const access = compileAccessor(steps, compileKey);
  const walk = compileWalk(steps, compileKey);
  const place = rootPlacer(syntax.root, context);
  const each: Path['each'] = (scope, visit) => {
    const found: Visit = (value, trail = []) => {
      scope.spend(1);
      visit({ value: value ?? fallback?.one(scope), place: place(scope, trail) });
    };
    walk(getRoot(scope), [], found, scope);
  };
  return {
    text: syntax.text,
    plural: isPlural(syntax),
    origins: [...context.resolve(origin), ...(fallback?.origins ?? [])],
    start: getRoot,
    one: fallback
      ? (scope) => access(getRoot(scope), scope) ?? fallback.one(scope)
      : (scope) => access(getRoot(scope), scope),
    all(scope) {
      const values: Value[] = [];
      walk(getRoot(scope), undefined, (value) => values.push(value ?? fallback?.one(scope)), scope);
      scope.spend(values.length);
      return values;
    },
    each,
    locate(scope) {
      const found: Located[] = [];
      each(scope, (one) => {
        scope.spend(STEPS_PER_KEPT_PLACE);
        found.push(one);
      });
      return found;
    },
  };
}

export function compilePath(source: string, context: Context, use?: PathUse): Path {
  const syntax = context.attempt(() => parsePath(source));
  return syntax ? compileSyntax(syntax, context, use) : BROKEN;
}

/** A path that must yield exactly one value. */
export function compileSinglePath(source: string, context: Context, fix: string, use?: PathUse): Path {
  const path = compilePath(source, context, use);
  if (path.plural) context.error(`${path.text} can yield several values; ${fix}`);
  return path;
}

/** A path whose values are gone through one by one. */
export function compilePluralPath(source: string, context: Context, use?: PathUse): Path {
  const path = compilePath(source, context, use);
  if (path !== BROKEN && !path.plural) {
    context.warn(
      `${path.text} yields one value, even if that is a list; to go through its items, write ${path.text}[*]`,
    );
  }
  return path;
}
