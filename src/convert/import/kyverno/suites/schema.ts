// The files of Kyverno's CLI. They are strict, since a misspelt field would drop an expectation in silence.
import { z } from 'zod';
import { anyObject, anyValue } from '../../../../expression/condition-schema.js';
import { OPERATIONS } from '../../../../k8s/review.js';

const text = z.string();
const texts = z.array(text);
const path = z.string().min(1);
const paths = z.array(path);
const flag = z.boolean();
const typed = (kind: z.ZodType<string>) => ({
  apiVersion: z.literal('cli.kyverno.io/v1alpha1'),
  kind,
  metadata: z.looseObject({ name: text.optional() }),
});

const policyValues = z.strictObject({
  name: text,
  resources: z.array(z.strictObject({ name: text, values: anyObject.optional() })).optional(),
  rules: z
    .array(z.strictObject({ name: text, values: anyObject.optional(), foreachValues: anyObject.optional() }))
    .optional(),
});

const apiResource = z.looseObject({ name: text, kind: text, group: text.optional() });

export const cliValuesSchema = z
  .strictObject({
    ...typed(z.enum(['Value', 'Values'])),
    globalValues: anyObject,
    policies: z.array(policyValues),
    namespaceSelector: z.array(z.strictObject({ name: text, labels: z.record(text, text).optional() })),
    namespaces: z.array(anyObject),
    subresources: z.array(z.strictObject({ subresource: apiResource, parentResource: apiResource })),
  })
  .partial();
export type CliValues = z.infer<typeof cliValuesSchema>;

export const cliUserSchema = z
  .strictObject({
    ...typed(z.literal('UserInfo')),
    roles: z.array(text.regex(/^[^:]+:./, 'write a role as namespace:name')),
    clusterRoles: texts,
    userInfo: z
      .strictObject({ username: text, uid: text, groups: texts, extra: z.record(text, texts) })
      .partial(),
    synchronize: flag,
  })
  .partial();
export type CliUser = z.infer<typeof cliUserSchema>;

/** A Context or a ClusterResource. */
export const cliClusterSchema = z.strictObject({
  ...z.object(typed(z.enum(['Context', 'ClusterResource']))).partial().shape,
  spec: z.strictObject({ resources: z.array(anyObject), crds: paths, images: z.array(anyObject) }).partial(),
});

const verdict = z.enum(['pass', 'fail', 'warn', 'error', 'skip']);

const resultSchema = z
  .strictObject({
    policy: path,
    rule: text,
    kind: text,
    resources: texts,
    resourceSpecs: z.array(
      z
        .strictObject({ group: text, version: text, kind: text, namespace: text, subresource: text })
        .partial()
        .extend({ name: text }),
    ),
    result: verdict,
    operation: z.enum(OPERATIONS),
    patchedResources: path,
    generatedResource: path,
    generatedResources: paths,
    cloneSourceResource: path,
    failOnMissingResources: flag,
    isValidatingAdmissionPolicy: flag,
    isMutatingAdmissionPolicy: flag,
    isValidatingPolicy: flag,
    isMutatingPolicy: flag,
    isGeneratingPolicy: flag,
    isDeletingPolicy: flag,
    isImageValidatingPolicy: flag,
    // The older spellings.
    resource: text,
    namespace: text,
    status: verdict,
    patchedResource: path,
  })
  .partial()
  .required({ policy: true });
export type CliResult = z.infer<typeof resultSchema>;

export const cliTestSchema = z
  .strictObject({
    ...typed(z.literal('Test')),
    name: text,
    policies: paths.min(1),
    exceptions: paths,
    resources: paths,
    results: z.array(resultSchema),
    variables: path,
    values: cliValuesSchema,
    userinfo: path,
    context: path,
    clusterResources: paths,
    paramResources: paths,
    targetResources: paths,
    apiCallResponses: z.array(anyValue),
    globalContextEntries: z.array(anyValue),
    checks: z.array(anyValue),
    jsonPayload: text,
    jsonPayloads: texts,
    httpPayloads: texts,
    envoyPayloads: texts,
  })
  .partial()
  .required({ policies: true });
export type CliTest = z.infer<typeof cliTestSchema>;
