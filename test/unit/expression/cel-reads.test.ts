import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { compileCel } from '../../../src/expression/cel/index.js';
import { EACH } from '../../../src/k8s/field-set.js';
import { EvaluationError, SyntaxProblem } from '../../../src/util/errors.js';

const NAMES = { roots: new Set(['object']), variables: new Set(['pods']) };

/** `*` is EACH, and a final `?` marks a shallow read. */
const show = ({ root, steps, shallow }) =>
  [root, ...steps.map((step) => (step === EACH ? '*' : step))].join('/') + (shallow ? '?' : '');

test.each([
  ['1 + 1', ''],
  ['variables.pods.exists(p, p.spec.x == 1)', 'variables/pods/*/spec/x'],
  ['has(object.a.b) && size(object.c) > 0', 'object/a/b? object/c?'],
  ['has(variables.pods)', 'variables/pods?'],
  ['object != null && object.a == 1', 'object/a'],
  ['size(object) > 0 && object.a == 1', 'object/a object?'],
  ['object.a == object.a.b', 'object/a'],
  ["object.?a[?'b.c'].orValue(object.d).e", 'object/a/b.c/e object/d/e'],
  ['object.a[0].b', 'object/a/*/b'],
  ['object.a[object.k].b', 'object/a/*/b object/k'],
  ['(object.c ? object.a : object.b).x', 'object/a/x object/b/x object/c'],
  ['variables.pods.filter(p, p.a).map(p, p.b)[0].c', 'variables/pods/*/a variables/pods/*/b/c'],
  ['variables.pods.filter(p, p.a).size()', 'variables/pods/*/a'],
  ['variables.pods.filter(p, p.a)', 'variables/pods/*'],
  ['variables.pods.all(p, true)', 'variables/pods?'],
  ['(object.a + object.b).all(c, c.x)', 'object/a/*/x object/b/*/x'],
  ['cel.bind(s, object.spec, s.a + s.b)', 'object/spec/a object/spec/b'],
  ['object.?a.optMap(a, a.b).hasValue()', 'object/a/b?'],
  ['[1].all(object, object > 0)', ''],
  ['size([?object.?a])', 'object/a?'],
  ['object.a.transformMapEntry(k, v, v.b).x.y', 'object/a/*/b/*/y'],
  ["{'k': object.a}", 'object/a'],
  ["'k' in object.a", 'object/a'],
])('%s reads %j', (source, expected) => {
  expect(compileCel(source, NAMES).reads.map(show).sort().join(' ')).toBe(expected);
});

/** The least that a projection may keep. */
function prune(value, reads) {
  if (typeof value !== 'object' || value === null) return value;
  const here = reads.filter(({ steps }) => steps.length === 0);
  if (here.some(({ shallow }) => !shallow)) return value;
  const entries = Object.entries(value).flatMap(([key, child]) => {
    const below = reads
      .filter(({ steps }) => steps[0] === EACH || steps[0] === key)
      .map((read) => ({ ...read, steps: read.steps.slice(1) }));
    if (below.length > 0) return [[key, prune(child, below)]];
    return here.length > 0 ? [[key, child === null ? null : {}]] : [];
  });
  return Array.isArray(value) ? entries.map(([, child]) => child) : Object.fromEntries(entries);
}

const scalar = fc.constantFrom(0, 1, 'a', 'b', true, null);
const tree = (depth) => {
  if (depth === 0) return scalar;
  const child = tree(depth - 1);
  return fc.oneof(
    { weight: 5, arbitrary: fc.record({ a: child, b: child }, { noNullPrototype: true }) },
    { weight: 3, arbitrary: fc.array(child, { maxLength: 3 }) },
    { weight: 1, arbitrary: fc.record({ a: child }, { noNullPrototype: true }) },
    { weight: 1, arbitrary: scalar },
  );
};

