import { formOf } from '../../../expression/cel/forms.js';
import { literalText, parseCel, type Node, type NodeOf } from '../../../expression/cel/parse.js';
import { ROOTS } from '../../../expression/context.js';
import { valueNamed, type TranslationEnv } from '../environment.js';
import { Untranslatable, withinLimit } from '../vap-builder.js';
import { variableName } from '../view.js';
import {
  definitionOf,
  evaluateAtExport,
  mayExceedJson,
  programOf,
  rootsRead,
  variableRead,
} from './cel-analysis.js';
import {
  and,
  raw,
  binary,
  cel,
  conditional,
  dyn,
  FALSE,
  fallible,
  commaSeparated,
  listLiteral,
  literal,
  macro,
  mapLiteral,
  not,
  NULL,
  or,
  stringLiteral,
  select,
  TRUE,
  boolLiteral,
  type CelExpr,
  minus,
  bytesLiteral,
} from '../../cel-printer.js';
import {
  alwaysPresent,
  constantValue,
  nullable,
  SHAPES,
  valueOr,
  type SymbolicValue,
} from './symbolic-value.js';

/** Kubernetes reads a bare suffix or sign as the quantity zero, so a digit is asked for first. */
export const QUANTITY_START = '^[+-]?[.]?[0-9]';

const reasons = (reason: string, names: string): [string, string][] =>
  names.split(' ').map((name) => [name, reason]);

const UNAVAILABLE = new Map([
  ...reasons('which Kubernetes refuses', 'flatten distinct sort sortBy slice reverse image'),
  ...reasons('which Kubernetes lacks', 'like merge isDuration canonical'),
  ...reasons('which Kubernetes 1.30 lacks', 'first last existsOne transformList transformMap'),
  ...reasons('which Kubernetes 1.30 lacks', 'transformMapEntry optional.unwrap unwrapOpt semver isSemver'),
  ...reasons('which Kubernetes 1.30 lacks', 'fieldSelector labelSelector'),
  ...reasons('which Kubernetes 1.30 lacks', 'ip isIP cidr isCIDR'),
  ...reasons('which in Kubernetes depends on how the quantity is written', 'isInteger asInteger'),
]);
/** Of the groups of functions, such as `math.`, these are in Kubernetes 1.30, and these came later. */
const GROUPS = { available: ['optional', 'sets', 'strings'], later: ['ip', 'format'] };

const BINDING_MACROS = ['all', 'exists', 'exists_one', 'filter', 'map', 'optMap', 'optFlatMap'];
const BOOLEAN_OPERATORS = ['&&', '||', '!_', '==', '!=', '<', '<=', '>', '>=', 'in'];
const BOOLEAN_CALLS = [
  'has',
  'all',
  'exists',
  'exists_one',
  'hasValue',
  'matches',
  'startsWith',
  'endsWith',
  'contains',
];

const isOptionalEntry = ({ op }: Node): boolean => op === '?_';
const markOf = (node: Node): string => (isOptionalEntry(node) ? '?' : '');

/** Rewrites a rule's own CEL for the API server, with Tallygate's roots replaced by what they stand for. */
class Translator {
  constructor(
    private readonly source: string,
    private readonly env: TranslationEnv,
    private readonly locals: ReadonlyMap<string, string> = new Map(),
  ) {}

