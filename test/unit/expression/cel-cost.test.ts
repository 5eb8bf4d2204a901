import { expect, test } from '@jest/globals';
import { compileCel } from '../../../src/expression/cel/index.js';
import { SyntaxProblem } from '../../../src/util/errors.js';

const NAMES = { roots: new Set(['object']), variables: new Set() };

const object = {
  containers: Array.from({ length: 10_000 }, (_, at) => ({
    name: `c${at}`,
    image: `registry.example.com/team/app-${at}:1.2.3`,
    limits: { cpu: '500m' },
  })),
  text: 'a'.repeat(3_000_000),
  deep: Array.from({ length: 10_000 }).reduce((inner) => [inner], []),
};

const json = (source) =>
  compileCel(source, NAMES)
    .evaluate({ root: () => object, variable: () => undefined })
    .toJson();

/** Applies `step` to `x` forty times over. */
const doubling = (start, step, end = 'x') =>
  `cel.bind(x, ${start}, ${`cel.bind(x, ${step}, `.repeat(40)}${end}${')'.repeat(41)}`;

test.each([
  `object.containers.all(c, c.image.matches('^registry[.]example[.]com/[a-z0-9/-]+:[0-9.]+$')) &&
   object.containers.all(c, has(c.limits.cpu) && quantity(c.limits.cpu).isLessThan(quantity('2')))`,
  'object.containers.map(c, c.name).distinct().sort().size() == 10000',
  "object.containers.all(c, c.name.matches('^' + 'c'))",
  "object.containers.exists(c, c.nothing || c.name == 'c9999')",
  "!object.text.contains('b')",
])('a linear pass succeeds: %s', (source) => {
  expect(json(source)).toBe(true);
});

test.each([
  ['nested loops', 'object.containers.all(a, object.containers.all(b, true))'],
  ['nested loops beside a true', 'object.containers.all(a, object.containers.all(b, true)) || true'],
  ['absorbed failures', doubling('object.nothing', 'x || x')],
  ['string doubling', doubling("'ab'", 'x + x')],
  ['bytes doubling', doubling("b'ab'", 'x + x')],
  ['list doubling', doubling('[1]', 'x + x')],
  ['a shared tree as JSON', doubling('[1]', '[x, x]')],
  ['a shared tree compared', doubling('[1]', '[x, x]', 'x == x')],
  ['a shared tree flattened', doubling('[1]', '[x, x]', 'x.flatten(50)')],
  ['a scan in a loop', 'object.containers.all(c, c in object.containers)'],
  ['replace', "object.text.substring(0, 1000).replace('a', object.text)"],
  ['join', 'object.containers.map(c, object.text).join()'],
  ['format', doubling("'ab'", "'%s%s'.format([x, x])")],
  ['split', "object.text.split('a')"],
  ['a long part', "cel.bind(a, object.text.substring(0, 5000), object.text.contains(a + 'b' + a))"],
  ['a pattern that keeps many threads alive', "object.text.find('(a?){40}a*$')"],
  ['matches that each look to the end', "object.text.substring(0, 100000).findAll('a.*b|a')"],
  ['a pattern on long text in a loop', "object.containers.exists(c, object.text.matches('(a+)+b'))"],
  ['a search of long text in a loop', 'object.containers.exists(c, object.text.contains(c.name))'],
  ['many computed patterns', "object.containers.exists(c, 'x'.matches(c.image))"],
  [
    'patterns that are slow to compile',
    String.raw`object.containers.exists(c, '1'.matches(r'(?i)[b-\x{1e000}]' + c.name))`,
  ],
  ['a shared tree printed', doubling('[1]', '[x, x]', "'%s'.format([x])")],
  ['long doubles printed', "object.containers.map(c, '%.255f'.format([1e-300]))"],
  ['hex', doubling("'ab'", "'%x'.format([x])")],
  ['quoting', doubling(`'"'`, 'strings.quote(x)')],
  ['base64', doubling("'ab'", 'base64.encode(bytes(x + x))')],
  ['escaped keys', doubling("'~'", 'jsonpatch.escapeKey(x + x)')],
  ['regex.replace', "regex.replace('aaaaaaaaaa', 'a', object.text.substring(0, 1900000))"],
  [
    'regex.replace with groups',
    String.raw`regex.replace(object.text.substring(0, 100000), '(a+)', '${'\\\\1'.repeat(1000)}')`,
  ],
  ['regex.extractAll', "regex.extractAll(object.text, '(a)')"],
  ['versions', 'object.containers.exists(c, isSemver(object.text.substring(0, 1000)))'],
  ['named formats', 'format.dns1123Subdomain().validate(object.text)'],
  [
    'merged maps',
    'cel.bind(m, object.containers.transformMap(i, c, i), object.containers.map(c, [1].transformMapEntry(i, v, m)))',
  ],
  ['unwrapping', 'cel.bind(l, object.containers.map(c, c.?name), l.map(o, l.unwrapOpt()))'],
  ['extremes', 'cel.bind(l, lists.range(10000), l.map(n, math.greatest(l)))'],
  ['a range', 'lists.range(9223372036854775807)'],
])('runs out of steps: %s', (_, source) => {
  expect(() => json(source)).toThrow(/costs more than 2000000 steps/);
});

test('a cached pattern costs what a new one does', () => {
  const roundsAllowed = () => {
    let rounds = 0;
    const program = compileCel(
      "lists.range(50).all(n, 'x'.matches('y{1000}|x|' + string(n)) && variables.round)",
      { ...NAMES, variables: new Set(['round']) },
    );
    expect(() => program.test({ root: () => undefined, variable: () => ++rounds > 0 })).toThrow(/steps/);
    return rounds;
  };
  const cold = roundsAllowed();
  expect(cold).toBeGreaterThan(0);
  expect(roundsAllowed()).toBe(cold);
});

test.each(['object.deep == object.deep', 'object.deep', 'object.deep.flatten(100000)'])(
  'deep input is an error, not a stack overflow: %s',
  (source) => {
    expect(() => json(source)).toThrow(/nested more than 200 deep/);
  },
);

test.each([
  ['parentheses', `${'('.repeat(5000)}1${')'.repeat(5000)}`],
  ['negations', `${'!'.repeat(90_000)}true`],
  ['sums', `${'1 + '.repeat(2000)}1`],
  ['fields', `object${'.a'.repeat(2000)}`],
  ['items', `[${'1, '.repeat(6000)}1]`],
  ['characters', `'${'a'.repeat(200_000)}'`],
])('too many %s are refused', (_, source) => {
  expect(() => compileCel(source, NAMES)).toThrow(SyntaxProblem);
  expect(() => compileCel(source, NAMES)).toThrow(/split it into variables/);
});

test('inferring reads stays small when bindings double the places', () => {
  const { reads } = compileCel(doubling('object', 'true ? x.a : x.b'), NAMES);
  expect(reads.length).toBeLessThan(200);
});

test('a time zone costs the same whether or not an earlier evaluation has used it', () => {
  const program = compileCel("timestamp(0).getHours('Pacific/Chatham') + lists.range(100).size()", NAMES);
  const cost = () => {
    let spent = 0;
    program.evaluate({ root: () => object, variable: () => undefined, spend: (steps) => (spent += steps) });
    return spent;
  };
  expect(cost()).toBe(cost());
});
