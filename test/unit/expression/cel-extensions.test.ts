import { expect, test } from '@jest/globals';
import { outcomeOf } from '../../support/fixtures/cel-table.js';

// A ValidatingAdmissionPolicy has none of these, so they are not in the table that the API server is asked about.
const lines = (text: string) => text.trim().split(/\n */);

test.each(
  lines(String.raw`
    math.greatest(3, 7.5, 2u) == 7.5 && math.least(object.spec.ports) == 80 && math.least(4) == 4
    type(math.greatest(2, 2.0)) == int && type(math.least(2.0, 2)) == double
    [math.ceil(0.1), math.floor(-0.1), math.round(-2.5), math.round(2.5), math.trunc(-2.9)] == [1.0, -1.0, -3.0, 3.0, -2.0]
    math.abs(-3) == 3 && math.sign(-0.5) == -1.0 && math.sign(9u) == 1u && math.sqrt(49) == 7.0
    math.isInf(-1.0 / 0.0) && math.isNaN(math.sqrt(-1)) && math.isFinite(0.5)
    [math.bitAnd(6, 3), math.bitOr(6, 3), math.bitXor(6, 3), math.bitNot(6)] == [2, 7, 5, -7]
    math.bitShiftLeft(1, 63) < 0 && math.bitShiftRight(-1, 60) == 15 && math.bitShiftLeft(3u, 9223372036854775807) == 0u
    base64.encode(b'\xff\x00') == '/wA=' && ['/wA=', '/wA', '/w\nA='].all(text, base64.decode(text) == b'\xff\x00')
    jsonpatch.escapeKey('example.com/~a') == 'example.com~1~0a'
    regex.replace('a=1 b=2', r'(\w)=(\d)', r'\2\\\1') == r'1\a 2\b' && regex.replace('ab', 'a', '$0') == '$0b'
    [0, 2, -5].map(n, regex.replace('aaa', 'a', 'b', n)) == ['aaa', 'bba', 'bbb']
    regex.replace('a😀b', 'x*', '-') == '-a-😀-b-' && regex.replace('b', '(a)?b', r'[\1\0]') == '[b]'
    regex.extract('app:1.2', ':(.*)').value() == '1.2' && regex.extract('app:1', r'\d').value() == '1'
    !regex.extract('app:', ':(.*)').hasValue() && !regex.extract('app', ':').hasValue()
    regex.extractAll('a1 b c3', r'[a-z](\d)?') == ['1', '3'] && regex.extractAll('a1 b2', r'\d') == ['1', '2']
    'a😀b'.reverse() == 'b😀a'
    ['ab'].all(regex, regex.replace('a', 'c') == 'cb') && [1].all(math, math.abs(-math) == 1)`),
)('true: %s', (expression) => {
  expect(outcomeOf(expression)).toBe('true');
});

test.each(
  lines(String.raw`
    math.greatest(object.spec.empty)
    math.least(object.spec.mixed)
    math.least(1, object.spec.name)
    math.abs(-9223372036854775808)
    math.bitShiftRight(1, -1)
    base64.decode('a')
    base64.decode('ab=')
    base64.decode('a-b_')
    regex.replace('a', 'a', r'\1')
    regex.replace('a', 'a', r'\n')
    regex.extract('ab', '(a)(b)')
    regex.extractAll('a', object.spec.badPattern)`),
)('fails: %s', (expression) => {
  expect(outcomeOf(`dyn(${expression}) == null`)).toBe('fails');
});
