// JMESPath's own functions, and Kyverno's on maps.
import {
  and,
  binary,
  cel,
  conditional,
  conditionalChain,
  literal,
  macro,
  raw,
  stringLiteral,
  TRUE,
  type CelExpr,
} from '../../../cel-printer.js';
import { isNumeric } from '../expressions/comparisons.js';
import { bindItem, valuesOf } from '../expressions/lists.js';
import {
  assumed,
  celList,
  certain,
  chosen,
  entryTerm,
  hasType,
  insertedText,
  isOnly,
  itemShapes,
  listsOf,
  uncertain,
  onlyIf,
  TYPE_SHAPES,
  UNKNOWN,
  type Term,
} from '../expressions/term.js';
import {
  numberResult,
  taking,
  textResult,
  TEXTS,
  booleanResult,
  type Call,
  type JmesFunction,
} from './call.js';

const isNotEmpty = (list: CelExpr): CelExpr => binary(cel`size(${list})`, '>', literal(0));

function contains({ term, value }: Call): Term {
  const [subject, wanted] = [term(0), term(1)];
  const inText = and(wanted.present, hasType(wanted, 'string'), cel`${value(0)}.contains(${wanted.direct})`);
  return booleanResult(conditional(hasType(subject, 'string'), inText, binary(wanted.value, 'in', value(0))));
}

function toNumber({ term, names }: Call): Term {
  const given = names.shortened(term(0), 'given');
  const parsed = onlyIf(
    and(hasType(given, 'string'), isNumeric(given)),
    numberResult(cel`double(${given.direct})`),
  );
  return onlyIf(given.present, chosen(hasType(given, 'number'), assumed(given, 'number'), parsed));
}

function sortedBy({ term, ofItem, names }: Call): Term {
  const [name, item, inside] = bindItem(term(0), names);
  return certain(macro(term(0).value, 'sortBy', name, ofItem(1)(item, inside).value), term(0).shapes);
}

const extreme =
  (method: string) =>
  ({ term, names }: Call): Term => {
    const list = names.shortened(term(0), 'items');
    return onlyIf(isNotEmpty(list.value), certain(cel`${list.value}.${method}()`, itemShapes(list)));
  };

function labelMatch({ term, names }: Call): Term {
  const [wanted, labels] = [0, 1].map(
    (at) => names.shortened(term(at), at === 0 ? 'selector' : 'labels').value,
  ) as [CelExpr, CelExpr];
  const [key] = names.binding('key');
  return booleanResult(
    and(
      binary(cel`size(${labels})`, '>=', cel`size(${wanted})`),
      macro(wanted, 'all', key, cel`${labels}[?${key}] == optional.of(${wanted}[${key}])`),
    ),
  );
}

