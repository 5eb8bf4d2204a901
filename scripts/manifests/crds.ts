import { toYaml } from '../../src/util/yaml-output.js';
import { API_GROUP, API_VERSION } from '../../src/k8s/api-group.js';
import { exceptionSpecSchema, policySpecSchema } from '../../src/policy/schema.js';
import type { JsonObject } from '../../src/util/json.js';
import { KEEP_UNKNOWN, structuralSchema } from './structural.js';

const string = (description: string): JsonObject => ({ type: 'string', description });
const integer = (description: string): JsonObject => ({ type: 'integer', format: 'int64', description });
const list = (description: string, items: JsonObject): JsonObject => ({ type: 'array', description, items });
const object = (description: string, properties?: JsonObject): JsonObject => ({
  type: 'object',
  description,
  ...KEEP_UNKNOWN,
  properties,
});

const conditions = (description: string): JsonObject =>
  list(
    description,
    object('A condition.', {
      type: string('What it is about.'),
      status: string('True, False or Unknown.'),
      reason: string('Why, in one word.'),
      message: string('Why, and what to do about it.'),
      observedGeneration: integer('The generation that it is about.'),
      lastTransitionTime: string('When its status last changed.'),
    }),
  );

const observedGeneration = integer('The latest generation that Tallygate has seen.');
const warnings = integer('How many warnings it has. The message of the condition Accepted gives them.');
const lastAccepted = object('The latest generation that compiled. It stays in force after a broken edit.', {
  generation: integer('Its number.'),
  spec: object(
    'Its spec. A large one is held under gzip, or marked as omitted if the object has no room for it.',
  ),
});
const kinds = {
  type: 'object',
  description: 'The group that each custom kind meant when it was first named without one, and still means.',
  additionalProperties: { type: 'string' },
};

const policyStatus = object('Written by Tallygate.', {
  conditions: conditions(
    'Accepted: it compiles. Enforced: the next request is judged by this generation. ' +
      'Reconciled: what its rules generate and label is as they want it.',
  ),
  rules: list(
    'For each rule that generates objects or labels nodes, how many of them stand how.',
    object('A rule.', {
      name: string('Its name.'),
      made: integer('Made, or labelled.'),
      pending: integer('Not written yet.'),
      failed: integer('Could not be worked out, or written.'),
      conflicts: integer('The name is taken, by an object that this rule did not make.'),
      awaitingDeletion: integer('No longer wanted, and within the grace period.'),
      held: integer('No longer wanted, and deleted only if a person says so.'),
      problems: list('A few of the failures, conflicts and holds.', string('Which object, and why.')),
    }),
  ),
  observedGeneration,
  warnings,
  action: string('The action of the rules that set none themselves.'),
  replicas: list(
    'The live webhook replicas.',
    object('A replica.', {
      name: string('Its pod, or its host and process id.'),
      generation: integer('The generation that it has loaded.'),
      synced: { type: 'boolean', description: 'Whether the indexes that the policy needs are ready there.' },
    }),
  ),
  enforcedReplicas: string('How many of the live replicas enforce this generation, as in 3/3.'),
  kinds,
  lastAccepted,
  lastEnforced: object('The latest generation that every replica enforced.', {
    generation: integer('Its number.'),
    spec: object('Its spec, while that differs from the last accepted one.'),
  }),
  audit: object('What the latest background audit found.', {
    violations: integer('How many violations there are in all.'),
    lastRun: string('The run that first gave this result. One that finds the same writes nothing.'),
    observedGeneration: integer('The generation that was audited.'),
    sample: list('A few of the violations.', object('A violation.')),
    errors: integer('How many times a rule could not be decided for an object.'),
    errorSample: list('A few of those errors.', object('An error.')),
    incomplete: list('What could not be read. There may be more violations.', string('Why.')),
    skipped: list('The rules that an audit does not apply.', string('The rule, and why.')),
    matches: object('How many objects each rule matched.', {
      observedGeneration: integer('The generation that these counts are about.'),
      idle: integer('How many rules judged no object.'),
      rules: list(
        'The rules that an audit applies, idle ones first. At most 100.',
        object('A rule.', {
          name: string('Its name.'),
          matched: integer('The objects that neither its match nor its when left out.'),
          excepted: integer('Those of them that a GateException covers.'),
          inNoGroup: integer('Those of them that lack a part of its per.'),
          warning: string('Why it judged no object, if so.'),
        }),
      ),
    }),
  }),
});

const exceptionStatus = object('Written by Tallygate.', {
  conditions: conditions('Accepted: it compiles.'),
  observedGeneration,
  warnings,
  policies: string('The policies that it names, with commas between them.'),
  expired: { type: 'boolean', description: 'Whether it is past its expiry.' },
  kinds,
  lastAccepted,
});

const ledgerSpec = object('Written by the replicas. Do not edit it.', {
  format: integer('The version of this layout.'),
  uid: string('The identity of the ledger that these holds were written to.'),
  floors: {
    type: 'object',
    description: 'For each kind, the resourceVersion that an index must have reached to be decided from.',
    additionalProperties: { type: 'string' },
  },
  holds: string('The holds, encoded.'),
  rates: string('The counts of rate rules, encoded. A ledger has these or holds.'),
});

const reference = (description: string): JsonObject =>
  object(description, {
    apiVersion: string('Its API version.'),
    kind: string('Its kind.'),
    namespace: string('Its namespace, if it has one.'),
    name: string('Its name.'),
    uid: string('The identity that the API server gave it.'),
  });

