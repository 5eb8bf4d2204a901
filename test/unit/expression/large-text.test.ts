import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { RE2JS } from 're2js';
import { computedRegex, Regex } from '../../../src/expression/regex.js';
import { compileGlob } from '../../../src/util/glob.js';
import { startOfJson } from '../../../src/util/text.js';
import { Random } from '../../support/random.js';
import { judge, make, policyOf } from '../engine/helpers.js';

/** etcd's limit. A ConfigMap's own is 1 MiB. */
const LARGEST = 1.5 * 2 ** 20;
const LINE = 'password_file: /etc/é/😀 # AKIA key, see https://example.com/a\n';
const text = LINE.repeat(LARGEST / Buffer.byteLength(LINE));
const SECRET = 'token = AKIAABCDEFGHIJKLMNOP';
const PATTERNS = [
  'AKIA[0-9A-Z]{16}',
  String.raw`(?i)\b(password|passwd|secret|token|api[_-]?key)\s*[:=]\s*\S{8,}`,
  '-----BEGIN (RSA |EC |OPENSSH )?PRIVATE KEY-----',
  '[A-Za-z0-9/+]{40}',
  String.raw`(?m)^\s*debug\s*:\s*true$`,
].reverse();

const verdict = (condition, data, rule = {}) =>
  judge(
    policyOf(
      { require: [condition], message: 'found', ...rule },
      { match: { kinds: ['ConfigMap'] }, params: { patterns: PATTERNS } },
    ),
    make('ConfigMap', 'a/c', { data }),
  );

const inPieces = (count) => {
  const piece = text.slice(0, Math.floor(text.length / count / LINE.length) * LINE.length);
  return Object.fromEntries(Array.from({ length: count }, (_, at) => [`k${at}`, piece]));
};

test.each([
  ['matches', { none: 'object.data.*', matches: PATTERNS }],
  [
    'like',
    { none: 'object.data.*', like: ['*BEGIN RSA PRIVATE KEY*', '*aws_secret_access_key*', '*AKIA?BCD*'] },
  ],
  ['CEL', { cel: 'object.data.all(k, params.patterns.all(p, !object.data[k].matches(p)))' }],
  [
    'CEL for each value',
    { none: 'object.data.*', as: 'v', satisfies: [{ cel: `v.matches(r'${PATTERNS[3]}')` }] },
  ],
])(
  '%s searches the largest object, in one value or many, and reports what it finds',
  async (_, condition) => {
    for (const data of [{ k: text }, inPieces(2000)]) {
      expect(await verdict(condition, data)).toEqual([]);
      const [key, last] = Object.entries(data).at(-1);
      expect(await verdict(condition, { ...data, [key]: last + SECRET })).toEqual(['found']);
    }
  },
);

test.each([
  "t.find('AKIA[0-9A-Z]{16}') == 'AKIAABCDEFGHIJKLMNOP'",
  "t.find('(?i)token = [a-z]+') != ''",
  "t.findAll('https://[a-z.]+').size() > 20000",
  "t.split('\\n').exists(line, line.matches('^(token|secret|password) *= *[A-Z]{20}$'))",
  "lists.range(30).all(n, !t.contains('word' + string(n)))",
  'lists.range(1000).all(n, !t.startsWith(string(n)) && !t.endsWith(string(n)))',
  `!t.contains('${'A certificate is longer than a quick search. '.repeat(30)}')`,
  "t.lowerAscii().contains('akiaabc') && t.upperAscii().contains('É') == false",
  "t.lastIndexOf('password_file: /etc') > t.indexOf('example')",
  "t.substring(t.size() - 4) == 'MNOP' && t.charAt(22) == '😀'",
  "t.replace('example.com', 'example.org').contains('.org')",
])('CEL on the largest text: %s', async (cel) => {
  expect(await verdict({ cel: `cel.bind(t, object.data.k, ${cel})` }, { k: text + SECRET })).toEqual([]);
});

test('10,000 values are each looked for in a list of 5,000', async () => {
  const data = Object.fromEntries(Array.from({ length: 10_000 }, (_, at) => [`k${at}`, `v${at % 5000}`]));
  expect(await verdict({ every: 'object.data.*', in: Object.values(data).slice(0, 5000) }, data)).toEqual([]);
});

const worstCase = (instructions, length) => (instructions * length) / 8;
function costOf(search) {
  const budget = { searches: new Map(), steps: 0, spend: (steps) => (budget.steps += steps) };
  search(budget);
  return budget.steps;
}

test('a text that defeats the automaton pays for it, and the same whatever was searched before', () => {
  const random = new Random(1);
  const erratic = Array.from({ length: 50_000 }, () => random.pick(['a', 'b'])).join('');
  const regex = new Regex(String.raw`a[ab]{30}\d`);
  const cost = (searched) => costOf((budget) => regex.test(searched, budget, worstCase));
  const first = cost(erratic);
  expect(first).toBeGreaterThan(10 * cost('b'.repeat(erratic.length)));
  expect(first).toBeLessThanOrEqual(worstCase(regex.size, erratic.length));
  expect(cost(erratic)).toBe(first);
});

test('a measured search finds what the library does', () => {
  const atom = fc.constantFrom('a', 'b', '.', '[ab]', '(a|bc)', '^', '$', String.raw`\b`, '😀');
  const piece = fc.tuple(atom, fc.constantFrom('', '', '*', '+', '?')).map((parts) => parts.join(''));
  const pattern = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(''));
  const texts = fc.string({ unit: fc.constantFrom('a', 'b', 'c', ' ', '😀') });
  const agree = (source, searched) => {
    const budget = () => ({ searches: new Map(), spend() {} });
    const regex = new Regex(source);
    const findAll = (price) =>
      regex.findAll(
        searched,
        Infinity,
        budget(),
        () => price,
        (match) => [match.start(), match.group(), match.group(regex.groups)],
      );
    expect(regex.test(searched, budget(), () => 1e9)).toBe(RE2JS.compile(source).test(searched));
    expect(findAll(1e9)).toEqual(findAll(0));
  };
  fc.assert(fc.property(pattern, texts, agree), { seed: 1, numRuns: 500 });
});

test('computed patterns are kept up to a total size', () => {
  const small = computedRegex('small');
  expect(computedRegex('small')).toBe(small);
  for (let at = 0; at < 51; at++) computedRegex(`x{1000}${at}`);
  expect(computedRegex('small')).not.toBe(small);
});

test('a glob agrees with the expression that it stands for', () => {
  const of = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  const agree = (glob, name) => {
    const expression = new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`, 'su');
    expect(compileGlob([{ text: glob, literal: false }])(name)).toBe(expression.test(name));
  };
  fc.assert(fc.property(of('a', 'b', '*', '?'), of('a', 'b', '😀'), agree), { seed: 1, numRuns: 2000 });
});

test('the start of a value is that of its whole JSON', () => {
  const agree = (value, length) => {
    const start = (json) => json.slice(0, length + 1);
    expect(start(startOfJson(value, length))).toBe(start(JSON.stringify(value)));
  };
  fc.assert(fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.nat(60), agree), {
    seed: 1,
    numRuns: 1000,
  });
});
