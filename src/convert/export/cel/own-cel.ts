import { literalText, parseCel, type Node, type NodeOf } from '../../../expression/cel/parse.js';
import { ROOTS } from '../../../expression/context.js';
import { termNamed, type Setting } from '../setting.js';
import { Untranslatable, withinLimit } from '../vap-builder.js';
import { variableName } from '../view.js';
import {
  definitionOf,
  knownValue,
  mayExceedJson,
  programOf,
  rootsRead,
  variableRead,
} from './cel-analysis.js';
import {
  and,
  atom,
  binary,
  cel,
  choose,
  dyn,
  FALSE,
  fallible,
  LEVEL,
  listed,
  listOf,
  literal,
  macro,
  mapOf,
  not,
  NULL,
  or,
  quoted,
  select,
  textAtLevel,
  TRUE,
  truth,
  type Code,
} from './code.js';
import { certain, constant, nullable, SHAPES, valueOr, type Term } from './term.js';

const reasons = (reason: string, names: string): [string, string][] =>
  names.split(' ').map((name) => [name, reason]);

const UNAVAILABLE = new Map([
  ...reasons('which Kubernetes refuses', 'flatten distinct sort sortBy slice reverse range bind'),
  ...reasons('which Kubernetes 1.30 lacks', 'first last existsOne transformList transformMap'),
  ...reasons('which Kubernetes 1.30 lacks', 'ip isIP isCanonical cidr isCIDR'),
  ...reasons('which in Kubernetes depends on how the quantity is written', 'isInteger asInteger'),
]);
const QUALIFIERS: Record<string, string> = { range: 'lists.', bind: 'cel.' };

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

/** Prints a rule's own CEL for the API server, with Tallygate's roots replaced by what they stand for. */
class Printer {
  constructor(
    private readonly source: string,
    private readonly setting: Setting,
    private readonly locals: ReadonlyMap<string, string> = new Map(),
  ) {}

  readonly print = (node: Node): Code => {
    const variable = this.variableRead(node);
    if (variable && (node.op === '.' || node.op === '[]')) return variable;
    if (variable)
      return choose(binary(variable, '==', NULL), atom('optional.none()'), cel`optional.of(${variable})`);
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
        return listOf(node.args.map(this.print));
      case 'map':
        return mapOf(node.args.map(([key, value]) => [this.print(key), this.print(value)]));
      case '!_':
        return not(this.print(node.args));
      case '-_':
        return { ...atom(`-${textAtLevel(this.print(node.args), LEVEL.member)}`), level: LEVEL.unary };
      case '?:':
        return choose(fallible(this.print(node.args[0])), this.print(node.args[1]), this.print(node.args[2]));
      case '&&':
      case '||':
        return (node.op === '&&' ? and : or)(...node.args.map(this.print));
      case 'call':
        return this.call(...node.args);
      case 'rcall':
        return this.method(...node.args);
      default:
        return binary(this.print(node.args[0]), node.op, this.print(node.args[1]));
    }
  };

  private variableRead(node: Node | undefined): Code | undefined {
    const name = node && !this.locals.has('variables') ? variableRead(node) : undefined;
    return name === undefined ? undefined : variableCode(name, this.setting);
  }

  private value({ args: value, start, end }: NodeOf<'value'>): Code {
    if (typeof value === 'string') return quoted(value);
    if (!(value instanceof Uint8Array)) return value === null ? NULL : atom(this.source.slice(start, end));
    return atom(`b'${[...value].map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('')}'`);
  }

  private name(name: string): Code {
    const local = this.locals.get(name);
    if (local !== undefined) return atom(local);
    const { builder, params, bound } = this.setting;
    // What is left is the name of a type or of a library.
    if (!ROOTS.includes(name) && !bound.has(name)) return atom(name);
    if (name === 'params') return builder.define('params', dyn(literal(params)));
    const term = termNamed(name, this.setting);
    return name === 'namespace' && term.present === TRUE ? dyn(term.code) : valueOr(term, NULL);
  }

  private call(name: string, args: readonly Node[]): Code {
    refuseUnavailable(name);
    const [first] = args;
    const variable = name === 'has' && this.variableRead(first);
    if (variable) return binary(variable, '!=', NULL);
    const written = listed(args.map(this.print));
    if (name === 'has' && written.text.endsWith(']') && first?.op === '.')
      return cel`${select(this.print(first.args[0]), first.args[1], '?')}.hasValue()`;
    // Tallygate's take numbers too, and no bare suffix or sign, which Kubernetes reads as zero.
    const needsText = (name === 'quantity' || name === 'isQuantity') && literalText(first) === undefined;
    return needsText ? cel`${name}(string(${written}).find('^[+-]?[.]?[0-9].*$'))` : cel`${name}(${written})`;
  }

  private method(name: string, receiver: Node, args: readonly Node[]): Code {
    refuseUnavailable(name);
    if (name === 'format' && /%[.\d]*f/.test(literalText(receiver) ?? '%f'))
      throw new Untranslatable('its CEL may format with %f, which in Kubernetes groups thousands');
    const [first, ...rest] = args;
    const target = this.print(receiver);
    // On a variable, which is dyn, the result would take the type of null.
    if (name === 'orValue' && first?.op === 'value' && first.args === null)
      return cel`${target}.orValue(dyn(null))`;
    if (!BINDING_MACROS.includes(name) || first?.op !== 'id')
      return cel`${target}.${name}(${listed(args.map(this.print))})`;
    if (name !== 'map' && rest.length > 1)
      throw new Untranslatable(`its CEL uses ${name} with two variables, which Kubernetes 1.30 lacks`);
    return this.setting.builder.withName(first.args, (local) => {
      const inner = new Printer(this.source, this.setting, new Map(this.locals).set(first.args, local));
      return macro(target, name, local, listed(rest.map(inner.print)));
    });
  }
}

