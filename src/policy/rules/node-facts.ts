import type { Read } from '../../expression/reads.js';
import { EACH, showSteps, type ReadStep } from '../../k8s/field-set.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import { isList, isObject, own, type Value } from '../../util/json.js';
import { quote, toText, truncate } from '../../util/text.js';

const MOST_FACTS = 6;

const childrenOf = (value: Value): readonly Value[] =>
  isList(value) ? value : isObject(value) ? Object.values(value) : [];

const valuesAt = (node: KubeObject, steps: readonly ReadStep[]): Value[] =>
  steps.reduce<Value[]>(
    (values, step) => values.flatMap((value) => (step === EACH ? childrenOf(value) : [own(value, step)])),
    [node],
  );

function factAt(node: KubeObject, steps: readonly ReadStep[]): string {
  const values = valuesAt(node, steps).filter((value) => value !== undefined);
  const [value] = values;
  const [first, second, label] = steps;
  if (first === 'metadata' && second === 'labels' && typeof label === 'string')
    return value === undefined ? `it has no label ${label}` : `it has the label ${label}=${toText(value)}`;
  return `its ${showSteps(steps)} is ${quote(steps.includes(EACH) && values.length > 0 ? values : value)}`;
}

/** What a node has in the fields that a rule reads, for someone who can see neither the rule nor the node. */
export function nodeFacts(node: KubeObject, reads: readonly Read[]): string[] {
  const facts = reads
    .filter(({ root, steps }) => root === 'node' && steps.length > 0)
    .map(({ steps }) => truncate(factAt(node, steps), 400));
  return [...new Set(facts)].slice(0, MOST_FACTS);
}
