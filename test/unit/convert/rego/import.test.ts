import { describe, expect, test } from '@jest/globals';
import { convertDocuments } from '../../../../src/convert/import/driver.js';
import { gatekeeperImporter } from '../../../../src/convert/import/gatekeeper/importer.js';
import { templateFor } from '../../../../src/convert/import/gatekeeper/templates/template.js';
import { digestsOf } from '../../../../src/convert/import/gatekeeper/templates/unchanged.js';
import { parseDocuments } from '../../../../src/files/documents.js';
import { loadGate } from '../../../../src/offline/gate.js';
import { withValueAt } from '../../../../src/util/json.js';
import { imported, regoConstraint, review } from '../../../support/gatekeeper.js';
import { make } from '../../engine/helpers.js';

const objectsOf = (text, more = {}) =>
  regoConstraint({ rego: `package example\n${text}`, kinds: ['Pod'], ...more });

function policyFrom(objects) {
  const { policies, failures } = imported(...objects);
  expect(failures).toEqual([]);
  return policies[0];
}

async function messagesOn(policy, object, inventory = []) {
  const { violations, errors } = await (await loadGate({ policies: [policy], inventory })).check(object);
  return [...violations, ...errors].map(({ message }) => message);
}

const podOf = (...images) =>
  make('Pod', 'a/app', { spec: { containers: images.map((image) => ({ name: 'c', image })) } });

const REGISTRIES = `
input_containers[c] { c := input.review.object.spec.containers[_] }
input_containers[c] { c := input.review.object.spec.initContainers[_] }
is_exempt { input.review.namespace == input.parameters.exempt[_] }
violation[{"msg": msg}] {
  not is_exempt
  container := input_containers[_]
  not startswith(container.image, input.parameters.registry)
  msg := sprintf("%v is not from %v", [container.image, input.parameters.registry])
}`;

test('a plain template reads as a policy that a person would write', () => {
  const { rules } = policyFrom(objectsOf(REGISTRIES, { parameters: { registry: 'r/' } })).spec;
  expect(rules).toEqual([
    {
      name: 'is-not-from',
      variables: [{ name: 'is_exempt', cel: expect.not.stringContaining('type(object') }],
      forEach: { path: 'workloadContainers[*]', as: 'container' },
      when: [
        { cel: '!variables.is_exempt' },
        { path: 'params.registry', exists: true },
        { path: 'container.image', exists: true },
      ],
      require: [{ path: 'container.image', startsWith: '{{ params.registry }}' }],
      message: '{{ container.image }} is not from {{ params.registry }}',
    },
  ]);
});

test('parameters stay parameters, also those that were not set', async () => {
  const policy = policyFrom(objectsOf(REGISTRIES, { parameters: { registry: 'r/' } }));
  const withParams = (params) =>
    messagesOn(withValueAt(policy, ['spec', 'params'], params), podOf('r/a', 's/b'));
  expect(await withParams({ registry: 'r/' })).toEqual(['s/b is not from r/']);
  expect(await withParams({ registry: 's/' })).toEqual(['r/a is not from s/']);
  expect(await withParams({ registry: 's/', exempt: ['a'] })).toEqual([]);
});

test("the schema's defaults are filled in", () => {
  const schema = { type: 'object', properties: { registry: { type: 'string', default: 'r/' } } };
  expect(policyFrom(objectsOf(REGISTRIES, { schema })).spec.params).toEqual({ registry: 'r/' });
});

test.each([['{{ object.kind }}'], ['a\\'], ['a{'], ["'; \n }}"]])('the text %j stays text', async (text) => {
  const quoted = JSON.stringify(text);
  const rego = `violation[{"msg": concat("", [${quoted}, image, "."])}] { image := input.review.object.spec.containers[_].image; image == ${quoted} }`;
  expect(await messagesOn(policyFrom(objectsOf(rego)), podOf(text, 'Pod'))).toEqual([`${text}${text}.`]);
});

test('two values for one function are an error, as in OPA', async () => {
  const rego = `f(x) = 1 { startswith(x, "a") }\nf(x) = 2 { endswith(x, "b") }
    violation[{"msg": "one"}] { f(input.review.object.spec.containers[_].image) == 1 }`;
  const policy = policyFrom(objectsOf(rego));
  expect(await messagesOn(policy, podOf('a'))).toEqual(['one']);
  expect(await messagesOn(policy, podOf('ab'))).toEqual([expect.stringContaining('two different values')]);
});