function refuseUnavailable(name: string): void {
  const reason = UNAVAILABLE.get(name);
  if (reason) throw new Untranslatable(`its CEL uses ${QUALIFIERS[name] ?? ''}${name}, ${reason}`);
}

const translate = (source: string, setting: Setting): Code =>
  fallible(new Printer(source, setting).print(parseCel(source)));

/** Whether a variable reads the `forEach` element, and so can't be a variable of the exported policy. */
export const isPerElement = (name: string, setting: Setting): boolean =>
  rootsRead(...definitionOf(name, setting)).some((root) => setting.bound.has(root));

/** Variables are `dyn`, as in Tallygate: the API server would refuse to compare a string with null. */
function variableCode(name: string, setting: Setting): Code {
  const { builder, view, declared } = setting;
  const write = (): Code => withinLimit(dyn(translate(...definitionOf(name, setting))));
  if (isPerElement(name, setting)) return write();

  const key = `${view.isOld ? 'old' : 'new'} ${name}`;
  const code = declared.get(key) ?? builder.define(variableName(view, name), write());
  declared.set(key, code);
  return code;
}

/** A variable as a path sees it. */
export function variableTerm(name: string, outer: Setting): Term {
  const [source, setting] = definitionOf(name, outer);
  const isTrusted = rootsRead(source, setting).every(
    (root) => root === 'params' || setting.bound.get(root)?.isTrusted,
  );
  const known = knownValue(source, setting);
  if (known) return constant(known.toJson(), isTrusted);

  const { kind } = programOf(source, setting);
  const exceeds = (variable: string, isUnwrapped: boolean): boolean =>
    mayExceedJson(parseCel(definitionOf(variable, setting)[0]), exceeds, isUnwrapped);
  if (exceeds(name, kind === 'optional'))
    throw new Untranslatable(
      `a path reads variables.${name}, whose value is not plain JSON; read it in a cel condition`,
    );
  const code = variableCode(name, setting);
  if (kind === 'optional') return nullable(cel`${code}.orValue(dyn(null))`);
  return Object.hasOwn(SHAPES, kind) ? certain(code, SHAPES[kind as keyof typeof SHAPES]) : nullable(code);
}

export function celCondition(source: string, setting: Setting): Code {
  const known = knownValue(source, setting)?.typed;
  if (typeof known === 'boolean') return truth(known);
  const tree = parseCel(source);
  const code = translate(source, setting);
  const isBool =
    tree.op === 'call' || tree.op === 'rcall'
      ? BOOLEAN_CALLS.includes(tree.args[0])
      : BOOLEAN_OPERATORS.includes(tree.op);
  // The API server takes no expression of type dyn.
  return isBool ? code : choose(code, TRUE, FALSE);
}