const recordSpec = object('Written by Tallygate. Do not edit it.', {
  format: integer('The version of this layout.'),
  state: string('Creating, Made, Inherited or Retained.'),
  object: reference('The generated object.'),
  trigger: reference('The object that it was made for.'),
  policy: string('The policy that it belongs to.'),
  rule: string('The rule that it belongs to.'),
  isFromFile: { type: 'boolean', description: 'Whether that policy came from a file.' },
  lifecycle: object("The rule's synchronize, whenRuleRemoved and whenTriggerRemoved."),
  nonce: string('While it is being created, a random value that the object will carry.'),
  wanted: string('A hash of what the rule last asked for.'),
  content: string('A hash of what was then stored.'),
});

const usageStatus = object('Written by Tallygate.', {
  limits: list(
    "The groups that the namespace's objects fall in, the fullest first.",
    object('A group of a limit.', {
      policy: string('The policy.'),
      rule: string('The rule.'),
      group: string("The group's key."),
      used: string('Its total, as a quantity.'),
      max: string("Its maximum, unless that can't be worked out."),
    }),
  ),
});

const column = (name: string, jsonPath: string, type = 'string'): JsonObject => ({ name, type, jsonPath });
const conditionPath = (type: string, field: string): string =>
  `.status.conditions[?(@.type=="${type}")].${field}`;
const WARNINGS = column('Warnings', '.status.warnings', 'integer');
const AGE = column('Age', '.metadata.creationTimestamp', 'date');

interface Definition {
  readonly kind: string;
  readonly plural: string;
  readonly scope: 'Cluster' | 'Namespaced';
  readonly description: string;
  /** Without one, `status` is all there is, and is written with the object itself. */
  readonly spec?: JsonObject;
  readonly status?: JsonObject;
  readonly columns: readonly JsonObject[];
}

const DEFINITIONS: readonly Definition[] = [
  {
    kind: 'GatePolicy',
    plural: 'gatepolicies',
    scope: 'Cluster',
    description: 'Rules that Tallygate applies to requests, and audits stored objects against.',
    spec: { description: 'Who is judged, and by which rules.', ...structuralSchema(policySpecSchema) },
    status: policyStatus,
    columns: [
      column('Action', '.status.action'),
      column('Enforced', conditionPath('Enforced', 'status')),
      column('Replicas', '.status.enforcedReplicas'),
      column('Violations', '.status.audit.violations', 'integer'),
      WARNINGS,
      column('Idle', '.status.audit.matches.idle', 'integer'),
      AGE,
      { ...column('Reason', conditionPath('Enforced', 'reason')), priority: 1 },
    ],
  },
  {
    kind: 'GateException',
    plural: 'gateexceptions',
    scope: 'Cluster',
    description: 'Excepts some objects from some rules, for good or until it expires.',
    spec: { description: 'Who is excepted, and from what.', ...structuralSchema(exceptionSpecSchema) },
    status: exceptionStatus,
    columns: [
      // A column shows only the first value of its path, so status has the names joined.
      column('Policy', '.status.policies'),
      column('Accepted', conditionPath('Accepted', 'status')),
      WARNINGS,
      column('Expired', '.status.expired', 'boolean'),
      // A date column shows an age, and <invalid> for a time in the future.
      column('Expires', '.spec.expires'),
      column('Reason', '.spec.reason'),
      AGE,
    ],
  },
  {
    kind: 'GateLedger',
    plural: 'gateledgers',
    scope: 'Namespaced',
    description:
      'Writes that were admitted but not yet seen in a watch. It keeps limits exact across replicas.',
    spec: ledgerSpec,
    columns: [AGE],
  },
  {
    kind: 'GateRecord',
    plural: 'gaterecords',
    scope: 'Namespaced',
    description: 'The proof that Tallygate made an object. Without one, it neither changes nor deletes it.',
    spec: recordSpec,
    columns: [
      column('Policy', '.spec.policy'),
      column('Rule', '.spec.rule'),
      column('Kind', '.spec.object.kind'),
      column('In', '.spec.object.namespace'),
      column('Object', '.spec.object.name'),
      column('State', '.spec.state'),
      AGE,
    ],
  },
  {
    kind: 'GateUsage',
    plural: 'gateusages',
    scope: 'Namespaced',
    description: 'How full the limits are that apply in a namespace. It trails the cluster by seconds.',
    status: usageStatus,
    columns: [
      ...['Policy', 'Rule', 'Group', 'Used', 'Max'].map((name) =>
        column(name, `.status.limits[0].${name.toLowerCase()}`),
      ),
      AGE,
    ],
  },
];

function crdOf({ kind, plural, scope, description, spec, status, columns }: Definition): JsonObject {
  const properties = {
    apiVersion: string(`${API_VERSION}.`),
    kind: string(`${kind}.`),
    metadata: { type: 'object' },
    spec,
    status,
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${API_GROUP}`, labels: { 'app.kubernetes.io/part-of': 'tallygate' } },
    spec: {
      group: API_GROUP,
      scope,
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        categories: scope === 'Cluster' ? ['tallygate'] : undefined,
      },
      versions: [
        {
          name: API_VERSION.slice(API_GROUP.length + 1),
          served: true,
          storage: true,
          subresources: spec && status && { status: {} },
          additionalPrinterColumns: columns,
          schema: { openAPIV3Schema: object(description, properties) },
        },
      ],
    },
  };
}

export const crdFiles = (): [string, string][] =>
  DEFINITIONS.map((definition) => [
    `manifests/crds/${definition.plural}.yaml`,
    `# Generated by "npm run generate". Do not edit.\n${toYaml([crdOf(definition)])}`,
  ]);
