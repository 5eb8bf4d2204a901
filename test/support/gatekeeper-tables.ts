import { describe, expect, test } from '@jest/globals';
import { constraint, fields, importAndCheck, review } from './gatekeeper.js';

// Every argument that is text is the inside of a YAML flow mapping.

export const resource =
  (apiVersion, kind) =>
  (body = '', metadata = '') => ({
    apiVersion,
    kind,
    metadata: { name: 'app', namespace: 'shop', ...fields(metadata) },
    ...fields(body),
  });

export function pod(container = '', spec = '', metadata = '') {
  const containers = [{ name: 'app', image: 'app:1', ...fields(container) }];
  return { ...resource('v1', 'Pod')('', metadata), spec: { containers, ...fields(spec) } };
}

export const secured = (container, whole = '') =>
  pod(container && `securityContext: {${container}}`, whole && `securityContext: {${whole}}`);

export const unchanged = (object) => review('UPDATE', object, { oldObject: object });

/** Rows of a verdict, its reason, parameters, an object and an inventory. They run in a Constraint with no match. */
export function verdictTables(tables) {
  for (const [kind, rows] of Object.entries(tables)) {
    describe(kind, () => {
      for (const [verdict, why, parameters, object, inventory] of rows) {
        test(`${verdict} ${why}`, async () => {
          const spec = parameters ? { parameters: fields(parameters) } : undefined;
          const { allowed } = await importAndCheck(constraint(kind, spec), object, inventory);
          expect(allowed ? 'admits' : 'denies').toBe(verdict);
        });
      }
    });
  }
}
