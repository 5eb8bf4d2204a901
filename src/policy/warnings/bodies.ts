import type { Diagnostic } from '../../expression/context.js';
import { parseQuantity } from '../../k8s/quantity.js';
import type { FieldPath } from '../../util/errors.js';
import { quote, toText } from '../../util/text.js';
import type { KindBindings } from '../kind-bindings.js';
import type { PolicySpec, RuleSpec } from '../schema.js';
import type { Effort } from './outline/effort.js';
import { requirementsIn, selectorWarnings } from './filters.js';
import { typeOfPath } from './outline/names.js';
import { operandWarnings } from './operands/operands.js';
import type { Outline } from './outline/outline.js';
import { whyNoNodeCondition } from './operands/spellings.js';
import { placed, warningAt } from './warning.js';

export function* limitWarnings(
  { limit }: RuleSpec,
  at: FieldPath,
  { paths }: Outline,
  effort: Effort,
): Iterable<Diagnostic> {
  if (!limit) return;
  const sum = paths.find(({ use }) => use === 'sum');
  for (const field of ['max', 'warnAt'] as const) {
    const value = effort.constantOf(limit[field] ?? null) ?? null;
    const place = [...at, 'limit', field];
    if (parseQuantity(value) === undefined) continue;
    if (sum) {
      const typed = typeOfPath(sum.syntax, sum.names);
      yield* operandWarnings({
        form: 'sum',
        typed,
        text: sum.syntax.text,
        operator: 'atMost',
        operands: [{ value, place }],
        place,
      });
    } else if (field === 'max' && /[imG]$/.test(toText(value)))
      yield warningAt(
        { place },
        `without sum each object counts 1, and ${quote(value)} is no number of objects; add sum, with the path to add up`,
      );
  }
}

export function* placementWarnings({ placement }: RuleSpec, at: FieldPath): Iterable<Diagnostic> {
  const { conditions = {}, selector } = placement?.avoidNodes ?? {};
  const place = [...at, 'placement', 'avoidNodes'];
  for (const type of Object.keys(conditions)) {
    const message = whyNoNodeCondition(type);
    if (message) yield warningAt({ place: [...place, 'conditions', type], atKey: true }, message);
  }
  yield* selectorWarnings(requirementsIn(selector, [...place, 'selector']));
}

export function* lookupWarnings(
  variables: PolicySpec['variables'],
  at: FieldPath,
  bindings: KindBindings,
): Iterable<Diagnostic> {
  for (const {
    value: { lookup },
    place,
  } of placed(variables, ...at, 'variables')) {
    const kind = lookup && bindings.kindNamed(lookup.kind);
    if (!kind) continue;
    const { namespace = '', name = '', inNamespaces } = lookup;
    const isLiteral = namespace !== '' && !namespace.includes('{{');
    const warn = (field: string, message: string) =>
      warningAt({ place: [...place, 'lookup', field] }, message);
    if (isLiteral && /[*?]/.test(namespace))
      yield warn('namespace', 'a lookup takes one namespace, not a glob; leave it out to look in all');
    else if (isLiteral && inNamespaces?.includes(namespace) === false)
      yield warn(
        'namespace',
        `${quote(namespace)} is not watched, so nothing is found; add it to inNamespaces`,
      );
    if (name.includes('*') && !name.includes('{{'))
      yield warn('name', 'a lookup takes one name, not a glob; leave it out, and test the names in the list');
  }
}
