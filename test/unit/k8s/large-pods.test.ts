import { expect, test } from '@jest/globals';
import { decoded } from '../../../src/k8s/api-server/decode.js';
import { podResources } from '../../../src/k8s/pods/resources.js';
import { ONE } from '../../../src/k8s/quantity.js';
import { pod } from '../../support/fixtures/objects.js';

// No budget covers this work. At these sizes it would take many minutes if it were quadratic.

test.each([
  ['a.'.repeat(2 ** 20), 'Always'],
  ['Registry.example:5000/app', 'Always'],
  ['Registry/app', 'IfNotPresent'],
  ['localhost/app:1', 'IfNotPresent'],
])('an image of any length gets its pull policy: %#', (image, imagePullPolicy) => {
  const { spec } = decoded(pod('shop', 'a', { spec: { containers: [{ name: 'app', image }] } }));
  expect(spec).toMatchObject({ containers: [{ imagePullPolicy }] });
});

test('init containers that each have a resource of their own are counted', () => {
  const initContainers = Array.from({ length: 50_000 }, (_, at) => ({
    restartPolicy: at % 2 === 0 ? 'Always' : undefined,
    resources: { requests: { cpu: 1, [`example.com/r${at}`]: 2 } },
  }));
  const amounts = podResources(pod('shop', 'a', { spec: { initContainers } }), 'requests');
  expect(amounts.size).toBe(50_001);
  expect([amounts.get('cpu'), amounts.get('example.com/r7')]).toEqual([25_001n * ONE, 2n * ONE]);
});
