import { EACH } from '../../k8s/field-set.js';
import type { Read } from '../reads.js';
import { formOf, keyNamedBy, type CelCall, type Form, type Loop } from './forms.js';
import { childrenOf, literalText, type Node } from './parse.js';
import { Built, descend, needKeys, needWhole, ReadOrigin, union, type Origins } from './places.js';

/** The origins of a name's value, or `undefined` if it is not in scope. */
type Names = (name: string) => (() => Origins) | undefined;

/** Follows each value from its root to where it is used. A use that is not understood reads the value whole. */
export function inferReads(tree: Node, roots: ReadonlySet<string>): Read[] {
  const reached = new Map<string, ReadOrigin>();
  const reach = (root: string): Origins => {
    const place = reached.get(root) ?? new ReadOrigin();
    reached.set(root, place);
    return [place];
  };
  needWhole(trace(tree, (name) => (roots.has(name) || name === 'variables' ? () => reach(name) : undefined)));
  return [...reached].flatMap(([root, place]) => place.reads(root));
}

const bind =
  (outer: Names, bound: string | undefined, origins: Origins): Names =>
  (name) =>
    name === bound ? () => origins : outer(name);

const isNull = (node: Node): boolean => node.op === 'value' && node.args === null;

function trace(node: Node, names: Names): Origins {
  const of = (child: Node): Origins => trace(child, names);
  switch (node.op) {
    case 'id':
      return names(node.args)?.() ?? [];
    case '.':
    case '.?':
      return descend(of(node.args[0]), node.args[1]);
    case '[]':
    case '[?]':
      needWhole(of(node.args[1]));
      return descend(of(node.args[0]), keyNamedBy(node) ?? EACH);
    case '?_':
      return of(node.args);
    case 'list':
      return [new Built(union(...node.args.map(of)))];
    case 'map':
      for (const [key] of node.args) needWhole(of(key));
      return [new Built(union(...node.args.map(([, value]) => of(value))))];
    case '?:':
      needWhole(of(node.args[0]));
      return union(of(node.args[1]), of(node.args[2]));
    case '+':
      // Joined lists keep their items. For anything else, a shallow read is the whole scalar.
      return needKeys(union(...node.args.map(of)));
    case 'call':
    case 'rcall':
      return traceForm(
        formOf(node, (name) => names(name) !== undefined),
        names,
      );
    default: {
      const operands = childrenOf(node).flatMap(of);
      const testsPresence = (node.op === '==' || node.op === '!=') && node.args.some(isNull);
      return testsPresence ? [] : needWhole(operands);
    }
  }
}

function traceForm(form: Form, names: Names): Origins {
  switch (form.form) {
    case 'has':
      trace(form.field, names);
      return [];
    case 'loop':
      return traceLoop(form, names);
    case 'bind':
    case 'optMap':
    case 'optFlatMap':
      return trace(form.body, bind(names, form.name, trace(form.value, names)));
    case 'or':
    case 'orValue':
      return union(trace(form.value, names), trace(form.otherwise, names));
    case 'call':
      return traceCall(form, names);
  }
}

function traceLoop(loop: Loop, outer: Names): Origins {
  const range = needKeys(trace(loop.range, outer));
  let items: Origins | undefined;
  // A loop that ignores its items needs only their number.
  const itemOrigins = (): Origins => (items ??= descend(range, EACH));
  const names = bind((name) => (name === loop.item ? itemOrigins : outer(name)), loop.key, []);
  if (loop.guard) needWhole(trace(loop.guard, names));
  const body = trace(loop.body, names);
  if (loop.name === 'map' || loop.name === 'transformList' || loop.name === 'transformMap')
    return [new Built(body)];
  if (loop.name === 'transformMapEntry') return [new Built(descend(needKeys(body), EACH))];
  needWhole(body);
  return loop.name === 'filter' || loop.name === 'sortBy' ? [new Built(itemOrigins())] : [];
}

function traceCall({ name, args }: CelCall, names: Names): Origins {
  const [first = [], ...others] = args.map((arg) => trace(arg, names));
  needWhole(others.flat());
  switch (name) {
    case '.at':
      return descend(first, (args[1] && literalText(args[1])) ?? EACH);
    case 'size':
    case '.size':
      needKeys(first);
      return [];
    case 'type':
    case '.hasValue':
      return [];
    case 'dyn':
    case 'rego.items':
    case 'optional.of':
    case '.value':
      return first;
    case 'optional.ofNonZeroValue':
    case '.slice':
    case '.reverse':
      return needKeys(first);
    case '.first':
    case '.last':
      return descend(first, EACH);
    case '.flatten': {
      if (others.length > 0) return needWhole(first);
      const items = needKeys(descend(first, EACH));
      return [new Built(union(items, descend(items, EACH)))];
    }
    default:
      return needWhole(first);
  }
}
