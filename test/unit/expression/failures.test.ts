import { expect, test } from '@jest/globals';
import { compileConditions } from '../../../src/expression/condition.js';
import { Context } from '../../../src/expression/context.js';
import { detachedScope } from '../../../src/expression/detached-scope.js';

test.each([
  [{ none: 'object.ports[*]', notIn: [80, 443] }, 'be one of [80,443]'],
  [{ none: 'object.ports[*]', notEquals: 80 }, 'be 80'],
  [{ none: 'object.ports[*]', equals: 22 }, 'not be 22'],
  [{ not: { path: 'object.ports[0]', notEquals: 80 } }, 'be 80'],
])('a tenant is told of %j without a double negative', (condition, expectation) => {
  const conditions = compileConditions([condition], Context.start({}, []));
  const [{ message, forTenant = message }] = conditions.failures(detachedScope({ ports: [22] }));
  expect(forTenant).toBe(`ports[0] is 22, but must ${expectation}`);
});
