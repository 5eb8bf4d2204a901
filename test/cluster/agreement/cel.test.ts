import { beforeAll, expect, test } from '@jest/globals';
import { eventually } from '../../support/eventually.js';
import { CEL_DIFFERENCES, CEL_TABLE, outcomeOf, SUBJECT } from '../../support/fixtures/cel-table.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { kubernetesVersion } from '../../support/plane/tools.js';

const minor = Number(kubernetesVersion().split('.')[1]);
const ROWS = [
  ...CEL_TABLE.filter(({ since }) => since <= minor).map(({ expression, outcome }) => [
    expression,
    outcome,
    outcome,
  ]),
  ...CEL_DIFFERENCES,
].map(([expression, kubernetes, tallygate], at) => ({
  expression,
  kubernetes,
  tallygate,
  name: `row-${at}`,
}));

const SAMPLE_DEFINITION = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'samples.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Sample', plural: 'samples' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

/** It denies whatever the result, so a request that is admitted only shows that the policy isn't loaded yet. */
const policyFor = (name, expression) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicy',
  metadata: { name },
  spec: {
    matchConstraints: {
      objectSelector: { matchLabels: { row: name } },
      resourceRules: [
        { apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['samples'], operations: ['CREATE'] },
      ],
    },
    validations: [
      { expression, message: 'outcome=false' },
      { expression: 'false', message: 'outcome=true' },
    ],
  },
});

const bindingFor = (name) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicyBinding',
  metadata: { name },
  spec: { policyName: name, validationActions: ['Deny'] },
});

describeCluster('CEL beside a ValidatingAdmissionPolicy', () => {
  const plane = useControlPlane();
  const refusals = new Map();

  beforeAll(async () => {
    await ok(plane.api.create(SAMPLE_DEFINITION));
    for (const { name, expression } of ROWS) {
      const reply = await plane.api.create(policyFor(name, expression));
      if (reply.status === 422) {
        refusals.set(name, reply.body.message);
        continue;
      }
      await ok(reply);
      await ok(plane.api.create(bindingFor(name)));
    }
  });

  async function askKubernetes(name) {
    if (refusals.has(name)) return { outcome: 'refused', message: refusals.get(name) };
    const sample = { ...SUBJECT, metadata: { ...SUBJECT.metadata, labels: { row: name } } };
    return eventually(async () => {
      const { message = '' } = (await plane.api.create(sample, { dryRun: true })).body;
      if (message.includes('resulted in error')) return { outcome: 'fails', message };
      expect(message).toMatch(/outcome=(true|false)$/);
      return { outcome: message.split('outcome=')[1], message };
    });
  }

  for (const { name, expression, ...expected } of ROWS) {
    test(`${expression}: ${expected.kubernetes} there, ${expected.tallygate} here`, async () => {
      const { outcome: kubernetes, message } = await askKubernetes(name);
      // The message is compared with itself so that a failure shows it.
      expect({ kubernetes, tallygate: outcomeOf(expression), message }).toEqual({ ...expected, message });
    });
  }
});
