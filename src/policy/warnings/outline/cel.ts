import { formOf, keyNamedBy, type CelCall, type Form, type Loop } from '../../../expression/cel/forms.js';
import { childrenOf, literalText, parseCel, type Node } from '../../../expression/cel/parse.js';
import { EACH } from '../../../k8s/field-set.js';
import type { FieldPath } from '../../../util/errors.js';
import type { Value } from '../../../util/json.js';
import { truncate } from '../../../util/text.js';
import type { Comparison } from './comparison.js';
import { eitherOf, typedBelow, UNTYPED, type Typed } from './fields.js';
import { withNameType, type NameTypes } from './names.js';

const TEXT_METHODS = new Map<string, Comparison['operator']>([
  ['.startsWith', 'startsWith'],
  ['.endsWith', 'endsWith'],
  ['.matches', 'matches'],
]);
const AMOUNT_METHODS = ['.isLessThan', '.isGreaterThan', '.compareTo'];

function scalarOf(node: Node): Value {
  if (node.op !== 'value') return undefined;
  const { args } = node;
  if (typeof args === 'bigint') return Number(args);
  return typeof args === 'object' ? undefined : args;
}

/** The argument of `quantity(…)`. */
const insideQuantity = (node: Node | undefined): Node | undefined =>
  node?.op === 'call' && node.args[0] === 'quantity' ? node.args[1][0] : undefined;

const isAll = ({ fields }: Typed, type: string): boolean => fields.every(({ shape }) => shape.type === type);

/** Follows the schemas through one expression, and notes where a field is compared with a literal. */
class CelTypes {
  readonly comparisons: Comparison[] = [];
  /** What is given to `type()`. Its tests for other types are guarded. */
  readonly guarded = new Set<string>();

  constructor(
    private readonly source: string,
    private readonly place: FieldPath,
  ) {}

  of(node: Node, names: NameTypes): Typed {
    switch (node.op) {
      case 'id':
        return names(node.args) ?? UNTYPED;
      case '.':
      case '.?':
      case '[]':
      case '[?]': {
        const [parent] = node.args;
        const key = keyNamedBy(node);
        if (parent.op === 'id' && parent.args === 'variables')
          return names(`variables.${key ?? ''}`) ?? UNTYPED;
        // Kubernetes escapes some names in CEL, as in `__namespace__`.
        return key?.includes('__') ? UNTYPED : typedBelow(this.of(parent, names), key ?? EACH);
      }
      case '+': {
        const joined = eitherOf(this.of(node.args[0], names), this.of(node.args[1], names));
        return isAll(joined, 'list') ? joined : UNTYPED;
      }
      case '==':
      case '!=': {
        const [left, right] = scalarOf(node.args[0]) === undefined ? node.args : [node.args[1], node.args[0]];
        this.of(right, names);
        this.note(left, this.of(left, names), node.op === '==' ? 'equals' : 'notEquals', [right]);
        return UNTYPED;
      }
      case 'in': {
        const [item, collection] = node.args;
        const [ofItem, ofCollection] = [this.of(item, names), this.of(collection, names)];
        if (collection.op === 'list') this.note(item, ofItem, 'in', collection.args);
        else if (isAll(ofCollection, 'list'))
          this.note(collection, typedBelow(ofCollection, EACH), 'equals', [item], '[*]');
        return UNTYPED;
      }
      case 'call':
      case 'rcall':
        return this.ofForm(
          formOf(node, (name) => names(name) !== undefined),
          names,
        );
      default:
        for (const child of childrenOf(node)) this.of(child, names);
        return UNTYPED;
    }
  }

  private ofForm(form: Form, names: NameTypes): Typed {
    switch (form.form) {
      case 'has':
        return UNTYPED;
      case 'loop':
        return this.ofLoop(form, names);
      case 'bind':
      case 'optMap':
      case 'optFlatMap':
        return this.of(form.body, withNameType(names, form.name, this.of(form.value, names)));
      case 'or':
      case 'orValue': {
        const { otherwise } = form;
        const isEmpty = (otherwise.op === 'list' || otherwise.op === 'map') && otherwise.args.length === 0;
        const literal = isEmpty ? [] : scalarOf(otherwise);
        const fallback =
          literal === undefined ? this.of(otherwise, names) : { fields: [], fallbacks: [literal] };
        return eitherOf(this.of(form.value, names), fallback);
      }
      case 'call':
        return this.ofCall(form, names);
    }
  }

  private ofLoop(loop: Loop, outer: NameTypes): Typed {
    const range = this.of(loop.range, outer);
    const isList = isAll(range, 'list');
    // Over a map, a sole variable is the key.
    const item = isList || loop.key !== undefined ? typedBelow(range, EACH) : UNTYPED;
    const names = withNameType(withNameType(outer, loop.key, UNTYPED), loop.item, item);
    if (loop.guard) this.of(loop.guard, names);
    this.of(loop.body, names);
    return isList && loop.name === 'filter' ? range : UNTYPED;
  }

  private ofCall({ name, args }: CelCall, names: NameTypes): Typed {
    const [receiver, argument] = args;
    if (name === 'type' && receiver) this.guarded.add(this.textOf(receiver));
    const [amount, bound] = AMOUNT_METHODS.includes(name) ? args.map(insideQuantity) : [];
    if (amount && bound && literalText(bound) !== undefined) {
      this.note(amount, this.of(amount, names), 'atMost', [bound]);
      return UNTYPED;
    }
    const [typed] = args.map((node) => this.of(node, names));
    const operator = TEXT_METHODS.get(name);
    if (operator && receiver && typed && argument) this.note(receiver, typed, operator, [argument]);
    return UNTYPED;
  }

  private textOf({ start, end }: Node): string {
    return truncate(this.source.slice(start, end), 200).replace(/\s+/g, ' ');
  }

  private note(
    subject: Node,
    typed: Typed,
    operator: Comparison['operator'],
    others: readonly Node[],
    suffix = '',
  ): void {
    const { place } = this;
    const operands = others.flatMap((node) => {
      const value = scalarOf(node);
      return value === undefined ? [] : [{ value, place, offset: node.start }];
    });
    if (operands.length === 0 || typed === UNTYPED) return;
    const text = this.textOf(subject) + suffix;
    this.comparisons.push({ form: 'cel', typed, text, operator, operands, place, offset: subject.start });
  }
}

export function typeOfCel(
  source: string,
  names: NameTypes,
  place: FieldPath,
): { typed: Typed; comparisons: Comparison[] } {
  const types = new CelTypes(source, place);
  const typed = types.of(parseCel(source), names);
  return { typed, comparisons: types.comparisons.filter(({ text }) => !types.guarded.has(text)) };
}