test.each([[['Namespace']], [[]]])(
  'under the kinds %j a Namespace is in no namespace, as in Gatekeeper',
  async (kinds) => {
    const policy = policyFrom(
      objectsOf(
        'violation[{"msg": "nowhere"}] { not input.review.namespace; object.get(input.review.object.metadata, "namespace", 1) == 1 }',
        { kinds },
      ),
    );
    expect(await messagesOn(policy, review('CREATE', make('Namespace', 'a'), { namespace: 'a' }))).toEqual([
      'nowhere',
    ]);
  },
);

describe('what is not translated', () => {
  const FILE = `apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: example}
spec:
  crd: {spec: {names: {kind: Example}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package example
        violation[{"msg": "kept"}] { input.review.object.spec.hostNetwork }
        violation[{"msg": "asked"}] {
          data.lib.remote.answer
        }
        test_it { http.send({}) with input as {} }
      libs:
        - |
          package lib.remote
          answer { http.send({"url": input.parameters.url}).body.denied }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Example
metadata: {name: one}
spec: {match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}}
`;

  test('is refused at its place in the file, and the other violations are printed', () => {
    const { policies, failures, notes } = convertDocuments(
      gatekeeperImporter,
      parseDocuments(FILE, 'all.yaml'),
    );
    expect(failures).toEqual([
      expect.stringMatching(
        /^all.yaml:20:1: Example one: all.yaml:18:20: .* spec.targets\[0\].libs\[0\]: line 2: http.send calls another service/,
      ),
    ]);
    expect([policies[0].spec.rules.map(({ message }) => message), notes]).toEqual([['kept'], []]);
  });

  const doubling = Array.from(
    { length: 25 },
    (_, at) => `f${at}(x) := [f${at + 1}([x, 1]), f${at + 1}([x, 2])]`,
  ).join('\n');
  const deep = Array.from({ length: 100 }, (_, at) => `f${at}(x) := f${at + 1}(x)`).join('\n');
  test.each([
    ['external_data({"provider": "p"})', '', 'line 2: external_data calls a provider'],
    ['io.jwt.decode("a")', '', 'line 2: io.jwt.decode is neither a function of this template nor a built-in'],
    ['data.kubernetes.pods', '', 'line 2: data.kubernetes.pods is not a rule of this template'],
    ['time.format([0, "Asia/Kolkata"])', '', 'line 2: time.format is translated only for the zone UTC'],
    ['time.format([0, "", "Jan 2"])', '', 'line 2: the layout of time.format must be written out'],
    ['nowhere > 1', '', 'line 2: nothing gives "nowhere" a value'],
    ['f(1)', 'f(x) { f(x) }', 'line 3: example.f refers to itself'],
    ['count(1, 2, 3)', '', 'count takes 1 argument'],
    ['data.inventory.namespace[_][_][_][_].spec.a', '', 'which kinds this reads'],
    ['data.inventory.cluster[_].Widget[_].spec.a', '', 'the group of the kind Widget is not known'],
    ['f0(input.review.name)', `${doubling}\nf25(x) := x`, 'the template is too large'],
    ['f0(input.review.name)', `${deep}\nf100(x) := x`, 'nested more than 32 deep'],
  ])('%s gives a reason, and no policy', (statement, rules, reason) => {
    const { policies, failures } = imported(
      ...objectsOf(`violation[{"msg": "no"}] { ${statement} }\n${rules}`),
    );
    expect([policies, failures]).toEqual([[], [expect.stringContaining(reason)]]);
  });

  test('a rule that no library has is undefined, with a note', () => {
    const { notes, failures } = imported(
      ...objectsOf('violation[{"msg": "no"}] { not data.lib.absent.rule }'),
    );
    expect([failures, notes]).toEqual([
      [],
      [expect.stringMatching(/data.lib.absent.rule is not a rule .* undefined/)],
    ]);
  });

  test('a violation that can never hold gets a note', () => {
    const { notes, failures } = imported(
      ...objectsOf('violation[{"msg": "no"}] { input.review.object.spec.containers.image }'),
    );
    expect([failures, notes]).toEqual([[], [expect.stringContaining('line 2 of its Rego can never hold')]]);
  });
});

test('the kinds that a template computes are those that Gatekeeper syncs', async () => {
  const rego = `violation[{"msg": "no owner"}] {
    owner := input.review.object.metadata.ownerReferences[_]
    not data.inventory.namespace[input.review.namespace][owner.apiVersion][owner.kind][owner.name] }`;
  const gvks = [{ group: 'apps', version: 'v1', kind: 'Deployment' }];
  const policy = policyFrom([
    ...objectsOf(rego),
    { apiVersion: 'syncset.gatekeeper.sh/v1alpha1', kind: 'SyncSet', spec: { gvks } },
  ]);
  const owned = (name) =>
    make('Pod', 'a/app', {
      metadata: { ownerReferences: [{ apiVersion: 'apps/v1', kind: 'Deployment', name }] },
    });
  const inventory = [make('Deployment', 'a/web')];
  expect([
    await messagesOn(policy, owned('web'), inventory),
    await messagesOn(policy, owned('db'), inventory),
  ]).toEqual([[], ['no owner']]);
});

