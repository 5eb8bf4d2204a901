// Rego's built-ins, by name.
import { YES } from '../model/logic.js';
import { T } from '../model/types.js';
import { always, type Builtin } from './builtin.js';
import { COLLECTION_BUILTINS } from './collections.js';
import { FORMAT_BUILTINS } from './formats.js';
import { KEY_AND_VALUE_IN, OPERATOR_BUILTINS } from './operators.js';
import { TEXT_BUILTINS } from './text.js';

const TABLE = new Map(
  Object.entries({
    ...OPERATOR_BUILTINS,
    ...TEXT_BUILTINS,
    ...COLLECTION_BUILTINS,
    ...FORMAT_BUILTINS,
    trace: always([T.STRING], () => YES),
  }),
);

/** Each operator is a function too, and some built-ins have an older name. */
const OTHER_NAMES = new Map(
  Object.entries({
    equal: '==',
    neq: '!=',
    lt: '<',
    lte: '<=',
    gt: '>',
    gte: '>=',
    plus: '+',
    minus: '-',
    mul: '*',
    div: '/',
    rem: '%',
    and: '&',
    or: '|',
    set_diff: '-',
    re_match: 'regex.match',
    'net.cidr_overlap': 'net.cidr_contains',
  }),
);

export const findBuiltin = (name: string, argumentCount: number): Builtin | undefined =>
  name === 'in' && argumentCount === 3 ? KEY_AND_VALUE_IN : TABLE.get(OTHER_NAMES.get(name) ?? name);

const REASONS: Partial<Record<string, string>> = {
  'http.send':
    'calls another service, which Tallygate never does; put the data in a ConfigMap, and look that up',
  external_data:
    'calls a provider, which Tallygate never does; put the data in a ConfigMap, and look that up',
  'net.lookup_ip_addr': 'asks DNS, which Tallygate never does',
};

export const whyNoBuiltin = (name: string): string =>
  `${name} ${(Object.hasOwn(REASONS, name) && REASONS[name]) || 'is neither a function of this template nor a built-in that is translated'}`;
