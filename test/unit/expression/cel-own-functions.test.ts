import { expect, test } from '@jest/globals';
import { outcomeOf } from '../../support/fixtures/cel-table.js';

test.each([
  ["'web-1'.like('w?b*') && !'web'.like('WEB') && !'web'.like('w')", 'true'],
  ["isDuration('1h30m') && isDuration('-5us') && !isDuration('1d')", 'true'],
  ["{'a': 1, 'b': 1}.merge({'b': 2}) == {'a': 1, 'b': 2}", 'true'],
  [`json.marshal({'b': [1], 'a': true, 'c': null}) == '{"a":true,"b":[1]}'`, 'true'],
  ["json.unmarshal('[1, 2]')[1] == 2 && yaml.parse('a: {b: c}').a.b == 'c'", 'true'],
  [
    "quantity('1Gi').add(quantity('512Mi')).canonical('1Gi') == '1536Mi' && quantity(1.5).canonical('1') == '1500m'",
    'true',
  ],
  ["json.unmarshal('{') == 1", 'fails'],
  ["yaml.parse('[&a [1], *a]') == 1", 'fails'],
])("Tallygate's own CEL functions: %s", (expression, outcome) => {
  expect(outcomeOf(expression)).toBe(outcome);
});
