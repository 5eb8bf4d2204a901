// Each built-in, with the values to try for each of its arguments.
import type { Random } from '../../../support/random.js';

const TEXT = [
  '',
  'a',
  'A b',
  'aaa',
  'aa',
  ' a\t\n',
  'é',
  'ßİǅ',
  '😀a😀',
  'a.b',
  '.',
  '<&">',
  '\u0085a\u00a0',
  '\ufeffa',
  '\\',
  'Σ',
];
const INT = [0, 1, 2, 3, -1, -7, 100, 1.5];
const NUMBER = [...INT, 0.1, 0.2, -2.5, 2.5, 1e9, 1234567.5, 0.00001, 2147483648];
const LIST = [
  [],
  [1],
  [2, 1, 2],
  ['b', 'a', 'é', 'B'],
  [1.5, -1],
  [true],
  [true, false],
  [[1], 'a', 1, {}, false],
  [
    [1, 2],
    [3, [4]],
  ],
];
const OBJECT = [
  {},
  { a: 1 },
  { a: { b: 1 } },
  { a: { c: [1, 2] }, b: false },
  { b: 'x', a: 'y' },
  { 'a/b': 1, 10: 1, 9: 2 },
  { a: [{ b: 1, c: 2 }, 3] },
];
const ANY = ['', 'a', '1', 0, 1, 1.5, true, false, ...LIST.slice(0, 4), ...OBJECT.slice(0, 3)];
const KEYS = ['a', 'z', 0, [], ['a'], ['a', 'b'], ['a', 'c', 1], ['a', 'c', '1'], { a: 0 }];
const POINTERS = [
  [],
  ['a'],
  ['/a/b'],
  ['a/c/0'],
  ['a/0/b', 'b'],
  ['a', 'a/b'],
  ['a/b', 'a'],
  [['a', 'c']],
  [['a', 0]],
  ['a~1b'],
  [''],
  ['z/y'],
  [1],
  ['a/'],
  [[]],
];
const AMOUNT = [
  '',
  '1',
  '1.',
  '.5',
  '+1',
  '-1',
  '1e3',
  '1E',
  '1e',
  '1Ei',
  '010',
  '0x10',
  ' 1',
  '1 Gi',
  '1Gi',
  '1gib',
  '1KB',
  '1b',
  '1m',
  '1M',
  '0.5Ki',
  '1mi',
  '100n',
  'Gi',
  'Inf',
  'NaN',
  '1.2.3',
  '1e-2k',
  true,
];
const PATTERN = [
  '',
  'a',
  'a*',
  '^a',
  'a$',
  '(a)(b)?',
  '(?i)A',
  '\\b',
  '.',
  '\\s+',
  '(?P<n>a)',
  '(',
  '(?=a)',
  '\\pL',
  '[[:upper:]]',
  'a|',
];
const GLOB = [
  '',
  '*',
  '**',
  '*.b',
  'a?b',
  'a?',
  '[a-c].b',
  '[!a]a',
  '[ab]*',
  '{a,aa}',
  '{a,{é,A*}}',
  '\\.',
  'a**',
  '[',
  '*a*',
  '{a,}',
  '}',
];
const VERSION = [
  '1.2.3',
  'v1.2.3',
  '1.2',
  '1.10.0',
  '1.2.3-rc.1',
  '1.2.3-rc.10',
  '1.2.3-rc',
  '1.2.3+b',
  '',
  '1.2.3.4',
  '01.2.3',
  '1.2.3-01',
];
const RANGE = [
  '10.0.0.0/8',
  '10.1.2.3/16',
  '10.1.2.3',
  '0.0.0.0/0',
  '::/0',
  'fd00::/8',
  'fd00::1',
  '10.0.0.0/33',
  '010.0.0.0/8',
  '',
  '::ffff:10.0.0.1',
];
const RANGES = [
  '10.0.0.0/8',
  '10.1.2.3',
  [],
  ['10.0.0.0/8', '10.1.0.0/16', '::/0'],
  ['10.1.2.3', 'fd00::1', '11.0.0.0/8'],
  [['10.1.0.0/16', 'x']],
  { a: '0.0.0.0/0', b: ['10.1.2.0/24'] },
  ['10.0.0.0/8', 'a'],
  [1],
  [[]],
];
const GRAPHS = [{}, { a: ['b'], b: ['a', 'c'] }, { a: [], b: ['d'], d: 1 }, { a: { x: 'b' }, b: [] }];
const PATCHES = [
  ...['add', 'replace', 'remove', 'test'].flatMap((op) =>
    [
      '/a/0',
      'a/1',
      '/a/2',
      '/a/3',
      '/a/-',
      '/a/-1',
      '/a/00',
      ['a', 1, 'b'],
      '/c~1d',
      '/z',
      '/z/y',
      '/a/0/x',
    ].map((path) => [{ op, path, value: 1 }]),
  ),
  ...['move', 'copy'].flatMap((op) =>
    ['/a/0', '/a', '/z'].flatMap((from) => ['/a/1', '/a/-', '/a', '/e'].map((path) => [{ op, from, path }])),
  ),
  [],
  [1],
  [{ op: 'add', path: '', value: [] }],
  [{ op: 'add', path: '/z' }],
  [{ op: 'other', path: '/a', value: 1 }],
  [
    { op: 'add', path: '/z', value: {} },
    { op: 'add', path: '/z/y', value: false },
  ],
].map((patch) => [{ a: [1, { b: 2 }], 'c/d': 1 }, patch]);
const JSON_TEXT = [
  '',
  '1',
  '1.5',
  '"a"',
  'null',
  '[1, null]',
  '{"b": 1, "a": [true]}',
  '{',
  '{"a":1,"a":2}',
  '1 2',
  ' 1 ',
  'a: 1',
  'a: yes',
  '- 010',
  'a: [',
  '1: a',
];
const BASE64 = ['', 'YQ==', 'YQ', 'YQ=', 'w6k=', 'Pz8/', 'Pz8_', 'YQ==\n', '!', 'YR=='];
const TIME = [
  '2020-01-02T03:04:05Z',
  '2020-01-02T03:04:05.678+01:00',
  '2020-02-30T00:00:00Z',
  '2020-01-02',
  '2020-01-02t03:04:05z',
  '1969-12-31T23:59:59Z',
  '9999-01-01T00:00:00Z',
  '2020-01-02 03:04:05',
  '2020-1-2',
  '2020-01-02T24:00:00Z',
  '',
];
const NANOSECONDS = [0, -1, 1e9, 1582934400e9, 1706659200e9, 1.5, 'a'];
const MOMENTS = [
  ...NANOSECONDS,
  1709251199e9,
  1675141323e9,
  ...['Asia/Kolkata', 'America/Toronto', 'Mars/Base'].map((zone) => [1582934400e9, zone]),
];
const DURATION = [
  '',
  '0',
  '1',
  '1h30m',
  '1.5s',
  '-2ms',
  '1d',
  '1w',
  '1y',
  '1.5d2h',
  '1µs',
  '+1m',
  '.5h',
  '1H',
  '9999999h',
];
const FORMAT = [
  '%v',
  '%s',
  '%d',
  '%5v|%-5v',
  '%05d',
  '%+d',
  '%.2f',
  '%f',
  '%t',
  '%T',
  '%g',
  '%+v',
  '%3s',
  '100%',
  '%[2]v %[1]v',
  '% d',
  '%v %v',
  '%06.1f',
];
const TEXTS = [[], ['a'], ['😀é'], [true], [['a', 1]], [{ a: 'é\n' }]];
const [WHOLE, FRACTIONS] = [
  [[65], [-3], ['a', 2]],
  [[1.5], [-0.25], [1234567.5]],
];

