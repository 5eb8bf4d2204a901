// The variables that every rule has: `request`, `images`, and the requester's ServiceAccount.
import { builtinCatalog, objectMetaShape, shapeOfAnyKind, type Shape } from '../../../../k8s/builtins.js';
import { NAMESPACE, POD, sameKind, type KindRef } from '../../../../k8s/kinds.js';
import { WORKLOADS, workloadOf } from '../../../../k8s/workloads.js';
import { cel, raw, selectOptional, stringLiteral, type CelExpr } from '../../../cel-printer.js';
import type { Names } from '../expressions/names.js';
import {
  celMap,
  certain,
  constantTerm,
  listsOf,
  uncertain,
  TYPE_SHAPES,
  UNKNOWN,
  type Term,
} from '../expressions/term.js';

/** What is known of the requests that a rule sees. */
export interface RequestFacts {
  /** Undefined if it can be any. */
  readonly kinds: readonly KindRef[] | undefined;
  readonly subresource: string;
  /** If only one is possible. Null in an audit, where Kyverno has none. */
  readonly operation?: string | null;
  /** The rule as text, to tell which fields of images it reads. */
  readonly text: string;
}

const objectShape = (fields: Record<string, Shape>): Shape => ({
  type: 'object',
  name: '',
  fields: new Map(Object.entries(fields)),
});
const [TEXTS = UNKNOWN] = listsOf([TYPE_SHAPES.string]);
const TEXT_FIELDS = (...fields: string[]): Shape =>
  objectShape(Object.fromEntries(fields.map((field) => [field, TYPE_SHAPES.string])));

const REQUEST = objectShape({
  userInfo: objectShape({
    username: TYPE_SHAPES.string,
    uid: TYPE_SHAPES.string,
    groups: TEXTS,
    extra: { type: 'map', values: TEXTS },
  }),
  kind: TEXT_FIELDS('group', 'version', 'kind'),
  resource: TEXT_FIELDS('group', 'version', 'resource'),
  subResource: TYPE_SHAPES.string,
  uid: TYPE_SHAPES.string,
  dryRun: TYPE_SHAPES.boolean,
});

export function objectTerm({ kinds, subresource }: RequestFacts): Term {
  const isWhole = ['', 'status', 'ephemeralcontainers', 'resize'].includes(subresource);
  const shapes = ((isWhole && kinds) || [{ group: '', kind: '' }]).map(shapeOfAnyKind);
  // What a custom kind has besides its metadata is not known.
  const isCustom = !isWhole || !kinds?.every((kind) => builtinCatalog.find(kind));
  const fields = (name: string): Term | undefined =>
    isCustom && name === 'metadata'
      ? certain(raw('object.metadata'), [objectMetaShape], { path: 'object.metadata' })
      : undefined;
  return certain(raw('object'), isCustom ? [TYPE_SHAPES.map] : shapes, {
    path: 'object',
    fields: isWhole ? withType(fields) : undefined,
  });
}

const withType =
  (others: (name: string) => Term | undefined) =>
  (name: string): Term | undefined =>
    name === 'kind' || name === 'apiVersion'
      ? certain(raw(`object.${name}`), 'string', { path: `object.${name}`, isPlain: true })
      : others(name);

function requestTerm(facts: RequestFacts, names: Names): Term {
  const { kinds, subresource, operation } = facts;
  const object = objectTerm(facts);
  const hasNamespace = kinds?.every(
    (kind) => builtinCatalog.find(kind)?.namespaced === true || sameKind(kind, NAMESPACE),
  );
  const word = (text: string, path: string): Term => certain(raw(text), 'string', { path, isPlain: true });
  const fields = (name: string): Term | undefined => {
    switch (name) {
      case 'object':
        return object;
      case 'oldObject':
        return uncertain(raw('oldObject'), object.shapes, { path: 'oldObject' });
      case 'operation':
        return operation === undefined
          ? word('request.operation', 'request.operation')
          : constantTerm(operation);
      case 'namespace':
        return hasNamespace
          ? word('namespace', 'namespace')
          : word("(namespace == null ? '' : namespace)", "namespace ?? ''");
      case 'name':
        return subresource
          ? certain(raw('request.name'), 'string', { path: 'request.name' })
          : certain(raw("object.metadata.?name.orValue('')"), 'string', {
              path: "object.metadata.name ?? ''",
            });
      case 'roles':
      case 'clusterRoles':
        throw names.refusal(
          `request.${name} is not translated; put those that matter under match or exclude`,
        );
      default:
        return undefined;
    }
  };
  return certain(raw('request'), [REQUEST], { path: 'request', fields });
}

