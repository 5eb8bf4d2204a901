import { expect, test } from '@jest/globals';
import { parseRego } from '../../../../src/convert/import/rego/syntax/module.js';
import { RegoProblem } from '../../../../src/convert/import/rego/syntax/tree.js';
import { importedWithoutRecipes, regoConstraint } from '../../../support/gatekeeper.js';
import { Random } from '../../../support/random.js';

const parsed = (text) => parseRego(`package example\n${text}`, []);

function problemIn(text) {
  try {
    parsed(text);
    return undefined;
  } catch (error) {
    if (!(error instanceof RegoProblem)) throw error;
    return `${error.at.line}: ${error.message}`;
  }
}

test.each([
  ['p[x] { x := 1 }', 'set p'],
  ['p contains x if { x := 1 }', 'set p'],
  ['p[x] if { x := 1 }', 'object p'],
  ['p[x] = 2 { x := 1 }', 'object p'],
  ['p.q["r"] := 1', 'value p.q.r'],
  ['default p := false', 'default p'],
  ['f(x) = 1 { x } else = 2', 'value f'],
  ['f(x) { x } { not x }', 'value f, value f'],
  ['p if {1} & {2} == set()', 'value p'],
  ['contains(a) { a }\nevery := 1', 'value contains, value every'],
  ['p := [a | b, c]; q := `a\n"`', 'value p, value q'],
])('%s defines %s', (text, expected) => {
  expect(
    parsed(text)
      .definitions.map(({ form, name }) => `${form} ${name.join('.')}`)
      .join(', '),
  ).toBe(expected);
});

test.each([
  ['p { x := 1 y := 2 }', '2: expected ";", a new line or "}", not "y"'],
  ['p {\n  x := [1, 2\n}', '4: expected "," or "]", not "}"'],
  [
    'p := "a\\.b"',
    '2: this string is not closed, or has an escape that Rego lacks; write \\\\ for a backslash',
  ],
  ['# a\np := `\n\n` ~', '5: unexpected "~"'],
  ['p {', '2: expected a value, not the end of the text'],
  ['p := 1e999', '2: expected a number below 1e308, not "1e999"'],
])('%j is refused with its line', (text, expected) => {
  expect(problemIn(text)).toBe(expected);
});

test.each([
  ['brackets', `p := ${'['.repeat(50_000)}`, 'nested more than 100 levels'],
  ['signs', `p := ${'-'.repeat(50_000)}1`, 'nested more than 100 levels'],
  ['operators', `p := 1${' + 1'.repeat(50_000)}`, 'nested more than 100 levels'],
  ['steps', `p := a${'.b'.repeat(50_000)}`, 'nested more than 100 levels'],
  ['bodies', `p { ${'every x in y { '.repeat(5000)}`, 'nested more than 100 levels'],
  [
    'braces that can be read in two ways',
    `p := ${'[a | '.repeat(40)}a${', a]'.repeat(40)}`,
    'can be read in two ways',
  ],
  ['characters', '#'.repeat(2 ** 21), 'longer than 1,572,864 characters'],
])('too many %s are refused', (_, text, expected) => {
  expect(problemIn(text)).toContain(expected);
});

test('what a large template has is read', () => {
  const names = Array.from({ length: 20_000 }, (_, at) => `"name-${at}"`);
  const rules = Array.from({ length: 2000 }, (_, at) => `f("${at}") := ${at}`);
  expect(parsed(`names := {${names.join(', ')}}\n${rules.join('\n')}`).definitions).toHaveLength(2001);
});

const SAMPLE = `package example
import future.keywords
import input.review.object as own
default most := 2
most := input.parameters.most if input.parameters.most > 0
images contains c.image if { some c in own.spec.containers; not exempt(c) }
exempt(c) if { every key, value in {"a": 1} { c[key] == value } } else := false
pods := [p | p := data.inventory.namespace[own.metadata.namespace]["v1"].Pod[_]; p.status.phase == "Pending"]
violation[{"msg": msg}] { count(pods) + 1 > most; msg := sprintf("%d of %v", [count(pods), most]) }
violation[{"msg": concat(\`, \`, bad)}] { bad := images - {"a"}; count(bad) != 0; [x, _] = split(own.kind, "o") }
violation[{"msg": name}] {
  other := data.inventory.namespace[_][_].Pod[name]
  other.metadata.labels.a == own.metadata.labels.a
  name != own.metadata.name
}`;

const PIECES = SAMPLE.match(/"[^"]*"|\w+|\s+|./g);
const ODD = [
  '__proto__',
  'constructor',
  '"{{"',
  '"\\\\"',
  'null',
  'set()',
  '\u0000',
  '😀',
  '-1.5',
  'with',
  'data',
  'input',
];

test('whatever is made of a template, importing it gives a policy that compiles or a reason', () => {
  const random = new Random(Number(process.env.TALLYGATE_TEST_SEED ?? 1));
  const outcomes = { converted: 0, refused: 0 };
  for (let round = 0; round < 600; round++) {
    const pieces = [...PIECES];
    for (let edits = 1 + random.below(2); edits > 0; edits--) {
      const at = random.below(pieces.length);
      const alike = PIECES.filter((piece) => /^[\w"]/.test(piece) === /^[\w"]/.test(pieces[at]));
      pieces.splice(
        at,
        random.below(2),
        ...(random.chance(0.9) ? [random.pick(random.chance(0.2) ? ODD : alike)] : []),
      );
    }
    const rego = pieces.join('');
    const { failures } = importedWithoutRecipes(
      ...regoConstraint({ rego, kinds: ['Pod'], parameters: { most: 3 } }),
    );
    const unplaced = failures.filter((failure) => !/: line \d+: |no rule named violation/.test(failure));
    expect(unplaced.map((failure) => `${failure}\n${rego}`)).toEqual([]);
    outcomes[failures.length > 0 ? 'refused' : 'converted']++;
  }
  expect(Math.min(outcomes.converted, outcomes.refused)).toBeGreaterThan(60);
});