// `#` stands for a smaller expression. `x` and `k` are bound around the whole, and bound again by the macros.
const SHAPES = `
  #.a ; #.b ; #.a ; #.b ; #[0] ; #['a'] ; #[k] ; #[#] ; #.?a.orValue(#) ; #[?1].orValue(#) ; #.?a.b.or(#.?b).value()
  has(#.a) ; size(#) ; type(#) ; # == null ; # == # ; # in # ; # + # ; [#, #] ; {'a': #, 'b': #} ; {#: 1}
  has(#.b) ? # : # ; # == 1 || # == 'a' ; cel.bind(x, #, #) ; #.?a.optMap(x, #).orValue(0) ; #.?b.optFlatMap(x, #.?a)
  #.map(x, #) ; #.map(x, has(#.a), #) ; #.filter(x, # != 1) ; #.filter(x, true) ; #.exists(x, # == 1) ; #.all(x, has(#.a))
  #.exists_one(x, size(#) > 1) ; #.transformList(k, x, #) ; #.transformMap(k, x, #) ; #.sortBy(x, size(#))
  #.flatten() ; #.flatten(2) ; #.slice(0, 1) ; #.reverse() ; #.first().value() ; #.last().hasValue() ; #.distinct()
  optional.of(#).a ; optional.ofNonZeroValue(#).hasValue() ; sets.intersects(#, #)
  [?#.?a, #] ; {?'a': #.?b, 'b': #} ; [?optional.ofNonZeroValue(#)] ; optional.unwrap([#.?a, #.?b]) ; '%s'.format([#])
  #.transformMapEntry(k, x, #) ; #.transformMapEntry(k, x, has(#.a), {k: #}) ; [#].transformMapEntry(k, x, x) ; math.least(#, #)`
  .trim()
  .split(/\s*[;\n]\s*/);

const leaf = fc.constantFrom('object', 'object.a', 'object.b', 'variables.pods', 'x', 'x', 'x.a');
const expression = (depth) => {
  if (depth === 0) return leaf;
  const part = fc.oneof(leaf, expression(depth - 1), expression(depth - 1));
  return fc
    .tuple(fc.constantFrom(...SHAPES), part, part, part)
    .map(([shape, ...parts]) => `dyn(${shape.replaceAll('#', () => parts.shift())})`);
};

function resultOf(program, { object, variables }) {
  try {
    return { value: program.evaluate({ root: () => object, variable: (name) => variables[name] }).toJson() };
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    return { error: error.message };
  }
}

test('input pruned to the reads gives the same result as the whole', () => {
  const counts = { values: 0, pruned: 0 };
  const inputs = fc.sample(fc.record({ object: tree(4), variables: fc.record({ pods: tree(4) }) }), {
    seed: 1,
    numRuns: 12,
  });
  const property = fc.property(expression(3), (body) => {
    const program = compileCel(`cel.bind(k, dyn('b'), cel.bind(x, object.b, ${body}))`, NAMES);
    const readsOf = (name) => program.reads.filter(({ root }) => root === name);
    for (const whole of inputs) {
      const pruned = Object.fromEntries(
        Object.entries(whole).map(([name, value]) => [
          name,
          readsOf(name).length ? prune(value, readsOf(name)) : undefined,
        ]),
      );
      const expected = resultOf(program, whole);
      expect(resultOf(program, pruned)).toEqual(expected);
      if (!('error' in expected)) counts.values++;
      if (JSON.stringify(pruned) !== JSON.stringify(whole)) counts.pruned++;
    }
  });
  fc.assert(property, { seed: 4, numRuns: 2000 });
  // Errors agree too easily, and so does input that nothing was taken from.
  expect(counts.values).toBeGreaterThan(3000);
  expect(counts.pruned).toBeGreaterThan(5000);
});

test('any text either compiles or is a SyntaxProblem with a place in it', () => {
  const token = fc.constantFrom(
    ...`object namespace variables . .? [ ] ( ) { } , : ? ' " \\ 0x 1 u e - ! has all cel.bind é b r`.split(
      ' ',
    ),
  );
  const property = fc.property(fc.array(token, { maxLength: 8 }), (tokens) => {
    const source = tokens.join('');
    try {
      compileCel(source, NAMES);
    } catch (error) {
      expect(error).toBeInstanceOf(SyntaxProblem);
      expect(error.offset).toBeLessThanOrEqual(source.length);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 2000 });
});
