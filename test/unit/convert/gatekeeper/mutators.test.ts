import { expect, test } from '@jest/globals';
import { pod, resource } from '../../../support/fixtures/gatekeeper-tables.js';
import { fields, importAndCheck, imported, review } from '../../../support/gatekeeper.js';

const PODS = [{ groups: [''], versions: ['v1'], kinds: ['Pod'] }];

const mutator = (kind, location, parameters, more = '') => ({
  apiVersion: 'mutations.gatekeeper.sh/v1',
  kind,
  metadata: { name: 'example' },
  spec: {
    ...(kind !== 'AssignMetadata' && { applyTo: PODS }),
    location,
    parameters: fields(parameters),
    ...fields(more),
  },
});

function assign(location, value, tests = {}, more = '') {
  const pathTests = Object.entries(tests).map(([subPath, condition]) => ({ subPath, condition }));
  return mutator(
    'Assign',
    location,
    `assign: {value: ${value}}, pathTests: ${JSON.stringify(pathTests)}`,
    more,
  );
}

const POLICY = 'spec.containers[name: *].imagePullPolicy';
const SIDECAR = 'spec.containers[name: proxy]';
const ENV = 'spec.containers[name: *].env[name: A]';
const withProxy = (proxy) => pod('', `containers: [{name: app, image: "app:1"}, {name: proxy, ${proxy}}]`);
const args = (operation, values) =>
  mutator(
    'ModifySet',
    'spec.containers[name: *].args',
    `operation: ${operation}, values: {fromList: ${values}}`,
  );
const label = (value, more = '') =>
  mutator('AssignMetadata', 'metadata.labels."example.com/a"', `assign: {${value}}`, more);
const labelled = (value) => pod('', '', `labels: {example.com/a: "${value}"}`);
const widget = (version, body = '') => resource(`example.com/${version}`, 'Widget')(body);
const widgets = (versions) => `applyTo: [{groups: [example.com], versions: [${versions}], kinds: [Widget]}]`;

