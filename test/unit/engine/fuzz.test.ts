import { expect, test } from '@jest/globals';
import { parsePath, parseTemplate } from '../../../src/expression/path-syntax.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { formatQuantity, parseQuantity } from '../../../src/k8s/quantity.js';
import { parseRequest } from '../../../src/k8s/review.js';
import { parseSelector, selects } from '../../../src/k8s/selector.js';
import { makeHold, parseHold } from '../../../src/ledger/hold.js';
import { compilePolicy } from '../../../src/policy/compile.js';
import { compileException } from '../../../src/policy/exception.js';
import { EvaluationError, InputError, SyntaxProblem } from '../../../src/util/errors.js';
import { anyGlob } from '../../../src/util/glob.js';
import { gateException, gatePolicy } from '../../support/policies.js';
import { Random } from '../../support/random.js';
import { engineOf, make, said, yaml } from './helpers.js';

const TOKENS = [
  ...`object containers . . .. [ ] [*] ~ ?( @ ) == != ?? {{ }} \\ ' " : , { } $ a 0 -1 null __proto__ * ? % 😀`.split(
    ' ',
  ),
  ' ',
  '\n',
  '\ud800',
];
const textOf = (random, tokens = TOKENS, most = 9) =>
  Array.from({ length: random.below(most) }, () => random.pick(tokens)).join('');

const ODD_VALUES =
  JSON.parse(`[null, true, 0, -1, 1.5, 1e308, "", "*", "Pod", "__proto__", "constructor", "{{ object }}",
  "{{ containers[*] }}", "{{ params.no }}", "object", "object..name", "variables", "1e999999999", [], [null], [[]], ["*"], [{}], {}, {"__proto__": {"a": 1}}]`);

function placesIn(value, place = []) {
  if (typeof value !== 'object' || value === null) return [place];
  return [place, ...Object.keys(value).flatMap((key) => placesIn(value[key], [...place, key]))];
}

/** A copy with one or two parts replaced, removed or moved, so that most of it still gets past validation. */
function damaged(random, original) {
  const copy = JSON.parse(JSON.stringify(original));
  const at = (place) => place.reduce((value, key) => value[key], copy);
  for (let count = 1 + random.below(2); count > 0; count--) {
    const places = placesIn(copy).slice(1);
    if (places.length === 0) break;
    const place = random.pick(places);
    const value = random.pick([
      random.pick(ODD_VALUES),
      random.pick(ODD_VALUES),
      textOf(random),
      at(random.pick(places)),
      undefined,
    ]);
    const key = random.chance(0.05) ? '__proto__' : place.at(-1);
    const parent = at(place.slice(0, -1));
    if (value === undefined) Reflect.deleteProperty(parent, key);
    else
      Object.defineProperty(parent, key, {
        value: JSON.parse(JSON.stringify(value)),
        enumerable: true,
        configurable: true,
      });
  }
  return JSON.parse(JSON.stringify(copy));
}

const pod = make(
  'Pod',
  'a/b',
  `{labels: {app: a}, status: {phase: Pending},
  spec: {nodeName: node, priority: 1, containers: [{name: a, image: i, resources: {limits: {cpu: 1}}}]}}`,
);
const review = {
  operation: 'UPDATE',
  kind: { group: '', version: 'v1', kind: 'Pod' },
  namespace: 'a',
  userInfo: { groups: ['g'] },
  object: pod,
  oldObject: { ...pod, spec: {} },
};
const selector = yaml('{matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [b]}]}');

test.each([
  ['paths', SyntaxProblem, (random) => parsePath(`object${textOf(random)}`)],
  [
    'templates',
    SyntaxProblem,
    (random) => parseTemplate(`{{ object${textOf(random, TOKENS, 6)} }}${textOf(random)}`),
  ],
  [
    'selectors',
    EvaluationError,
    (random) => selects(parseSelector(damaged(random, selector)), random.pick(ODD_VALUES)),
  ],
  ['reviews', InputError, (random) => parseRequest(damaged(random, review))],
])('%s are read, or refused with their own error', (_, Refusal, parse) => {
  const random = new Random(1);
  const outcomes = new Set();
  for (let run = 0; run < 5000; run++) {
    try {
      parse(random);
      outcomes.add('read');
    } catch (error) {
      outcomes.add(error instanceof Refusal ? 'refused' : error.stack);
    }
  }
  expect([...outcomes].sort()).toEqual(['read', 'refused']);
});

test('a quantity that is read survives being printed', () => {
  const random = new Random(1);
  const texts = Array.from({ length: 5000 }, () => textOf(random, [...'0019.-+eEmnkKMGi ', 'Ki', 'e99'], 6));
  const amounts = texts
    .map(parseQuantity)
    .filter((amount) => amount !== undefined && amount < 10n ** 300n && amount > -(10n ** 300n));
  expect(amounts.length).toBeGreaterThan(200);
  expect(amounts.map((amount, at) => parseQuantity(formatQuantity(amount, at % 2 === 0)))).toEqual(amounts);
});

