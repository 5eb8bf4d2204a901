import { expect, test } from '@jest/globals';
import { RECIPES } from '../../../../src/convert/import/gatekeeper/recipes/index.js';
import { pod } from '../../../support/fixtures/gatekeeper-tables.js';
import { constraint, fields, importAndCheck, imported } from '../../../support/gatekeeper.js';
import { policySet } from '../../../support/policies.js';

const PODS = fields('kinds: [{apiGroups: [""], kinds: [Pod]}]');
const namesOf = ({ policies }) => policies.map(({ metadata }) => metadata.name);
const template = (kind) => ({
  apiVersion: 'templates.gatekeeper.sh/v1',
  kind: 'ConstraintTemplate',
  metadata: { name: kind.toLowerCase() },
  spec: { crd: { spec: { names: { kind } } } },
});

test('each of the 49 kinds converts with no spec, and is audited unless it judges only updates', () => {
  const { policies, failures } = imported(
    ...[...RECIPES.keys()].map((kind) => constraint(kind, null, kind.toLowerCase())),
  );
  expect(failures).toEqual([]);
  expect(policies).toHaveLength(49);
  const unaudited = policySet(policies).policies.filter(({ rules }) =>
    rules.every(({ audits }) => audits.length === 0),
  );
  expect(unaudited.map(({ name }) => name)).toEqual(['noupdateserviceaccount']);
});

test('a kind on pods converts with no warning from the compiler', () => {
  const kinds = [...RECIPES.keys()].filter((kind) => /^K8s(PSP|Container)/.test(kind));
  const { notes } = imported(...kinds.map((kind) => constraint(kind, { match: PODS }, kind.toLowerCase())));
  expect(notes.filter((note) => !/will report nothing until|taken to be the library's/.test(note))).toEqual(
    [],
  );
});

test("the library's example parameters never reach an import", () => {
  const { policies } = imported(...[...RECIPES.keys()].map((kind) => constraint(kind)));
  expect(JSON.stringify(policies)).not.toContain('example.com');
});

test('names that clash get their kind, and stay apart from the others', () => {
  const names = namesOf(
    imported(
      constraint('K8sBlockNodePort', {}, 'a'),
      constraint('K8sImageDigests', {}, 'a'),
      constraint('K8sHttpsOnly', {}, 'a-k8simagedigests'),
      constraint('K8sHttpsOnly', {}, 'Team:B'),
    ),
  );
  expect(names).toEqual([
    'a-k8sblocknodeport',
    expect.stringMatching(/^a-k8simagedigests-\w{6}$/),
    'a-k8simagedigests',
    'team-b',
  ]);
});

test('a Constraint that is given twice is converted once, unless the two differ', () => {
  const first = constraint('K8sImageDigests');
  const other = constraint('K8sImageDigests', { enforcementAction: 'warn' });
  expect(imported(first, first)).toMatchObject({ policies: [{}], failures: [] });
  expect(imported(first, other).failures).toEqual([
    expect.stringContaining('gatekeeper.yaml:1:1 defines it differently'),
  ]);
});

test("required labels may be bare keys, as in Gatekeeper's demo", async () => {
  const labels = constraint('K8sRequiredLabels', { parameters: { labels: ['team'] } });
  const labelled = { ...pod(), metadata: { name: 'app', labels: { team: 'a' } } };
  expect((await importAndCheck(labels, pod())).allowed).toBe(false);
  expect((await importAndCheck(labels, labelled)).allowed).toBe(true);
});

test("a Constraint's misspelt kind is matched with its template", () => {
  expect(imported(template('OurOwnKind'), constraint('OurownKind')).failures).toEqual([
    expect.stringContaining('or write OurOwnKind'),
  ]);
});

test("a message is the user's text", async () => {
  const parameters = { labels: [{ key: 'a' }], message: 'ask {{ object.metadata.name }} or {{' };
  const { violations } = await importAndCheck(constraint('K8sRequiredLabels', { parameters }), pod());
  expect(violations.map(({ message }) => message)).toEqual([parameters.message]);
});

test.each([
  [template('K8sAllowedRepos'), 'no Constraint of K8sAllowedRepos is in the input'],
  [
    constraint('K8sImageDigests'),
    "its ConstraintTemplate is not in the input, and is taken to be the library's",
  ],
  [pod(), "Pod app: passed over: it is not one of Gatekeeper's"],
  [constraint('K8sAllowedRepos', { parameters: { repo: ['a'] } }), 'did you mean "repos"?'],
  [constraint('K8sAllowedRepos'), 'will report nothing until params.repos is set'],
  [
    constraint('K8sImageDigests', fields('match: {kinds: [{apiGroups: [""], kinds: [Pod, Job]}]}')),
    'no kind Job',
  ],
  [constraint('K8sBlockNodePort', { match: PODS }), 'it will never fire'],
  [
    constraint('K8sPSPSeccomp', { parameters: { allowedProfiles: ['RuntimeDefault'] } }),
    'add runtime/default',
  ],
])('what may surprise gets a note: %#', (source, note) => {
  const { notes, failures } = imported(source);
  expect(failures).toEqual([]);
  expect(notes).toContainEqual(expect.stringContaining(note));
});

test.each([
  [
    constraint('OurOwnKind'),
    'gatekeeper.yaml:1:1: OurOwnKind example: the ConstraintTemplate for OurOwnKind is not in the input',
  ],
  [constraint(''), 'a Constraint needs a kind'],
  [constraint('constructor'), 'ConstraintTemplate for constructor is not'],
  [
    constraint('K8sAllowedRepos', { parameters: { repos: 'a' } }),
    'gatekeeper.yaml:7:12: K8sAllowedRepos example: spec.parameters.repos: expected array',
  ],
  [
    constraint('K8sAllowedRepos', { match: { namespace: ['a'] } }),
    'spec.match: Unrecognized key: "namespace"',
  ],
  [constraint('K8sAllowedRepos', { match: { namespaces: ['a*b'] } }), 'a star may only start or end'],
  [constraint('K8sAllowedRepos', { enforcementAction: 'scoped' }), 'needs scopedEnforcementActions'],
  [
    { apiVersion: 'config.gatekeeper.sh/v1alpha1', kind: 'Config', spec: { match: [{}] } },
    '--exempt-namespaces',
  ],
])('what can not be converted is named, and the rest is kept: %#', (source, reason) => {
  const result = imported(source, constraint('K8sImageDigests', {}, 'kept'));
  expect(result.failures).toEqual([expect.stringContaining(reason)]);
  expect(namesOf(result)).toEqual(['kept']);
});
