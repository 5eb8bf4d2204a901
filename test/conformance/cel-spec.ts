// Runs the cases of google/cel-spec through the compiler. With --api-server it also asks a real control plane.
// Usage: tsx test/conformance/cel-spec.ts CASES.json [--api-server] [--verbose]
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { CelValue, compileCel } from '../../src/expression/cel/index.js';
import { celKindOf, entryOf, keysOf, lift, typedKey } from '../../src/expression/cel/values.js';
import { Meter } from '../../src/expression/cel/meter.js';
import { EvaluationError, SyntaxProblem } from '../../src/util/errors.js';
import { askAbout } from '../support/plane/cel-oracle.js';
import { startControlPlane } from '../support/plane/control-plane.js';
import { KUBERNETES_DIFFERS, MOST_REFUSED } from './cel-spec-departures.js';

const NOT_FINITE = { NaN: '0.0 / 0.0', Infinity: '1.0 / 0.0', '-Infinity': '-1.0 / 0.0' };
const numberOf = (text: string): number => Number(text.replace(/inf(inity)?/i, 'Infinity'));

/** A case's tagged value, as CEL. */
function literalOf(tagged): string {
  const [[tag, value]] = Object.entries<never>(tagged);
  const item = (one) => `dyn(${literalOf(one)})`;
  const write = {
    uint: (digits) => `${digits}u`,
    double: (text) => NOT_FINITE[numberOf(text)] ?? `double('${text}')`,
    string: (text) => JSON.stringify(text),
    bytes: (text) => `b'${Buffer.from(text, 'base64').toString('hex').replace(/../g, '\\x$&')}'`,
    null: () => 'null',
    list: (items) => `[${items.map(item).join(', ')}]`,
    map: (entries) => `{${entries.map((entry) => entry.map(item).join(': ')).join(', ')}}`,
    duration: (nanoseconds) => `duration('${nanoseconds}ns')`,
  };
  return (write[tag] ?? String)(value);
}

const byText = (left, right) => JSON.stringify(left).localeCompare(JSON.stringify(right));

/** A tagged value in a form that is the same however it was written. */
function normal(tagged) {
  const [[tag, value]] = Object.entries<never>(tagged);
  const forms = {
    double: numberOf,
    null: () => null,
    list: (items) => items.map(normal),
    map: (entries) => entries.map((entry) => entry.map(normal)).sort(byText),
  };
  return { [tag]: (forms[tag] ?? String)(value) };
}

function taggedOf(value) {
  const kind = celKindOf(value);
  if (kind === 'null_type') return { null: null };
  if (kind === 'list') return { list: value.map((item) => taggedOf(lift(item))) };
  if (kind === 'bytes') return { bytes: Buffer.from(value.value, 'latin1').toString('base64') };
  if (kind === 'double') return { double: Object.is(value.value, -0) ? '-0' : String(value.value) };
  if (kind === 'int') return { int: String(value) };
  if (kind !== 'map') return { [kind]: typeof value === 'object' ? String(value.value) : value };
  const keys = keysOf(value, new Meter());
  return { map: keys.map((key) => [taggedOf(typedKey(value, key)), taggedOf(entryOf(value, key))]) };
}

function evaluate(expression: string, bindings = {}): CelValue {
  const program = compileCel(expression, { roots: new Set(Object.keys(bindings)), variables: new Set() });
  return program.evaluate({ root: (name) => evaluate(literalOf(bindings[name])), variable: () => undefined });
}

type Result = { verdict: 'passes' | 'refused' | 'differs' | 'unlike'; detail: string; other?: object };

function ours({ expression, bindings, expected }): Result {
  try {
    const actual = taggedOf(evaluate(expression, bindings).typed);
    const isSame = expected.value && isDeepStrictEqual(normal(actual), normal(expected.value));
    return {
      verdict: isSame ? 'passes' : 'differs',
      detail: JSON.stringify(actual),
      other: isSame ? undefined : actual,
    };
  } catch (error) {
    if (!(error instanceof SyntaxProblem || error instanceof EvaluationError)) throw error;
    return { verdict: expected.value ? 'refused' : 'passes', detail: error.message };
  }
}

