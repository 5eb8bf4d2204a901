import { compileCel } from '../../src/expression/cel/index.js';
import { EvaluationError, SyntaxProblem } from '../../src/model/errors.js';

/** `fails` is an error during evaluation; `refused`, one when the policy is written. */
export type Outcome = 'true' | 'false' | 'fails' | 'refused';

/** The `object` of every row. */
export const SUBJECT = {
  apiVersion: 'example.com/v1',
  kind: 'Sample',
  metadata: { name: 'web', namespace: 'default' },
  spec: {
    replicas: 3,
    ratio: 0.5,
    paused: false,
    name: 'Web-1',
    emoji: 'a😀b',
    pattern: '^W.b',
    badPattern: '(',
    ports: [80, 443, 8080],
    mixed: [1, 'a', true],
    empty: [],
    labels: { team: 'blue', 'example.com/tier': 'gold', constructor: 'c' },
    containers: [
      { name: 'app', image: 'registry.example.com/app:1.2', limits: { cpu: '500m', memory: '1Gi' } },
      { name: 'proxy', image: 'proxy:latest' },
    ],
  },
};

/** One expression a line. Kubernetes is asked about them from minor version `since` on. */
const rows = (outcome: Outcome, lines: string, since = 30) =>
  lines
    .trim()
    .split('\n')
    .map((line) => ({ expression: line.trim(), outcome, since }));

const NUMBERS = String.raw`
  object.spec.replicas + 1 == 4
  object.spec.replicas / 2 == 1
  -7 / 2 == -3 && -7 % 2 == -1
  9007199254740993 - 9007199254740992 == 1
  -9223372036854775808 < 0
  object.spec.ratio * 2.0 == 1.0
  1.0 / 0.0 > 1e308
  object.spec.replicas == 3.0 && object.spec.replicas == 3u
  object.spec.replicas > 2.5 && object.spec.ratio < 1 && 1u < 2
  18446744073709551615u % 10u == 5u
  0x10 == 16
  type(object.spec.replicas) == int && type(object.spec.ratio) == double
  type(object.spec) == map && type(object.spec.ports) == list && type(null) == null_type
  int(2.9) == 2 && int(-2.9) == -2 && int('-12') == -12 && int('+7') == 7
  uint(3) == 3u && double(3) == 3.0 && double('1e3') == 1000.0
  string(12) == '12' && string(true) == 'true' && string(7u) == '7'
  string(0.5) == '0.5' && string(2.0) == '2'
  string(123456.0) == '123456' && string(1e21) == '1e+21' && string(0.00001) == '1e-05'
  string(1234567.0) == '1.234567e+06'
  bool('true') && !bool('False')
  size(bytes('é')) == 2 && string(b'ab' + b'c') == 'abc'
  false < true && 'a' < 'b' && 'Z' < 'a' && '\uFFFD' < '😀'`;

const FIELDS = String.raw`
  has(object.spec.replicas) && has(object.spec.paused) && !has(object.spec.nothing)
  has(object.spec.containers[0].limits) && !has(object.spec.containers[1].limits)
  object.spec.labels['example.com/tier'] == 'gold'
  object.spec.labels.constructor == 'c' && !has(object.spec.constructor) && !('toString' in object.spec)
  'team' in object.spec.labels && 443 in object.spec.ports && 443.0 in object.spec.ports
  object.metadata.namespace == 'default'
  oldObject == null && object != null
  !has(oldObject.spec)
  !has(object.spec.name.first)
  object.spec.ports[1] == 443 && object.spec.ports[dyn(1u)] == 443
  object.spec.ports == [80, 443, 8080]
  object.spec.containers[0].limits == {'memory': '1Gi', 'cpu': '500m'}
  {1: 'a', 2: 'b'}[2] == 'b' && {true: 1}[true] == 1
  [object.spec.name, object.spec.replicas].size() == 2
  size(object.spec.labels) == 3 && object.spec.empty.size() == 0
  object.spec.name != 1
  (object.spec.paused ? 1 / 0 : 2) == 2
  object.spec.nothing == 1 || true
  !(object.spec.nothing == 1 && false)
  true || 1 / 0 == 1
  object.spec.name || true`;