describe('operations', () => {
  const reachOf = (test, spec) =>
    policyFrom(
      objectsOf(`violation[{"msg": "no"}] { ${test}; input.review.object.spec.hostNetwork }`, { spec }),
    ).spec.rules.map(({ match, runAt }) => [match?.operations, runAt]);

  test.each([
    ['input.review.operation != "UPDATE"', [['CREATE'], undefined]],
    ['input.review.operation == "CREATE"', [['CREATE'], ['Admission']]],
    ['input.review.operation == "DELETE"', [['DELETE'], ['Admission']]],
    ['not input.review.operation == "DELETE"', [undefined, undefined]],
  ])('%s becomes a match', (test, expected) => {
    expect(reachOf(test)).toEqual([expected]);
  });

  test('a rule for admission is left out of a Constraint that is only audited', () => {
    const scopedEnforcementActions = [
      { action: 'deny', enforcementPoints: [{ name: 'audit.gatekeeper.sh' }] },
    ];
    expect(
      reachOf('input.review.operation == "CREATE"', {
        enforcementAction: 'scoped',
        scopedEnforcementActions,
      }),
    ).toEqual([[undefined, undefined]]);
  });

  test.each([[['PodExecOptions']], [['Pod', 'PodExecOptions']]])(
    'a Constraint on %j judges exec',
    async (kinds) => {
      const rego =
        'violation[{"msg": "no shell"}] { input.review.operation == "CONNECT"; input.review.object.command[_] == "sh" }';
      const policy = policyFrom(objectsOf(rego, { kinds }));
      const exec = (command) =>
        review(
          'CONNECT',
          { apiVersion: 'v1', kind: 'PodExecOptions', command },
          { name: 'app', namespace: 'a' },
        );
      expect([await messagesOn(policy, exec(['sh'])), await messagesOn(policy, exec(['ls']))]).toEqual([
        ['no shell'],
        [],
      ]);
    },
  );
});

describe('which code is followed', () => {
  const REGO = 'package example\nviolation[{"msg": "from Rego"}] { input.review.object.spec.hostNetwork }';
  const named = (kind, objects) => JSON.parse(JSON.stringify(objects).replaceAll('"Example"', `"${kind}"`));
  const withCel = ([template, constraint], expression) => {
    const code = [
      { engine: 'K8sNativeValidation', source: { validations: [{ expression, message: 'from CEL' }] } },
    ];
    return [withValueAt(template, ['spec', 'targets'], [{ ...template.spec.targets[0], code }]), constraint];
  };
  const onHostNetwork = (objects) =>
    messagesOn(policyFrom(objects), make('Pod', 'a/app', { spec: { hostNetwork: true } }));
  const objects = regoConstraint({ rego: REGO, kinds: ['Pod'] });

  test("a template that only has a library kind's name is translated", async () => {
    expect(await onHostNetwork(named('K8sBlockNodePort', objects))).toEqual(['from Rego']);
  });

  test('CEL goes before Rego, as in Gatekeeper, unless it is refused', async () => {
    expect(await onHostNetwork(withCel(objects, 'false'))).toEqual(['from CEL']);
    expect(await onHostNetwork(withCel(objects, '('))).toEqual(['from Rego']);
  });

  test('comments and layout are no change to a template, and anything else is', () => {
    const digest = (more) =>
      digestsOf(templateFor('Example', regoConstraint({ rego: REGO, ...more }))).join();
    expect(digest({ rego: `# Ours\n${REGO.replace('{ input', '{\n\tinput')}` })).toBe(digest({}));
    const edits = [
      { rego: REGO.replace('from', 'by') },
      { libs: ['package lib.a'] },
      { schema: { properties: { a: { default: 1 } } } },
    ];
    expect(new Set([{}, ...edits].map(digest)).size).toBe(4);
  });

  test('two different templates for one kind are refused', () => {
    const [other] = regoConstraint({ rego: REGO.replace('from', 'by') });
    expect(imported(other, ...objects).failures).toEqual([
      expect.stringContaining('two ConstraintTemplates define Example'),
    ]);
  });
});

test('a test for an empty quantity gets no warning', () => {
  const rego =
    'violation[{"msg": "none"}] { input.review.object.spec.containers[_].resources.limits.cpu == "" }';
  expect(imported(...objectsOf(rego))).toMatchObject({ notes: [], failures: [] });
});