  readonly print = (node: Node): CelExpr => {
    const variable = this.variableRead(node);
    if (variable && (node.op === '.' || node.op === '[]')) return variable;
    if (variable)
      return conditional(binary(variable, '==', NULL), raw('optional.none()'), cel`optional.of(${variable})`);
    if (this.isAuthorizer(node)) return this.authorizer('authorizer');
    if (node.op === '.' && node.args[1] === 'requestResource' && this.isAuthorizer(node.args[0]))
      return this.authorizer('authorizer.requestResource');
    switch (node.op) {
      case 'value':
        return this.value(node);
      case 'id':
        return this.name(node.args);
      case '.':
      case '.?':
        return select(this.print(node.args[0]), node.args[1], node.op === '.' ? '' : '?');
      case '[]':
      case '[?]':
        return cel`${this.print(node.args[0])}[${node.op === '[]' ? '' : '?'}${this.print(node.args[1])}]`;
      case 'list':
        if (!node.args.some(isOptionalEntry)) return listLiteral(node.args.map(this.print));
        return cel`[${commaSeparated(node.args.map((item) => cel`${markOf(item)}${this.entry(item)}`))}]`;
      case 'map':
        return this.map(node);
      case '?_':
        return this.print(node.args);
      case '!_':
        return not(this.print(node.args));
      case '-_':
        return minus(this.print(node.args));
      case '?:':
        return conditional(
          fallible(this.print(node.args[0])),
          this.print(node.args[1]),
          this.print(node.args[2]),
        );
      case '&&':
      case '||':
        return (node.op === '&&' ? and : or)(...node.args.map(this.print));
      case 'call':
        return this.call(...node.args);
      case 'rcall':
        this.refuseUnavailableGroup(node);
        return this.method(...node.args);
      default:
        return binary(this.print(node.args[0]), node.op, this.print(node.args[1]));
    }
  };

  private isAuthorizer({ op, args }: Node): boolean {
    return op === 'id' && args === 'authorizer' && !this.locals.has(args) && !this.env.bound.has(args);
  }

  /** Through a variable, since a messageExpression can't name it. */
  private authorizer(name: string): CelExpr {
    return this.env.builder.define(name === 'authorizer' ? 'requester' : 'requestResource', dyn(raw(name)));
  }

  /** Beside an optional entry, the API server sees values of one type only if every one is `dyn`. */
  private entry(node: Node): CelExpr {
    return isOptionalEntry(node) ? cel`${this.print(node)}.optMap(v, dyn(v))` : dyn(this.print(node));
  }

  private map({ args }: NodeOf<'map'>): CelExpr {
    if (!args.some(([, value]) => isOptionalEntry(value)))
      return mapLiteral(args.map(([key, value]) => [this.print(key), this.print(value)]));
    const entries = args.map(
      ([key, value]) => cel`${markOf(value)}${dyn(this.print(key))}: ${this.entry(value)}`,
    );
    return cel`{${commaSeparated(entries)}}`;
  }

  private variableRead(node: Node | undefined): CelExpr | undefined {
    const name = node && !this.locals.has('variables') ? variableRead(node) : undefined;
    return name === undefined ? undefined : variableExpr(name, this.env);
  }

  private value({ args: value, start, end }: NodeOf<'value'>): CelExpr {
    if (typeof value === 'string') return stringLiteral(value);
    if (value instanceof Uint8Array) return bytesLiteral(value);
    return value === null ? NULL : raw(this.source.slice(start, end));
  }

  private name(name: string): CelExpr {
    const local = this.locals.get(name);
    if (local !== undefined) return raw(local);
    const { builder, params, bound } = this.env;
    // What is left is the name of a type or of a library.
    if (!ROOTS.includes(name) && !bound.has(name)) return raw(name);
    if (name === 'params') return builder.define('params', dyn(literal(params)));
    const value = valueNamed(name, this.env);
    return name === 'namespace' && value.present === TRUE ? dyn(value.expr) : valueOr(value, NULL);
  }

  private call(name: string, args: readonly Node[]): CelExpr {
    refuseUnavailable(name);
    const [first] = args;
    const variable = name === 'has' && this.variableRead(first);
    if (variable) return binary(variable, '!=', NULL);
    const written = commaSeparated(args.map(this.print));
    if (name === 'has' && written.text.endsWith(']') && first?.op === '.')
      return cel`${select(this.print(first.args[0]), first.args[1], '?')}.hasValue()`;
    // Tallygate's quantity() and isQuantity() take numbers too, while Kubernetes' take only strings.
    const needsText = (name === 'quantity' || name === 'isQuantity') && literalText(first) === undefined;
    return cel`${name}(${needsText ? cel`string(${written}).find(${stringLiteral(`${QUANTITY_START}.*$`)})` : written})`;
  }