// prettier-ignore
test.each([
  ['a glob reaches every item', assign(POLICY, 'Always'), pod('imagePullPolicy: Never'), pod('imagePullPolicy: Always')],
  ['an update is mutated too', assign(POLICY, 'Always'), review('UPDATE', pod()), pod('imagePullPolicy: Always')],
  ['a glob makes no list', assign('spec.initContainers[name: *].tty', 'true'), pod(), pod()],
  ['missing parents are made', assign('spec.securityContext.runAsUser', '1'), pod(), pod('', 'securityContext: {runAsUser: 1}')],
  ['a value replaces, and does not merge', assign('spec.nodeSelector', '{a: b}'), pod('', 'nodeSelector: {c: d}'), pod('', 'nodeSelector: {a: b}')],
  ['MustNotExist keeps a value', assign(POLICY, 'Always', { [POLICY]: 'MustNotExist' }), pod('imagePullPolicy: Never'), pod('imagePullPolicy: Never')],
  ['MustNotExist fills a gap', assign(POLICY, 'Always', { [POLICY]: 'MustNotExist' }), pod(), pod('imagePullPolicy: Always')],
  ['MustExist makes no parent', assign('spec.os.name', 'linux', { 'spec.os': 'MustExist' }), pod(), pod()],
  ['a keyed item is made', assign(`${SIDECAR}.image`, 'a'), pod(), withProxy('image: a')],
  ['a keyed item is changed', assign(`${SIDECAR}.image`, 'a'), withProxy('image: b, tty: true'), withProxy('image: a, tty: true')],
  ['MustExist makes no item', assign(`${SIDECAR}.image`, 'a', { [SIDECAR]: 'MustExist' }), pod(), pod()],
  ['a whole item is replaced', assign(SIDECAR, '{name: proxy, image: a}'), withProxy('tty: true'), withProxy('image: a')],
  ['MustNotExist keeps an item', assign(SIDECAR, '{name: proxy}', { [SIDECAR]: 'MustNotExist' }), withProxy('tty: true'), withProxy('tty: true')],
  ['an item is made below a glob', assign(`${ENV}.value`, 'b', { [ENV]: 'MustNotExist' }), pod(), pod('env: [{name: A, value: b}]')],
  ['items are made within each other', assign(`${SIDECAR}.ports[containerPort: 80].name`, 'web'), pod(), withProxy('ports: [{containerPort: 80, name: web}]')],
  ['no item is made above a glob', assign(`${SIDECAR}.env[name: *].value`, 'b'), pod(), pod()],
  ['braces and slashes stay text', assign('spec.nodeSelector."{{ a }}/b~"', "'\\{{ c }}'"), pod(), pod('', "nodeSelector: {'{{ a }}/b~': '\\{{ c }}'}")],
  ['quotes in a key value stay text', assign(`spec.containers[name: "it's"].tty`, 'true'), pod(`name: "it's"`), pod(`name: "it's", tty: true`)],
  ['the name can be the value', mutator('Assign', 'spec.hostname', 'assign: {fromMetadata: {field: name}}'), pod(), pod('', 'hostname: app')],
  ['match narrows applyTo', assign(POLICY, 'Always', {}, 'match: {labelSelector: {matchLabels: {a: b}}}'), pod(), pod()],
  ['a listed version is mutated', assign('spec.a', '1', {}, widgets('v1, v2')), widget('v2'), widget('v2', 'spec: {a: 1}')],
  ['a pinned version is mutated', assign('spec.a', '1', {}, widgets('v1')), widget('v1'), widget('v1', 'spec: {a: 1}')],
  ['another version is not', assign('spec.a', '1', {}, widgets('v1, v2')), widget('v3'), widget('v3')],
  ['a label is added', label('value: b'), pod(), labelled('b')],
  ['a label is never changed', label('value: b'), labelled(''), labelled('')],
  ['the namespace can be the label', label('fromMetadata: {field: namespace}'), pod(), labelled('shop')],
  ['a label follows its match', label('value: b', 'match: {namespaces: [blog]}'), pod(), pod()],
  ['merge adds what is missing', args('merge', '[b, "{{ c }}"]'), pod('args: [b, a]'), pod('args: [b, a, "{{ c }}"]')],
  ['merge makes the list', args('merge', '[a, a]'), pod(), pod('args: [a]')],
  ['prune removes every copy', args('prune', '[a, c]'), pod('args: [a, "{{ b }}", a]'), pod('args: ["{{ b }}"]')],
  ['prune makes no list', args('prune', '[a]'), pod(), pod()],
  ['prune compares objects', mutator('ModifySet', 'spec.tolerations', 'operation: prune, values: {fromList: [{key: a}]}'), pod('', 'tolerations: [{key: a}, {key: b}]'), pod('', 'tolerations: [{key: b}]')],
])('%s', async (_, source, before, after) => {
  const { object, mutatedTwice } = await importAndCheck(source, before);
  expect(object).toEqual(after);
  expect(mutatedTwice).toBeUndefined();
});

test.each([
  [assign('spec.containers[name]', 'a'), "spec.location: can't be read from character 6"],
  [assign(SIDECAR, '{name: other}'), 'must name the name that its value has'],
  [
    assign(POLICY, 'a', { 'spec.os': 'MustExist' }),
    'pathTests[0].subPath: must be the start of the location',
  ],
  [assign(POLICY, 'a', {}, 'applyTo: []'), 'needs applyTo'],
  [mutator('Assign', POLICY, 'assign: {externalData: {provider: a}}'), 'no external data provider'],
  [mutator('Assign', POLICY, 'assign: {value: a}, assignIf: {in: [b]}'), 'assignIf'],
  [mutator('AssignMetadata', 'metadata.name', 'assign: {value: a}'), 'one label or one annotation'],
  [mutator('AssignImage', 'spec.containers[name: *].image', 'assignTag: ":1"'), 'AssignImage example'],
])('a mutator that can not be converted is named: %#', (source, reason) => {
  expect(imported(source)).toMatchObject({ policies: [], failures: [expect.stringContaining(reason)] });
});