const MACROS = String.raw`
  object.spec.ports.all(p, p > 0) && object.spec.empty.all(p, false)
  object.spec.containers.exists(c, c.name == 'proxy')
  object.spec.ports.exists_one(p, p > 1000)
  object.spec.ports.map(p, p + 1) == [81, 444, 8081]
  object.spec.ports.map(p, p > 100, p * 2) == [886, 16160]
  object.spec.containers.filter(c, has(c.limits))[0].name == 'app'
  object.spec.labels.exists(k, k.contains('/') && object.spec.labels[k] == 'gold')
  object.spec.labels.filter(k, k == 'team') == ['team']
  [0, 1].exists(n, 1 / n == 1)
  ![0, 1].all(n, 1 / n == 2)
  [[1, 2], [3]].all(x, x.all(x, x < 4))
  ['10.0.0.1'].all(ip, ip.startsWith('10.'))`;

const OPTIONALS = String.raw`
  object.spec.?replicas.orValue(1) == 3 && object.spec.?nothing.orValue(1) == 1
  object.?nothing.deeper.still.orValue('x') == 'x'
  object.spec.labels[?'team'].hasValue() && !object.spec.labels[?'other'].hasValue()
  object.spec.ports[?9].orValue(0) == 0 && object.spec.ports[?0].value() == 80
  object.spec.?nothing.or(object.spec.?name).value() == 'Web-1'
  object.spec.?replicas.optMap(n, n * 2) == optional.of(6)
  object.spec.?nothing.optMap(n, n * 2) == optional.none()
  object.?spec.optFlatMap(s, s.?name).value() == 'Web-1'
  optional.of(1).orValue(1 / 0) == 1
  !optional.ofNonZeroValue('').hasValue() && !optional.ofNonZeroValue([]).hasValue() && optional.ofNonZeroValue(1).hasValue()
  has(object.?spec.name) && !has(object.?nothing.name)
  !oldObject.?spec.replicas.hasValue()
  object.spec.containers.map(c, c.?limits.cpu.orValue('0')) == ['500m', '0']`;

const STRINGS = String.raw`
  object.spec.name + '!' == 'Web-1!'
  object.spec.name.startsWith('Web') && object.spec.name.endsWith('-1') && object.spec.name.contains('b-')
  size(object.spec.emoji) == 3 && object.spec.emoji.charAt(1) == '😀' && object.spec.emoji.indexOf('b') == 2
  object.spec.emoji.substring(1, 2) == '😀' && 'abc'.substring(3) == '' && 'abc'.charAt(3) == ''
  'ÀBc'.lowerAscii() == 'Àbc' && 'àbC'.upperAscii() == 'àBC'
  ' \t a b\n\u00a0'.trim() == 'a b' && '\ufeffa'.trim() != 'a'
  'a,b,,c'.split(',') == ['a', 'b', '', 'c'] && ''.split(',') == ['']
  'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'a,b'.split(',', 0) == [] && 'a,b'.split(',', -1) == ['a', 'b']
  object.spec.emoji.split('') == ['a', '😀', 'b']
  ['a', 'b'].join() == 'ab' && ['a', 'b'].join(', ') == 'a, b'
  'aaa'.replace('a', '$&') == '$&$&$&' && 'aaa'.replace('a', 'b', 2) == 'bba' && 'aaa'.replace('a', 'b', 0) == 'aaa'
  'ab'.replace('', '-') == '-a-b-' && 'ab'.replace('', '-', 2) == '-a-b'
  'abcabc'.indexOf('c') == 2 && 'abcabc'.indexOf('c', 3) == 5 && 'abc'.indexOf('x') == -1 && 'abc'.indexOf('') == 0
  'abcabc'.lastIndexOf('a') == 3 && 'abcabc'.lastIndexOf('a', 2) == 0 && 'abc'.lastIndexOf('') == 3
  '%s has %d of %.2f, 100%%'.format([object.spec.name, object.spec.replicas, object.spec.ratio]) == 'Web-1 has 3 of 0.50, 100%'
  '%x %X %o %b %s'.format([255, 255, 8, 5, true]) == 'ff FF 10 101 true'
  r'\d' == '\\d' && '''a'b''' == "a'b"
  object.spec.name.matches('b-[0-9]') && matches(object.spec.name, '(?i)^web')
  object.spec.name.matches(object.spec.pattern)
  'é'.matches(r'^\pL$') && '😀'.matches('^.$') && 'a1'.matches('^[[:alpha:]][[:digit:]]$')
  'abc 123 45'.find('[0-9]+') == '123' && 'abc'.find('[0-9]+') == ''
  'abc 123 45'.findAll('[0-9]+') == ['123', '45'] && '1 2 3'.findAll('[0-9]', 2) == ['1', '2']
  'baab'.findAll('a*') == ['', 'aa', '']`;