  private refuseUnavailableGroup(node: NodeOf<'rcall'>): void {
    const form = formOf(node, (name) => this.locals.has(name) || this.env.bound.has(name));
    const name = form.form === 'bind' ? 'cel.bind' : form.form === 'call' ? form.name : '';
    const [group] = name.split('.');
    if (!group) return;
    refuseUnavailable(name);
    if (GROUPS.available.includes(group)) return;
    throw new Untranslatable(
      `its CEL uses ${name}, which Kubernetes ${GROUPS.later.includes(group) ? '1.30 lacks' : 'refuses'}`,
    );
  }

  private method(name: string, receiver: Node, args: readonly Node[]): CelExpr {
    refuseUnavailable(name);
    const [first, ...rest] = args;
    const target = this.print(receiver);
    // A variable is dyn, so the type checker would give a plain orValue(null) on it the type of null.
    if (name === 'orValue' && first?.op === 'value' && first.args === null)
      return cel`${target}.orValue(dyn(null))`;
    if (!BINDING_MACROS.includes(name) || first?.op !== 'id')
      return cel`${target}.${name}(${commaSeparated(args.map(this.print))})`;
    if (name !== 'map' && rest.length > 1)
      throw new Untranslatable(`its CEL uses ${name} with two variables, which Kubernetes 1.30 lacks`);
    return this.env.builder.withName(first.args, (local) => {
      const inner = new Translator(this.source, this.env, new Map(this.locals).set(first.args, local));
      return macro(target, name, local, commaSeparated(rest.map(inner.print)));
    });
  }
}

function refuseUnavailable(name: string): void {
  const reason = UNAVAILABLE.get(name);
  if (reason) throw new Untranslatable(`its CEL uses ${name}, ${reason}`);
}

const translate = (source: string, env: TranslationEnv): CelExpr =>
  fallible(new Translator(source, env).print(parseCel(source)));

/** Whether a variable reads the `forEach` element, and so can't be a variable of the exported policy. */
export const isPerElement = (name: string, env: TranslationEnv): boolean =>
  rootsRead(...definitionOf(name, env)).some((root) => env.bound.has(root));

/** Variables are `dyn`, as in Tallygate: the API server would refuse to compare a string with null. */
function variableExpr(name: string, env: TranslationEnv): CelExpr {
  const { builder, view, declared } = env;
  const write = (): CelExpr => withinLimit(dyn(translate(...definitionOf(name, env))));
  if (isPerElement(name, env)) return write();

  const key = `${view.isOld ? 'old' : 'new'} ${name}`;
  const expr = declared.get(key) ?? builder.define(variableName(view, name), write());
  declared.set(key, expr);
  return expr;
}

/** A variable as a path sees it. */
export function variableValue(name: string, outer: TranslationEnv): SymbolicValue {
  const [source, env] = definitionOf(name, outer);
  const isFromPolicy = rootsRead(source, env).every(
    (root) => root === 'params' || env.bound.get(root)?.isFromPolicy,
  );
  const known = evaluateAtExport(source, env);
  if (known) return constantValue(known.toJson(), isFromPolicy);

  const { kind } = programOf(source, env);
  const exceeds = (variable: string, isUnwrapped: boolean): boolean =>
    mayExceedJson(parseCel(definitionOf(variable, env)[0]), exceeds, isUnwrapped);
  if (exceeds(name, kind === 'optional'))
    throw new Untranslatable(
      `a path reads variables.${name}, whose value is not plain JSON; read it in a cel condition`,
    );
  const expr = variableExpr(name, env);
  if (kind === 'optional') return nullable(cel`${expr}.orValue(dyn(null))`);
  return Object.hasOwn(SHAPES, kind)
    ? alwaysPresent(expr, SHAPES[kind as keyof typeof SHAPES])
    : nullable(expr);
}

export function translateCelCondition(source: string, env: TranslationEnv): CelExpr {
  const known = evaluateAtExport(source, env)?.typed;
  if (typeof known === 'boolean') return boolLiteral(known);
  const tree = parseCel(source);
  const expr = translate(source, env);
  const isBool =
    tree.op === 'call' || tree.op === 'rcall'
      ? BOOLEAN_CALLS.includes(tree.args[0])
      : BOOLEAN_OPERATORS.includes(tree.op);
  // The API server refuses a condition of type dyn, and `x ? true : false` has type bool.
  return isBool ? expr : conditional(expr, TRUE, FALSE);
}