export const STANDARD_FUNCTIONS: Readonly<Record<string, JmesFunction>> = {
  abs: taking(1, ({ value }) => numberResult(cel`math.abs(${value(0)})`)),
  avg: taking(1, ({ value }) =>
    numberResult(binary(cel`double(${value(0)}.sum())`, '/', cel`double(size(${value(0)}))`)),
  ),
  ceil: taking(1, ({ value }) => numberResult(cel`math.ceil(double(${value(0)}))`)),
  contains: taking(2, contains, [1]),
  ends_with: taking(2, ({ value }) => booleanResult(cel`${value(0)}.endsWith(${value(1)})`)),
  floor: taking(1, ({ value }) => numberResult(cel`math.floor(double(${value(0)}))`)),
  items: taking(3, ({ value, names }) => {
    const [key] = names.binding('key');
    return certain(
      macro(value(0), 'map', key, cel`{${value(1)}: ${key}, ${value(2)}: ${value(0)}[${key}]}`),
      listsOf([TYPE_SHAPES.map]),
    );
  }),
  join: taking(2, ({ value }) => textResult(cel`${value(1)}.join(${value(0)})`)),
  keys: taking(1, ({ term, value, names }) => {
    const [key] = names.binding('key');
    const isPlain =
      term(0).shapes.every(({ type }) => type === 'object') ||
      /metadata\.\??(labels|annotations)$/.test(term(0).direct.text);
    return certain(macro(value(0), 'map', key, raw(key)), TEXTS, { isPlain });
  }),
  label_match: taking(2, labelMatch),
  length: taking(1, ({ value }) => numberResult(cel`size(${value(0)})`)),
  lookup: taking(2, ({ term }) => ({ ...entryTerm(term(0), term(1)), shapes: [UNKNOWN] })),
  map: taking(2, ({ term, ofItem, names }) => {
    const [name, item, inside] = bindItem(term(1), names);
    const result = ofItem(0)(item, inside);
    return certain(macro(term(1).value, 'map', name, result.value), listsOf(result.shapes), {
      hasNullItems: result.present !== TRUE,
    });
  }),
  max: taking(1, extreme('max')),
  max_by: taking(2, (call) =>
    uncertain(cel`${sortedBy(call).value}.last().orValue(null)`, itemShapes(call.term(0))),
  ),
  merge: taking(undefined, ({ terms }) =>
    certain(
      terms.map(({ value }) => value).reduce((all, next) => cel`${all}.merge(${next})`),
      'map',
    ),
  ),
  min: taking(1, extreme('min')),
  min_by: taking(2, (call) =>
    uncertain(cel`${sortedBy(call).value}.first().orValue(null)`, itemShapes(call.term(0))),
  ),
  not_null: taking(
    undefined,
    ({ terms }) => terms.reduceRight((rest, one) => chosen(one.present, assumed(one), rest)),
    'all',
  ),
  object_from_lists: taking(2, ({ value, names }) => {
    const [index, inside] = names.binding('index');
    const [key] = inside.binding('key');
    return certain(
      macro(
        value(0),
        'transformMapEntry',
        `${index}, ${key}`,
        cel`{${key}: ${value(1)}[?${index}].orValue(null)}`,
      ),
      'map',
    );
  }),
  reverse: taking(1, ({ term, value }) =>
    chosen(
      hasType(term(0), 'string'),
      textResult(cel`${value(0)}.split('').reverse().join()`),
      certain(cel`${value(0)}.reverse()`, listsOf(itemShapes(term(0)))),
    ),
  ),
  sort: taking(1, ({ term, value }) => certain(cel`${value(0)}.sort()`, listsOf(itemShapes(term(0))))),
  sort_by: taking(2, sortedBy),
  starts_with: taking(2, ({ value }) => booleanResult(cel`${value(0)}.startsWith(${value(1)})`)),
  to_array: taking(
    1,
    ({ term, names }) => {
      const given = names.shortened(term(0), 'given');
      const alone = certain(
        celList([given.value]),
        listsOf(isOnly(given, 'list') ? itemShapes(given) : given.shapes),
        { hasNullItems: given.present !== TRUE },
      );
      return chosen(and(given.present, hasType(given, 'list')), assumed(given, 'list'), alone);
    },
    'all',
  ),
  to_number: taking(1, toNumber, 'all'),
  to_string: taking(
    1,
    ({ term, names }) =>
      insertedText(isOnly(term(0), 'string') ? term(0) : names.shortened(term(0), 'given')),
    'all',
  ),
  type: taking(
    1,
    ({ term }) => {
      const names = { string: 'string', number: 'number', boolean: 'boolean', list: 'array' } as const;
      const cases = (['string', 'number', 'boolean', 'list'] as const).map(
        (type) => [hasType(term(0), type), stringLiteral(names[type])] as const,
      );
      return textResult(
        conditional(term(0).present, conditionalChain(cases, stringLiteral('object')), stringLiteral('null')),
      );
    },
    'all',
  ),
  values: taking(1, ({ term, names }) => assumed(valuesOf(term(0), names))),
};