/** True if the case has this value. A policy has no variables of its own choosing, so loops bind them. */
function conditionOf({ expression, bindings }, value): string {
  const wanted = value ? literalOf(value) : 'null';
  const isSame = wanted === NOT_FINITE.NaN ? 'got != got' : `got == dyn(${wanted})`;
  return Object.entries(bindings)
    .filter(([name]) => !name.includes('.'))
    .reduce(
      (body, [name, value]) => `[dyn(${literalOf(value)})].all(${name}, ${body})`,
      `[dyn(${expression}\n)].all(got, ${isSame} && type(got) == type(${wanted}))`,
    );
}

/** Where our result is not the expected one, the API server is asked whether it has ours. */
async function theirs(cases, results: Result[]): Promise<Result[]> {
  const plane = await startControlPlane();
  try {
    const answers = await askAbout(
      plane,
      cases.map((one, at) => conditionOf(one, results[at].other ?? one.expected.value)),
    );
    return answers.map(({ outcome, message }, at) => {
      const isError = outcome === 'refused' || outcome === 'fails';
      if (results[at].other) return { verdict: outcome === 'true' ? 'differs' : 'unlike', detail: message };
      if (cases[at].expected.value ? outcome === 'true' : isError)
        return { verdict: 'passes', detail: message };
      return { verdict: isError ? 'refused' : 'differs', detail: message };
    });
  } finally {
    await plane.stop();
  }
}

const { positionals, values: flags } = parseArgs({
  allowPositionals: true,
  options: { 'api-server': { type: 'boolean' }, verbose: { type: 'boolean' } },
});
if (!positionals[0]) {
  console.error('Give the path of a file of cases.');
  process.exit(2);
}
const { cases } = JSON.parse(readFileSync(positionals[0], 'utf8'));
const results: Result[] = cases.map(ours);
const kubernetes = flags['api-server'] ? await theirs(cases, results) : undefined;

let problems = 0;
for (const [at, { file, section, name, expression }] of cases.entries()) {
  const id = `${file}/${section}/${name}`;
  const { verdict, detail } = results[at];
  const there = kubernetes?.[at];
  const isUnexplained = (verdict === 'differs') !== KUBERNETES_DIFFERS.has(id);
  // It is no silent difference to accept what Kubernetes refuses, or to refuse what it gets wrong.
  const harmless = ['refused passes', 'differs refused'];
  const disagrees = there && there.verdict !== verdict && !harmless.includes(`${there.verdict} ${verdict}`);
  if (isUnexplained || disagrees) problems++;
  else if (!flags.verbose || verdict === 'passes') continue;
  console.error(
    `${id}: ${expression}\n  here it ${verdict === 'refused' ? 'is refused' : verdict}: ${detail}`,
  );
  if (there)
    console.error(`  in Kubernetes: ${there.verdict}: ${there.detail.slice(-200).replace(/\s+/g, ' ')}`);
}

const count = (all: Result[], wanted: Result['verdict']) =>
  all.filter(({ verdict }) => verdict === wanted).length;
const summary = (all: Result[]) =>
  `${count(all, 'passes')} of ${all.length} CEL cases pass, ${count(all, 'refused')} are refused, ${count(all, 'differs')} have another result`;
console.log(`${summary(results)}; ${problems} unlike Kubernetes`);
if (kubernetes) console.log(`In Kubernetes, ${summary(kubernetes)}`);
if (count(results, 'refused') > MOST_REFUSED)
  console.error(`At most ${MOST_REFUSED} should be refused; --verbose lists them.`);
process.exitCode = cases.length > 0 && problems === 0 && count(results, 'refused') <= MOST_REFUSED ? 0 : 1;