const LISTS = String.raw`
  object.spec.ports + [1] == [80, 443, 8080, 1]
  object.spec.ports.isSorted() && !['b', 'a'].isSorted()
  object.spec.ports.sum() == 8603 && [0.5, 1.5].sum() == 2.0 && object.spec.empty.sum() == 0
  [duration('1m'), duration('30s')].sum() == duration('90s')
  object.spec.ports.min() == 80 && object.spec.ports.max() == 8080 && ['b', 'a'].min() == 'a'
  [1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(5) == -1
  sets.contains(object.spec.ports, [443, 80]) && sets.contains([1], [])
  sets.equivalent(['a', 'b', 'a'], ['b', 'a']) && !sets.equivalent([1], [1, 2])
  sets.intersects([[1], [2]], [[2]]) && !sets.intersects(['a'], ['b'])`;

const KUBERNETES_TYPES = String.raw`
  quantity(object.spec.containers[0].limits.cpu).isLessThan(quantity('1'))
  quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('1Gi') == quantity('1024Mi')
  quantity('200M').compareTo(quantity('0.2G')) == 0 && quantity('1').compareTo(quantity('2')) == -1
  quantity('50k').add(20).sub(quantity('100k')).sub(-50000).asInteger() == 20
  quantity('1500m').asApproximateFloat() == 1.5 && !quantity('1500m').isInteger() && quantity('2k').isInteger()
  sign(quantity('-1m')) == -1 && sign(quantity('0')) == 0
  isQuantity('1.5Gi') && isQuantity('1e3') && !isQuantity('1GB') && !isQuantity('')
  duration('1h30m') == duration('5400s') && duration('1.5s') > duration('1499ms') && duration('-1m') < duration('0')
  duration('90m').getHours() == 1 && duration('90m').getMinutes() == 90 && string(duration('1m1.5s')) == '61.5s'
  timestamp('2030-01-31T12:00:00+02:00') + duration('24h') == timestamp('2030-02-01T10:00:00Z')
  timestamp('2030-01-02T00:00:00Z') - timestamp('2030-01-01T00:00:00Z') == duration('24h')
  string(timestamp('2030-01-31T12:00:00.250Z')) == '2030-01-31T12:00:00.25Z' && int(timestamp('1970-01-01T00:01:00Z')) == 60
  [timestamp('2030-02-03T04:05:06Z')].all(t, [t.getFullYear(), t.getMonth(), t.getDate(), t.getDayOfMonth(), t.getDayOfWeek(), t.getDayOfYear(), t.getHours()] == [2030, 1, 3, 2, 0, 33, 4])
  [url('HTTPS://me@Example.com:443/a b/../c')].all(u, [u.getScheme(), u.getHost(), u.getHostname(), u.getPort(), u.getEscapedPath()] == ['https', 'Example.com:443', 'Example.com', '443', '/a%20b/../c'])
  url('/é%41%ff').getEscapedPath() == '/%C3%A9A%FF'
  url('https://[::1]:80/').getHostname() == '::1' && url('/path').getHost() == ''
  url('https://example.com/?k=a&k=b+c&j').getQuery() == {'k': ['a', 'b c'], 'j': ['']}
  isURL('https://example.com') && isURL('/a') && !isURL('example.com') && !isURL('https://a b/') && !isURL('https://a:b/')`;