test('globs agree with a matcher that tries everything', () => {
  const fits = ([first, ...glob], text) => {
    if (first === undefined) return text.length === 0;
    if (first === '*') return fits(glob, text) || (text.length > 0 && fits([first, ...glob], text.slice(1)));
    return text.length > 0 && (first === '?' || first === text[0]) && fits(glob, text.slice(1));
  };
  const random = new Random(1);
  const pairs = Array.from({ length: 5000 }, () => [
    textOf(random, [...'aa**?.[\\$😀'], 6),
    textOf(random, [...'aaa.[\n$😀'], 6),
  ]);
  expect(pairs.filter(([glob, text]) => anyGlob([glob])(text) !== fits([...glob], [...text]))).toEqual([]);
});

test('a hold survives its line whatever it holds, and noise is no hold', () => {
  const random = new Random(1);
  const text = () => textOf(random, [...TOKENS, '%0020', '\u2028']);
  for (let run = 0; run < 1000; run++) {
    const write = {
      kind: text(),
      namespace: text(),
      name: text(),
      uid: text(),
      after: BigInt(run),
      namespaceVersion: 0n,
    };
    const hold = makeHold(text(), write, [{ counter: text(), slot: text(), value: text() }]);
    expect(parseHold(hold.line)).toEqual(hold);
    expect(hold.line).not.toContain('\n');
    expect(parseHold(textOf(random, [' ', ' ', 'a', '%', ','], 20))).toBeUndefined();
  }
});

const POLICIES = [
  '{require: [{every: "containers[*]", as: c, satisfies: [{path: c.image, like: "{{ params.a }}*"}], message: "{{ value }}"}]}',
  '{require: [{any: [{not: {path: namespace, in: [a]}}, {some: "containers[*].name", matches: b}, {cel: "1 > 2"}]}]}',
  '{limit: {podStates: [Pending], per: [namespace], sum: "containers[*].resources.limits.cpu", max: 0, of: {kinds: [Pod]}}}',
  '{unique: {keys: ["containers[*].image"], compare: Hostname, owner: namespace, except: [a]}}',
  '{placement: {avoidNodes: {conditions: {Ready: "False"}, selector: {matchLabels: {a: b}}}, steer: true}}',
  '{forEach: {path: "containers[*]", as: c}, mutate: {merge: {env: [{name: a, value: "{{ c.name }}"}]}, defaults: {tty: true}, patch: [{op: add, path: /args/-, value: a}]}}',
  '{generate: {object: {apiVersion: v1, kind: Secret, metadata: {name: "{{ namespace }}"}}}}',
  '{variables: [{name: v, lookup: {kind: Pod, selector: "{{ object.metadata.labels }}"}}], require: [{none: "variables.v[*]", exists: true}]}',
].map((rule) =>
  gatePolicy('p', {
    params: { a: 'x' },
    match: { kinds: ['Pod'], operations: ['CREATE', 'UPDATE'] },
    rules: [{ name: 'r', ...yaml(rule) }],
  }),
);

/** What a fault of our own sounds like when the engine reports it as a rule's error. */
const OWN_FAULT =
  /Cannot (read|convert|mix|use)|is not (a function|iterable|defined)|Invalid |tried to|too deeply/;

async function ownFaults(engine, request) {
  const verdicts = [(await engine.mutate(request)).verdict, await engine.validate(request)];
  return verdicts.flatMap(said).filter((line) => OWN_FAULT.test(line));
}

test('a damaged policy gets diagnostics, or else runs', async () => {
  const random = new Random(1);
  const exception = gateException('e', {
    policies: [{ name: 'p' }],
    match: { objectSelector: selector, kinds: ['Pod'], where: [{ cel: 'true' }] },
  });
  let accepted = 0;
  for (let run = 0; run < 2500; run++) {
    const isException = run % 10 === 0;
    const document = damaged(random, isException ? exception : random.pick(POLICIES));
    const { value, diagnostics } = (isException ? compileException : compilePolicy)(document, builtinCatalog);
    expect(value === undefined).toBe(diagnostics.some(({ severity }) => severity === 'error'));
    if (!value) continue;
    accepted++;
    const engine = engineOf(document, [{ ...pod, metadata: { ...pod.metadata, name: 'other' } }]);
    const faults = await ownFaults(engine, parseRequest({ operation: 'CREATE', object: pod }));
    expect({ document, faults }).toEqual({ document, faults: [] });
  }
  expect(accepted).toBeGreaterThan(100);
  expect({}.a).toBeUndefined();
});

test('a damaged object is indexed and judged', async () => {
  const random = new Random(1);
  const policies = POLICIES.map((policy, at) => ({ ...policy, metadata: { name: `p${at}` } }));
  const objects = Array.from({ length: 600 }, () => damaged(random, pod));
  const engine = engineOf(policies, objects);
  for (const object of objects) {
    const request = parseRequest({
      ...review,
      operation: random.pick(['CREATE', 'UPDATE']),
      object,
      oldObject: random.pick(objects),
    });
    expect({ object, faults: await ownFaults(engine, request) }).toEqual({ object, faults: [] });
  }
});
