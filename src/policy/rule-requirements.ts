import { fieldsOf, readsAny, type RecordedRead } from '../expression/reads.js';
import { NAMESPACES, type WatchRequirement } from '../inventory/cluster-view.js';
import { pluginRequirementsFor } from '../inventory/watched-listers.js';
import { ALL_FIELDS, childOf, fieldsAt, unionOfAll, type FieldSet } from '../k8s/field-set.js';
import { BINDING, kindName, POD, sameKind } from '../k8s/kinds.js';
import type { KindBindings } from './kind-bindings.js';
import type { Lookup } from './lookup.js';
import type { Route } from './policy.js';
import { carriesObject, mayBePod } from './requests/requests.js';

const LABELS = fieldsAt(['metadata', 'labels']);

/** The object that a subresource belongs to. A watch can be behind its last edit, so it is read when it matters. */
function parentOf({ kind, viewKind }: Route, fields: FieldSet): WatchRequirement {
  const named = kind === '*' || sameKind(kind, BINDING) ? POD : kind;
  // Labels are the same at every version.
  const source = {
    kind: viewKind === 'scale' ? named : { group: named.group, kind: named.kind },
    namespace: '',
  };
  return { source, fields, live: true, isForRequests: true };
}

const seesWholeParent = (route: Route): boolean =>
  ['scale', 'binding', 'eviction'].includes(route.viewKind) ||
  (route.capability.type === 'reserve' && route.viewKind === 'object' && route.subresource === 'binding');

export const testsLabels = (reads: readonly RecordedRead[]): boolean =>
  reads.some(({ place }) => place.at(-1) === 'objectSelector');

const seesBody = (route: Route): boolean => route.viewKind === 'object' && !carriesObject(route);

/** A Binding comes by two routes. */
const distinct = (parents: readonly WatchRequirement[]): WatchRequirement[] => [
  ...new Map(parents.map((one) => [`${kindName(one.source.kind)} ${one.fields.keep}`, one])).values(),
];

/** What a rule needs of the cluster because of what it reads, beside what its type asks for. */
export function impliedRequirements(
  reads: readonly RecordedRead[],
  lookups: ReadonlyMap<string, Lookup>,
  routes: readonly Route[],
  bindings: KindBindings,
): WatchRequirement[] {
  const variables = fieldsOf(reads, 'variables');
  const lookedUp = [...lookups].flatMap(([name, lookup]) => {
    const result = childOf(variables, name);
    return result ? lookup.requirementsFor(result) : [];
  });
  const parents = routes.flatMap((route) => {
    if (seesWholeParent(route)) return parentOf(route, ALL_FIELDS);
    return seesBody(route) && testsLabels(reads) ? parentOf(route, LABELS) : [];
  });
  return [
    ...lookedUp,
    ...distinct(parents).filter(({ source }) => !bindings.isAbsent(source.kind)),
    ...(readsAny(reads, 'namespaceObject') ? [NAMESPACES] : []),
  ];
}

/**
 * What only a few requests make a rule read, so that it goes into force without waiting for the permission. `reads` are
 * its exceptions' too.
 */
export const occasionalRequirements = (
  routes: readonly Route[],
  reads: readonly RecordedRead[],
): WatchRequirement[] =>
  routes.flatMap((route) => {
    if (route.viewKind === 'bound')
      return parentOf(
        route,
        unionOfAll([
          fieldsAt(['metadata', 'uid']),
          LABELS,
          fieldsOf(reads, 'object'),
          fieldsOf(reads, 'oldObject'),
        ]),
      );
    return seesBody(route) && testsLabels(reads) ? parentOf(route, LABELS) : [];
  });

const bearsOnTemplates = ({ viewKind, webhook, kind }: Route): boolean =>
  viewKind === 'template' || (webhook === 'mutate' && mayBePod(kind));

/** What decides the fields that a rule reads of a template's pod. */
export const templateRequirements = (
  routes: readonly Route[],
  reads: readonly RecordedRead[],
): WatchRequirement[] =>
  routes.some(bearsOnTemplates) ? pluginRequirementsFor(fieldsOf(reads, 'object')) : [];