const ADDRESSES = String.raw`
  isIP('10.0.0.1') && isIP('::1') && !isIP('10.0.0.01') && !isIP('::ffff:1.2.3.4') && !isIP('fe80::1%eth0')
  ip('10.0.0.1').family() == 4 && ip('2001:DB8:0:0::1') == ip('2001:db8::1') && string(ip('2001:DB8:0:0::1')) == '2001:db8::1'
  ['1.2.3', '1.2.3.4.', '1.2.3.256', '1.2.3.4.5', '1::2::3', ':::', '', '[::1]'].all(text, !isIP(text)) && isIP('64:ff9b::1.2.3.4')
  ip.isCanonical('2001:db8::1') && !ip.isCanonical('2001:DB8::1') && ip.isCanonical('::1:2')
  ip('127.0.0.2').isLoopback() && ip('::').isUnspecified() && ip('fe80::1').isLinkLocalUnicast() && ip('ff02::1').isLinkLocalMulticast()
  ip('192.168.0.1').isGlobalUnicast() && !ip('255.255.255.255').isGlobalUnicast()
  cidr('10.0.0.0/8').containsIP('10.2.3.4') && !cidr('10.0.0.0/8').containsIP(ip('11.0.0.0')) && !cidr('::/0').containsIP('10.0.0.1')
  cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && !cidr('10.0.0.0/16').containsCIDR(cidr('10.0.0.0/8'))
  cidr('10.1.2.3/16').masked() == cidr('10.1.0.0/16') && string(cidr('2001:db8::1/32').masked()) == '2001:db8::/32'
  cidr('10.1.2.3/16').ip() == ip('10.1.2.3') && cidr('::/0').prefixLength() == 0
  isCIDR('10.0.0.0/8') && !isCIDR('10.0.0.0/33') && !isCIDR('10.0.0.0')`;

const TWO_VARIABLES = String.raw`
  object.spec.labels.exists(k, v, k == 'team' && v == 'blue') && [0, 1].all(i, v, i == v)
  [5, 5].existsOne(i, v, i == 1 && v == 5)
  [5, 6].transformList(i, v, i + v) == [5, 7] && [5, 6].transformList(i, v, i > 0, v) == [6]
  {'a': 1, 'b': 2}.transformMap(k, v, v > 1, v * 2) == {'b': 4}
  [1, 2].first().value() == 1 && [1, 2].last().value() == 2 && !object.spec.empty.first().hasValue()`;

const LIST_EXTENSIONS = String.raw`
  [[1], [2, 3], []].flatten() == [1, 2, 3] && [[[1]], [[2]]].flatten() == [[1], [2]] && [[[1]], [[2]]].flatten(2) == [1, 2]
  [2, 1, 2].distinct() == [2, 1] && ['a', 'a'].distinct() == ['a']
  [10, 9, 1].sort() == [1, 9, 10] && ['b', 'a'].sort() == ['a', 'b']
  object.spec.containers.sortBy(c, c.image).map(c, c.name) == ['proxy', 'app']
  [1, 2, 3].slice(1, 3) == [2, 3] && [1, 2].reverse() == [2, 1] && lists.range(3) == [0, 1, 2]`;

const FALSE = String.raw`
  object.spec.replicas == 4
  object.spec.replicas == '3'
  object.spec.ratio >= 1
  0.0 / 0.0 == 0.0 / 0.0
  object.spec.ports == [80, 443]
  object.spec.ports == [80, 443, 8081]
  object.spec.containers[0].limits == {'cpu': '500m'}
  object.spec.containers[0].limits == {'cpu': '500m', 'memory': '2Gi'}
  optional.of(1) == optional.of(2)
  quantity('1G') == quantity('1Gi')
  object.spec.empty.exists(x, true)
  object.spec.ports.exists_one(p, p > 100)
  object.spec.nothing && false
  'a\n'.matches('^a$')`;

