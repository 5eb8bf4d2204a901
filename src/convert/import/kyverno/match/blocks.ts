// One block of a `match` or an `exclude`, as a test of a request.
import type { z } from 'zod';
import type { selectorSchema } from '../../../../expression/condition-schema.js';
import { parseSelector } from '../../../../k8s/selector.js';
import { and, binary, cel, macro, or, raw, stringLiteral, type CelExpr } from '../../../cel-printer.js';
import { fieldStep } from '../../builders/paths.js';
import { escapeTemplate } from '../../builders/templates.js';
import { allHold, ALWAYS, anyHolds, negated, NEVER_TRUE, type Test } from '../../builders/tests.js';
import { fitsGlob } from '../expressions/comparisons.js';
import type { Names } from '../expressions/names.js';
import { certain, constantTerm } from '../expressions/term.js';
import type { Block } from '../schema.js';
import { isGlobText, kindPattern } from './kinds.js';

type SelectorSpec = z.infer<typeof selectorSchema>;

const fits = (text: CelExpr, glob: string): CelExpr => fitsGlob(certain(text, 'string'), constantTerm(glob));

/** `text` is the value at `path`, which is never missing. */
function fitsAny(path: string, text: string, globs: readonly string[]): Test {
  const operand = globs.map(escapeTemplate);
  const spec = globs.some(isGlobText)
    ? { like: operand }
    : globs.length === 1
      ? { equals: operand[0] }
      : { in: operand };
  return { cel: or(...globs.map((glob) => fits(raw(text), glob))), spec: { path, ...spec } };
}

export const inNamespaces = (globs: readonly string[]): Test =>
  fitsAny("namespace ?? ''", "(namespace == null ? '' : namespace)", globs);

function hasEntry(root: string, field: string, key: string, value: string): Test {
  const map = cel`${root}.?metadata.?${field}.orValue({})`;
  const test = macro(
    map,
    'exists',
    'key',
    and(fits(raw('key'), key), fits(cel`${root}.metadata.${field}[key]`, value)),
  );
  if (isGlobText(key)) return { cel: test };
  return {
    cel: test,
    spec: {
      path: `${root}.metadata.${field}${fieldStep(key)}`,
      [isGlobText(value) ? 'like' : 'equals']: escapeTemplate(value),
    },
  };
}

export function selectorTest(
  root: 'object' | 'namespaceObject',
  { matchLabels = {}, matchExpressions = [] }: SelectorSpec,
): Test {
  const expressions = parseSelector({ matchExpressions }).map(({ key, operator, values }) => {
    const label = cel`${root}.?metadata.?labels[?${stringLiteral(key)}]`;
    const path = `${root}.metadata.labels${fieldStep(key)}`;
    const test =
      values.length > 0
        ? {
            cel: or(...values.map((value) => binary(label, '==', cel`optional.of(${stringLiteral(value)})`))),
            spec: { path, in: values.map(escapeTemplate) },
          }
        : { cel: cel`${label}.hasValue()`, spec: { path, exists: true } };
    return operator === 'In' || operator === 'Exists' ? test : negated(test);
  });
  return allHold(
    ...Object.entries(matchLabels).map(([key, value]) => hasEntry(root, 'labels', key, String(value))),
    ...expressions,
  );
}

export function kindsTest(kinds: readonly string[]): Test {
  const patterns = kinds.map(kindPattern);
  const isAnywhere = patterns
    .filter(({ group, version }) => group === '*' && version === '*')
    .map(({ kind }) => kind);
  const placed = patterns
    .filter(({ group, version }) => group !== '*' || version !== '*')
    .map(({ group, version, kind }) => {
      const apiVersions =
        group === '*' ? [version, `*/${version}`] : [group ? `${group}/${version}` : version];
      return allHold(
        fitsAny('object.kind', 'object.kind', [kind]),
        fitsAny('object.apiVersion', 'object.apiVersion', apiVersions),
      );
    });
  if (isAnywhere.includes('*')) return ALWAYS;
  return anyHolds(
    isAnywhere.length > 0 ? fitsAny('object.kind', 'object.kind', isAnywhere) : NEVER_TRUE,
    ...placed,
  );
}

export const operationsTest = (operations: readonly string[]): Test =>
  fitsAny('request.operation', 'request.operation', operations);

