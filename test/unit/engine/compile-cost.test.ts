import { expect, test } from '@jest/globals';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { compilePolicy, describeDiagnostic } from '../../../src/policy/compile.js';
import { gatePolicy } from '../../support/policies.js';

const times = (count: number, make) => Array.from({ length: count }, (_, index) => make(index));
const label = (index: number) => ({ path: `object.metadata.labels.l${index}`, exists: true });
const rules = (count: number, condition = label) =>
  times(count, (index) => ({ name: `r${index}`, require: [condition(index)] }));
const onName = (test: object) => () => ({ path: 'object.metadata.name', ...test });
const compile = ({ match, ...spec }) =>
  compilePolicy(gatePolicy('p', { match: { kinds: ['Pod'], ...match }, ...spec }), builtinCatalog);

const REPEATS = '(a{30}b){30}'.repeat(300);

test.each([
  [
    'a long match and many rules',
    { match: { namespaces: times(5000, (at) => `n${at}-*`) }, rules: rules(100) },
  ],
  ['conditions that many rules share', { match: { where: times(500, label) }, rules: rules(500) }],
  [
    'many kinds and subresources',
    {
      match: { kinds: times(300, (at) => `K${at}.a.example`), subresources: times(300, String) },
      rules: rules(1),
    },
  ],
  ['patterns that repeat', { rules: rules(3, onName({ matches: REPEATS })) }],
  [
    'such patterns in CEL',
    { rules: rules(3, () => ({ cel: `object.metadata.name.matches('${REPEATS}')` })) },
  ],
  [
    'a long parameter that many rules take as globs',
    {
      params: { globs: times(10_000, (at) => `${at}*`) },
      rules: rules(10, onName({ like: '{{ params.globs }}' })),
    },
  ],
])('a small policy with %s is refused before it takes the heap', (_, spec) => {
  const { value, diagnostics } = compile(spec);
  expect(value === undefined).toBe(true);
  expect(describeDiagnostic(diagnostics[0])).toMatch(
    /^spec: would take more than 64 MiB once compiled; split it/,
  );
});

test.each([
  ['2,000 rules', { rules: rules(2000) }],
  [
    '30,000 prefixes',
    { rules: rules(1, onName({ startsWith: times(30_000, (at) => `registry.example/${at}`) })) },
  ],
  [
    '500 namespaces and 100 rules',
    { match: { namespaces: times(500, (at) => `n${at}-*`) }, rules: rules(100) },
  ],
])('a policy with %s compiles', (_, spec) => {
  expect(compile(spec).diagnostics).toEqual([]);
});

test('past the first 200 errors, the rest are counted', () => {
  const { diagnostics } = compile({ rules: times(1200, (index) => ({ name: `r${index}`, requier: [] })) });
  expect(diagnostics).toHaveLength(201);
  expect(diagnostics.at(-1).message).toBe('and 1,000 more errors');
});
