import { eventually } from '../eventually.js';
import { SUBJECT, type Outcome } from '../fixtures/cel-table.js';
import { ok } from './raw-api.js';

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

export interface CelAnswer {
  outcome: Outcome;
  message: string;
}

/** What a ValidatingAdmissionPolicy makes of each expression, with SUBJECT as the object. Once for a control plane. */
export async function askAbout({ api }, expressions: string[]): Promise<CelAnswer[]> {
  await ok(api.create(SAMPLE_DEFINITION));
  const answers: CelAnswer[] = [];
  for (const [at, expression] of expressions.entries()) {
    const reply = await api.create(policyFor(`row-${at}`, expression));
    if (reply.status === 422) {
      answers[at] = { outcome: 'refused', message: reply.body.message };
      continue;
    }
    await ok(reply);
    await ok(api.create(bindingFor(`row-${at}`)));
  }
  for (const at of expressions.keys()) {
    const sample = { ...SUBJECT, metadata: { ...SUBJECT.metadata, labels: { row: `row-${at}` } } };
    answers[at] ??= await eventually((): Promise<CelAnswer> => judge(api, sample));
  }
  return answers;
}

async function judge(api, sample): Promise<CelAnswer> {
  const { message = '' } = (await api.create(sample, { dryRun: true })).body;
  if (message.includes('resulted in error')) return { outcome: 'fails', message };
  // Some literals are only checked when the stored policy is loaded.
  if (message.includes('compilation error')) return { outcome: 'refused', message };
  const [, outcome] = /outcome=(true|false)$/.exec(message) ?? [];
  if (!outcome) throw new Error(`The policy has not answered: ${message}`);
  return { outcome: outcome as Outcome, message };
}
