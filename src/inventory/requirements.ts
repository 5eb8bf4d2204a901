import { unionOfAll, type FieldSet } from '../k8s/field-set.js';
import { NODE } from '../k8s/kinds.js';
import { fingerprint, type Json } from '../util/json.js';
import { NAMESPACES, type WatchRequirement, type IndexPlan } from './cluster-view.js';
import { sourceName } from './feed.js';
import { IDENTITY_FIELDS } from './store.js';

export const NAMESPACE_SOURCE = sourceName(NAMESPACES.source);

export const NODE_SOURCE = sourceName({ kind: NODE, namespace: '' });

export const isPlan = (requirement: WatchRequirement): requirement is IndexPlan => 'create' in requirement;

function cached<Result>(
  compute: (requirement: WatchRequirement) => Result,
): (requirement: WatchRequirement) => Result {
  const results = new WeakMap<WatchRequirement, Result>();
  return (requirement) => {
    const result = results.get(requirement) ?? compute(requirement);
    results.set(requirement, result);
    return result;
  };
}

/** The requirement, and what its index reads of Namespaces and of Nodes, in that order. */
export const withImplied = cached((requirement): readonly WatchRequirement[] => {
  if (!isPlan(requirement)) return [requirement];
  const { namespaceFields: fields, nodes } = requirement;
  const namespaces = fields && { source: NAMESPACES.source, fields, isCounted: true };
  return [requirement, namespaces, nodes].filter((one) => one !== undefined);
});

const toJson = ({ keep, named, each }: FieldSet): Json => [
  keep,
  each ? toJson(each) : null,
  Object.fromEntries(Array.from(named, ([key, fields]) => [key, toJson(fields)])),
];

/** Equal for requirements that ask for the same, in whichever policy and generation. */
export const requirementKey = cached((requirement) =>
  fingerprint([
    sourceName(requirement.source),
    isPlan(requirement) ? requirement.id : null,
    toJson(requirement.fields),
  ]),
);

/** What a store must keep for one source's requirements: of every object, and of one that is only counted. */
export function fieldsFor(
  name: string,
  requirements: readonly WatchRequirement[],
): { all: FieldSet; counted?: FieldSet } {
  const unionFor = (some: readonly WatchRequirement[]): FieldSet =>
    unionOfAll([IDENTITY_FIELDS, ...some.map(({ fields }) => fields)]);
  const counted = requirements.filter(({ isCounted }) => isCounted);
  return {
    all: name === NAMESPACE_SOURCE ? NAMESPACES.fields : unionFor(requirements),
    counted: counted.length > 0 ? unionFor(counted) : undefined,
  };
}