export function subjectGlobs({ subjects = [] }: Block): { users: string[]; groups: string[] } {
  const named = (kind: string) => subjects.filter((subject) => subject.kind === kind);
  const accounts = named('ServiceAccount').map(
    ({ namespace = '', name }) => `system:serviceaccount:${namespace}:${name}`,
  );
  return {
    users: [...named('User').map(({ name }) => name), ...accounts],
    groups: named('Group').map(({ name }) => name),
  };
}

const USERNAME = "request.?userInfo.?username.orValue('')";
const GROUPS = 'request.?userInfo.?groups.orValue([])';

function subjectsTest(block: Block): Test {
  const { users, groups } = subjectGlobs(block);
  const ofGroups = {
    cel: macro(raw(GROUPS), 'exists', 'group', or(...groups.map((glob) => fits(raw('group'), glob)))),
    spec: { some: 'request.userInfo.groups[*]', like: groups.map(escapeTemplate) },
  };
  return anyHolds(
    users.length > 0 ? fitsAny("request.userInfo.username ?? ''", USERNAME, users) : NEVER_TRUE,
    groups.length > 0 ? ofGroups : NEVER_TRUE,
  );
}

/** Whether a binding of the role names the requester. A ClusterRole counts through a RoleBinding in any namespace too. */
function isBoundTo(roleKind: 'Role' | 'ClusterRole', written: string, names: Names): Test {
  const [name = '', namespace] =
    roleKind === 'Role' ? [written.slice(written.indexOf(':') + 1), written.split(':')[0]] : [written];
  const bindings = (kind: string): CelExpr =>
    names.variable(`${kind.replace(/^./, (first) => first.toLowerCase())}s`, {
      lookup: { kind, namespace, by: 'object.roleRef.name', equals: escapeTemplate(name) },
    });
  const all =
    roleKind === 'Role'
      ? bindings('RoleBinding')
      : binary(bindings('ClusterRoleBinding'), '+', bindings('RoleBinding'));
  const account =
    "'system:serviceaccount:' + subject.?namespace.orValue(binding.metadata.?namespace.orValue('')) + ':' + subject.name";
  const isRequester = raw(
    `subject.kind == 'Group' ? subject.name in ${GROUPS}\n: ${USERNAME} == (subject.kind == 'User' ? subject.name : ${account})`,
  );
  const isNamed = macro(raw('binding.?subjects.orValue([])'), 'exists', 'subject', isRequester);
  return {
    cel: macro(
      all,
      'exists',
      'binding',
      and(binary(raw('binding.roleRef.kind'), '==', stringLiteral(roleKind)), isNamed),
    ),
  };
}

/** All of a block but its kinds and operations. `fitsNobody`: as in a rule's `match`, a file with no requester fits any. */
export function filtersTest(block: Block, names: Names, fitsNobody: boolean): Test {
  const { resources = {}, subjects = [], roles = [], clusterRoles = [] } = block;
  const {
    name,
    names: globs = [],
    namespaces = [],
    annotations = {},
    selector,
    namespaceSelector,
  } = resources;
  const shownName = "object.metadata.?name.orValue(object.metadata.?generateName.orValue(''))";
  const named = (list: readonly string[]): Test =>
    list.length > 0
      ? fitsAny("object.metadata.name ?? object.metadata.generateName ?? ''", shownName, list)
      : ALWAYS;
  const isBound = (kind: 'Role' | 'ClusterRole', list: readonly string[]): Test =>
    list.length > 0 ? anyHolds(...list.map((role) => isBoundTo(kind, role, names))) : ALWAYS;
  return allHold(
    named(name ? [name] : []),
    named(globs),
    namespaces.length > 0 ? inNamespaces(namespaces) : ALWAYS,
    ...Object.entries(annotations).map(([key, value]) => hasEntry('object', 'annotations', key, value)),
    selector ? selectorTest('object', selector) : ALWAYS,
    namespaceSelector
      ? allHold(negated(kindsTest(['Namespace'])), selectorTest('namespaceObject', namespaceSelector))
      : ALWAYS,
    anyHolds(
      fitsNobody ? fitsAny("request.userInfo.username ?? ''", USERNAME, ['']) : NEVER_TRUE,
      allHold(
        subjects.length > 0 ? subjectsTest(block) : ALWAYS,
        isBound('Role', roles),
        isBound('ClusterRole', clusterRoles),
      ),
    ),
  );
}