const FAILING = String.raw`
  9223372036854775807 + object.spec.replicas > 0
  -9223372036854775807 - object.spec.replicas < 0
  4611686018427387904 * object.spec.replicas > 0
  -9223372036854775808 / (2 - object.spec.replicas) > 0
  1u - uint(object.spec.replicas) > 0u
  object.spec.replicas / 0 == 0
  object.spec.replicas % 0 == 0
  object.spec.replicas + object.spec.ratio > 0
  object.spec.name < 1
  int(object.spec.name) == 1
  string(bytes(object.spec.name) + b'\xff') == ''
  int(object.spec.ratio * 1e30) == 1
  object.spec.nothing == 1
  has(object.nothing.deeper)
  oldObject.spec == 1
  object.spec.ports[3] == 1
  object.spec.ports[-1] == 1
  object.spec.nothing || false
  object.spec.nothing && true
  !object.spec.name
  (object.spec.replicas ? 1 : 2) == 1
  [0, 1].all(n, 1 / n == 1)
  [1, 0].exists_one(n, 1 / n == 1)
  [1, 0].map(n, 1 / n).size() == 2
  object.spec.replicas.all(x, true)
  object.spec.?nothing.value() == 1
  object.spec.name.substring(9) == ''
  object.spec.name.substring(2, 1) == ''
  object.spec.name.charAt(9) == ''
  object.spec.mixed.join() == ''
  object.spec.empty.min() == 0
  object.spec.name.matches(object.spec.badPattern)
  quantity(object.spec.name).isInteger()
  quantity('1500m').asInteger() == 1
  duration(object.spec.name) > duration('1s')
  timestamp(object.spec.name) > timestamp('2030-01-01T00:00:00Z')
  url(object.spec.name).getHost() == ''`;

const REFUSED = String.raw`
  object.spec.replicas = 3
  objct.spec.replicas == 3
  object.spec.name.toLowerCase() == ''
  1 + 1.0 == 2.0
  1 == 'a'
  'a'.startsWith(1)
  size(1) == 1
  1 && true
  has(object)
  has(object.spec['name'])
  object.spec.ports.all(1, true)
  object.spec.ports.all(p, 1)
  9223372036854775808 > 0
  object.spec.name.matches('(?=a)')
  duration('1d') > duration('1s')
  timestamp('2030-02-30T00:00:00Z') > timestamp('2030-01-01T00:00:00Z')
  object.spec.?replicas == 3`;

/** Expressions on which Tallygate and a ValidatingAdmissionPolicy must agree. */
export const CEL_TABLE = [
  ...[NUMBERS, FIELDS, MACROS, OPTIONALS, STRINGS, LISTS, KUBERNETES_TYPES].flatMap((lines) =>
    rows('true', lines),
  ),
  ...rows('true', ADDRESSES, 31),
  ...rows('true', TWO_VARIABLES, 34),
  ...rows('true', "'abc'.indexOf('c', 3) == -1", 34),
  // Kubernetes 1.34 doesn't accept these in a new policy yet.
  ...rows('true', LIST_EXTENSIONS, 35),
  ...rows('false', FALSE),
  ...rows('fails', FAILING),
  ...rows('refused', REFUSED),
];

/** What docs/cel.md says is different: an expression, its outcome in Kubernetes, and its outcome here. */
export const CEL_DIFFERENCES: [string, Outcome, Outcome][] = [
  ['cel.bind(x, 1, x == 1)', 'refused', 'true'],
  ["[1, 'a'].size() == 2", 'refused', 'true'],
  ['1 == 1.0', 'refused', 'true'],
  ["[1].all(n, n.startsWith('a'))", 'refused', 'fails'],
  ['quantity(object.spec.replicas).isInteger()', 'fails', 'true'],
  ["quantity('1GB').isInteger()", 'fails', 'refused'],
  ["quantity('1000m').isInteger()", 'false', 'true'],
  ['[?object.spec.?nothing] == []', 'true', 'refused'],
  ['.5 < 1.0', 'true', 'refused'],
  ["size(b'é') == 2", 'true', 'refused'],
  ['true == 1 < 2', 'refused', 'true'],
  ["'%s'.format([[1]]) == '[1]'", 'true', 'fails'],
  ["'%.1f'.format([1234.5]) == '1,234.5'", 'true', 'false'],
  ["strings.quote('a') != ''", 'true', 'refused'],
  ["timestamp('2030-01-01T00:00:00Z').getHours('+02:00') == 2", 'true', 'refused'],
];

export function outcomeOf(expression: string): Outcome {
  try {
    const program = compileCel(expression, { roots: new Set(['object', 'oldObject']), variables: new Set() });
    const input = { root: (name) => (name === 'object' ? SUBJECT : undefined), variable: () => undefined };
    return program.test(input) ? 'true' : 'false';
  } catch (error) {
    if (error instanceof SyntaxProblem) return 'refused';
    if (error instanceof EvaluationError) return 'fails';
    throw error;
  }
}
