import fc from 'fast-check';

const texts = (words: string) => words.split(' ').map((word) => [word, word]);
const all = (value: unknown, words: string) => words.split(' ').map((word) => [word, value]);

/** YAML and what kubectl makes of it. A cluster test holds this table to the real kubectl. */
export const KUBECTL_READINGS = [
  ...all(true, 'y Y yes YES on On true'),
  ...all(false, 'n N no No off OFF False'),
  ...all(null, '~ null NULL '),
  ...all(420, '0644 0o644 0O644 0x1A4 0X1a4 0b110100100 4_20 +420 420. 4.2e2 42E+1 .42e3 420_'),
  ...all(-1, '-1 -0x1 -01 -0b1 0b-1 -_1'),
  ...all(0.5, '.5 +.5 0.50 .5_0'),
  ...all(0, '0 00 -0'),
  ['089', 89],
  ['99999999999999999999', 1e20],
  ...texts('yEs nO _1 ._5 .e1 0x 0x1p2 0xFFFFFFFFFFFFFFFFF 1e999 1.2.3 1:30 .Nan = 100m 1Gi'),
  ...texts('2001-01-01 2001-01-01T00:00:00Z'),
  ['"yes"', 'yes'],
  ['[!!str 1, !!int "1", !!bool "yes", !!binary aGk=, !other 1]', ['1', 1, true, 'hi', '1']],
  ['{yes: a, 0644: b, 1.50: c, 1e3: d}', { true: 'a', 420: 'b', 1.5: 'c', 1000: 'd' }],
  ['{3.14159265358979: a, 1000000.0: b, 0.00001: c}', { 3.1415927: 'a', '1e+06': 'b', '1e-05': 'c' }],
  ['{<<: {a: 1, b: 1}, b: 2}', { a: 1, b: 2 }],
  ['{a: 1, <<: {a: 2}}', { a: 2 }],
  ['{<<: [{a: 1}, {a: 2, b: 2}], <<: {c: 3}}', { a: 1, b: 2, c: 3 }],
  ['{"<<": {a: 1}}', { '<<': { a: 1 } }],
  ['[&a x, {*a : *a}, &a z, *a]', ['x', { x: 'x' }, 'z', 'z']],
  ['|\r\n  a\r\n  b', 'a\nb\n'],
] as [string, unknown][];

const trickyText = fc.oneof(
  fc.constantFrom(...KUBECTL_READINGS.map(([text]) => text), '<<', '__proto__', '.inf', 'a'.repeat(1100)),
  fc.string({
    unit: fc.constantFrom(
      ...'a01.e_-:#? \n\n\t\r"\'\\{[,&*!|>%@`\0\x7f\x85\xa0\u2028\ufeffé😀',
      '---',
      '...',
    ),
  }),
  fc.string({ unit: fc.constantFrom('a', 'b', ' ', '\n', '#', '---', ': ') }),
  fc.string(),
);

/** JSON values that are easy to write wrongly as YAML. */
export const trickyJson = fc
  .letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      trickyText,
      trickyText,
      fc.constantFrom(null, true, false, 0, -7, 0.25, 1e21, 1e-7),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(trickyText, tie('value'), { maxKeys: 3, noNullPrototype: true }),
    ),
  }))
  .value.map((value) => JSON.parse(JSON.stringify(value)));
