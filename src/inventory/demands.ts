import { unionOfAll, type FieldSet } from '../k8s/field-set.js';
import { fingerprint, type Json } from '../util/json.js';
import { NAMESPACES, type Demand, type IndexPlan } from './cluster-view.js';
import { sourceName } from './feed.js';
import { IDENTITY_FIELDS } from './store.js';

export const NAMESPACE_SOURCE = sourceName(NAMESPACES.source);

export const isPlan = (demand: Demand): demand is IndexPlan => 'create' in demand;

function cached<Result>(compute: (demand: Demand) => Result): (demand: Demand) => Result {
  const results = new WeakMap<Demand, Result>();
  return (demand) => {
    const result = results.get(demand) ?? compute(demand);
    results.set(demand, result);
    return result;
  };
}

/** The demand, and what its index reads of Namespaces. */
export const withImplied = cached((demand): readonly Demand[] =>
  isPlan(demand) && demand.namespaceFields
    ? [demand, { source: NAMESPACES.source, fields: demand.namespaceFields, isCounted: true }]
    : [demand],
);

const toJson = ({ keep, named, each }: FieldSet): Json => [
  keep,
  each ? toJson(each) : null,
  Object.fromEntries(Array.from(named, ([key, fields]) => [key, toJson(fields)])),
];

/** Equal for demands that ask for the same, in whichever policy and generation. */
export const demandKey = cached((demand) =>
  fingerprint([sourceName(demand.source), isPlan(demand) ? demand.id : null, toJson(demand.fields)]),
);

/** What a store must keep for one source's demands: of every object, and of one that is only counted. */
export function fieldsFor(name: string, demands: readonly Demand[]): { all: FieldSet; counted?: FieldSet } {
  const unionFor = (some: readonly Demand[]): FieldSet =>
    unionOfAll([IDENTITY_FIELDS, ...some.map(({ fields }) => fields)]);
  const counted = demands.filter(({ isCounted }) => isCounted);
  return {
    all: name === NAMESPACE_SOURCE ? NAMESPACES.fields : unionFor(demands),
    counted: counted.length > 0 ? unionFor(counted) : undefined,
  };
}