const each = (names, ...pools) =>
  names.split(' ').map((name) => [`${name}(${pools.map((_, at) => `a[${at}]`).join(', ')})`, pools]);
const infix = (signs, ...pools) => signs.split(' ').map((sign) => [`a[0] ${sign} a[1]`, pools]);
const setOf = (at) => `{x | x := a[${at}][_]}`;

/** An expression over the arguments `a`, and their pools. */
const CALLS = [
  ...infix('== != < <= > >= in', ANY, ANY),
  ...infix('+ - * / %', NUMBER, NUMBER),
  ...['|', '&', '-', '<'].map((sign) => [`(${setOf(0)} ${sign} ${setOf(1)})`, [LIST, LIST]]),
  ...['union', 'intersection'].map((name) => [`${name}({${setOf(0)}, ${setOf(1)}})`, [LIST, LIST]]),
  ...['set_diff', 'object.subset', 'and', 'or', 'minus'].map((name) => [
    `${name}(${setOf(0)}, ${setOf(1)})`,
    [LIST, LIST],
  ]),
  ...each('equal neq lt lte gt gte', ANY, ANY),
  ...each('plus minus mul div rem', INT, INT),
  ...each('is_null is_boolean is_number is_string is_array is_object is_set type_name count json.marshal', [
    ...ANY,
    ...TEXT,
    ...OBJECT,
  ]),
  ...each(
    'lower upper trim_space strings.reverse base64.encode glob.quote_meta crypto.md5 crypto.sha1 crypto.sha256 hex.encode',
    [...TEXT, 1],
  ),
  ...each('base64url.encode base64url.encode_no_pad urlquery.encode', [...TEXT, '???>>>', "~*'()!-_+%", 1]),
  ...each('hex.decode', ['', '61', '6', 'C3a9', '6g', ' 61']),
  ...each('urlquery.decode', [...TEXT, 'a+b%20c', '%c3%A9%2B', '%', '%4', '%zz', '%2541']),
  ...each(
    'trim trim_left trim_right trim_prefix trim_suffix startswith endswith contains split indexof indexof_n strings.count',
    TEXT,
    TEXT,
  ),
  // OPA cuts a character in two to put text between its bytes.
  ...each('replace', TEXT, TEXT.filter(Boolean), TEXT),
  ...each('substring', TEXT, INT, INT),
  ...each('strings.replace_n', [{}, { a: 'b', aa: 'c' }, { a: 1 }, { '.': 'a', a: '.' }], TEXT),
  ...each('strings.any_prefix_match strings.any_suffix_match', [...TEXT, ...LIST], ['', 'a', ...LIST]),
  ...each('concat', TEXT, LIST),
  ...each('sprintf', FORMAT, [...TEXTS, ...WHOLE, ...FRACTIONS]),
  ...each('sprintf', ['%x', '%X', '%.1s', '%.3d', '%.2v', '%#v'], [...TEXTS, ...WHOLE]),
  ...each('sprintf', ['%q', '%8q'], TEXTS),
  ...each('to_number units.parse units.parse_bytes', AMOUNT),
  ...each('format_int', NUMBER, [2, 8, 10, 16, 3]),
  ...each('abs ceil floor round', NUMBER),
  ...each('numbers.range', INT, INT),
  ...each('numbers.range_step', INT, INT, INT),
  ...each('bits.and bits.or bits.xor', NUMBER, NUMBER),
  ...each('bits.lsh bits.rsh', NUMBER, [0, 1, 20, -1, 1.5]),
  ...each('bits.negate', NUMBER),
  ...each('sort min max sum product all any array.reverse array.flatten cast_array cast_set', [
    ...LIST,
    'a',
    {},
  ]),
  ...each('array.slice', LIST, INT, INT),
  ...each('array.concat', LIST, ANY),
  ...each('object.union object.subset', [...OBJECT, ...LIST], [...OBJECT, ...LIST]),
  ...each('object.union_n', [
    [],
    [1],
    OBJECT,
    OBJECT.toReversed(),
    [{ a: { b: 1 } }, { a: 1 }, { a: { c: 1 } }],
  ]),
  ...each('object.get', [...OBJECT, []], KEYS, [7]),
  ...each('object.keys', [...OBJECT, []]),
  ...each('object.filter object.remove', OBJECT, KEYS),
  ...each('json.filter json.remove', OBJECT, POINTERS),
  ['json.patch(a[0][0], a[0][1])', [PATCHES]],
  ...each('graph.reachable', GRAPHS, [[], ['a'], ['b', 'z'], ['d', 1], 'a']),
  ['{e | walk(a[0], e)}', [[...OBJECT, ...LIST, 1]]],
  ...each('regex.match re_match regex.split', PATTERN, TEXT),
  // OPA caches a template under its text alone, beside the patterns, so no text here is used twice.
  ...[
    [['aa', '{a+}', 'a.{b|c}', '{a{2}}', '{a', 'a}', '{(}', '{a)(}', '{}', '{.}.{.}'], ['{'], ['}']],
    [['<a*>', '<.>.<b>'], ['<', '<', '<<', ''], ['>']],
  ].flatMap(([templates, opens, closes]) =>
    each('regex.template_match', templates, ['', 'a', 'aa', 'a.b', 'A b'], opens, closes),
  ),
  ...each('regex.is_valid', [...PATTERN, 1]),
  ...each('regex.replace', TEXT, PATTERN, ['', '-', '$1', '${1}x', '$1x', '$n', '$$', '$', '$0']),
  ...each('regex.find_n regex.find_all_string_submatch_n', PATTERN, TEXT, [-1, 0, 1, 2]),
  // OPA's globs count bytes in some patterns and characters in others.
  ...each(
    'glob.match',
    GLOB,
    [[], ['.'], [' ', '.'], null, ['ab']],
    ['', 'a', 'aa', 'ba', 'A b', 'a.b', '.', 'c.b'],
  ),
  ...each('semver.is_valid', [...VERSION, 1]),
  ...each('semver.compare', VERSION, VERSION),
  ...each('net.cidr_is_valid', RANGE),
  ...each('net.cidr_contains net.cidr_intersects net.cidr_overlap', RANGE, RANGE),
  ...each('net.cidr_contains_matches', RANGES, RANGES),
  [`net.cidr_contains_matches(${setOf(0)}, ${setOf(1)})`, [RANGES, RANGES]],
  ...each('json.is_valid json.unmarshal yaml.is_valid yaml.unmarshal', JSON_TEXT),
  ...each('base64.decode base64.is_valid base64url.decode', [...BASE64, 'Pj4-', 'Y', 'YQ\n']),
  ...each('time.parse_rfc3339_ns', TIME),
  ...each('time.parse_duration_ns', DURATION),
  ...[
    '2006-01-02',
    '2006-01-02T15:04:05Z07:00',
    '2006-01-02T15:04:05Z',
    '2006-01-02 15:04:05',
    'RFC3339',
  ].map((layout) => [`time.parse_ns("${layout}", a[0])`, [TIME]]),
  ...each('time.date time.clock time.weekday', [
    ...NANOSECONDS,
    ...['Asia/Kolkata', 'America/Toronto', '', 'UTC', 'Mars/Base'].map((zone) => [1582934400e9, zone]),
  ]),
  ...each('time.diff', MOMENTS, MOMENTS),
  ...['RFC3339', '', '2006-01-02', '02.01.2006 15:04'].map((layout) => [
    `time.format([a[0], "UTC", "${layout}"])`,
    [[...NANOSECONDS, 1_120_000_000]],
  ]),
  ['time.format(time.parse_rfc3339_ns(a[0]))', [TIME]],
  ...each('time.add_date', NANOSECONDS, [0, 1, -1, 500], [0, 1, 13], [0, -1, 31]),
];

/** Each shows its arguments and result, or admits if there is none. With a plain `%v` a message rounds a large number. */
export const BUILTIN_TEMPLATES = CALLS.map(([call], at) => ({
  kinds: ['example.com/Sample'],
  rego: `package example
import future.keywords.in
violation[{"msg": sprintf("%v gives the %s %1v.", [a, type_name(result), result])}] {
  a := input.review.object.spec.calls[${at}]
  result := ${call}
}`,
}));

const sample = (calls) => ({
  object: { apiVersion: 'example.com/v1', kind: 'Sample', metadata: { name: 'x' }, spec: { calls } },
});

/** The first pool is gone through in order, so that no value of it is missed. */
export const builtinRequests = (random: Random, count) => [
  sample([]),
  ...Array.from({ length: count }, (_, round) =>
    sample(
      CALLS.map(([, pools]) =>
        pools.map((pool, at) => (at === 0 ? pool[round % pool.length] : random.pick(pool))),
      ),
    ),
  ),
];