const IMAGE_PATH = "regex.replace(container.image, '^([^/]*[.:A-Z][^/]*|localhost)/|(:[^/:@]*)?(@.*)?$', '')";
const PARSED = 'image(container.image)';
const PREFIX = `${PARSED}.registry + '/' + ${IMAGE_PATH}`;
/** A name that starts with `?` may be absent. Unlike `image()`, Kyverno adds no `library/`. */
const IMAGE_FIELDS = {
  registry: `${PARSED}.registry`,
  path: IMAGE_PATH,
  name: `${PARSED}.repository.split('/').last().value()`,
  '?tag': `${PARSED}.?tag`,
  '?digest': `${PARSED}.?digest`,
  reference: `${PREFIX} + (has(${PARSED}.digest) ? '@' + ${PARSED}.digest : ':' + ${PARSED}.tag)`,
  referenceWithTag: `${PREFIX} + ':' + ${PARSED}.?tag.orValue('')`,
};
const LISTS = ['containers', 'initContainers', 'ephemeralContainers'];

function imagesTerm({ kinds, text }: RequestFacts, names: Names): Term {
  if (/\bjsonPointer\b/.test(text))
    throw names.refusal("an image's jsonPointer is not translated; loop over the containers instead");
  const places = (kinds ?? [POD, ...WORKLOADS]).flatMap((kind) =>
    sameKind(kind, POD) ? [[]] : workloadOf(kind) ? [workloadOf(kind)?.templateAt ?? []] : [],
  );
  const distinct = [...new Map(places.map((steps) => [steps.join(), steps])).values()];
  const wanted = Object.entries(IMAGE_FIELDS).filter(([field]) =>
    new RegExp(`\\b${field.replace('?', '')}\\b`).test(text),
  );
  const keyOf = (field: string): CelExpr =>
    field.startsWith('?') ? cel`?${stringLiteral(field.slice(1))}` : stringLiteral(field);
  const info = celMap(
    (wanted.length > 0 ? wanted : Object.entries(IMAGE_FIELDS)).map(([field, value]) => [
      keyOf(field),
      raw(value),
    ]),
  );
  const isNamed = LISTS.filter((list) => new RegExp(`\\b${list}\\b`).test(text));
  const entries = (
    /images\s*\.\s*\*|\(\s*images\s*\)/.test(text) || isNamed.length === 0 ? LISTS : isNamed
  ).flatMap((list) => {
    const [first, ...others] = distinct.map((steps) => selectOptional(raw('object'), ...steps, 'spec', list));
    const found = first && others.reduce((either, next) => cel`${either}.or(${next})`, first);
    return found
      ? [
          [
            keyOf(`?${list}`),
            cel`${found}.optMap(all, all.transformMapEntry(i, container, {container.name: ${info}}))`,
          ] as const,
        ]
      : [];
  });
  const image = TEXT_FIELDS(...Object.keys(IMAGE_FIELDS).map((field) => field.replace('?', '')));
  const value = names.variable('images', { cel: celMap(entries).text });
  return certain(value, [{ type: 'map', values: { type: 'map', values: image } }], { path: value.text });
}

function accountPart(name: string, index: number, names: Names): Term {
  const username = "request.?userInfo.?username.orValue('')";
  const text = `${username}.matches('^system:serviceaccount:[^:]*:[^:]*$') ? ${username}.split(':')[${index}] : ''`;
  const value = names.variable(name, { cel: text });
  return certain(value, 'string', { path: value.text });
}

export const withBuiltIns = (names: Names, facts: RequestFacts): Names =>
  names
    .defining('request', (at) => requestTerm(facts, at))
    .defining('images', (at) => imagesTerm(facts, at))
    .defining('serviceAccountNamespace', (at) => accountPart('serviceAccountNamespace', 2, at))
    .defining('serviceAccountName', (at) => accountPart('serviceAccountName', 3, at));
