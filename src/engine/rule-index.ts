import { isNamespace, type Subject } from '../expression/scope.js';
import { NAMESPACES } from '../inventory/cluster-view.js';
import { labelsOf, type KubeObject } from '../k8s/kube-object.js';
import type { RequiredLabel } from '../policy/match/filter.js';
import type { Route, Rule } from '../policy/policy.js';
import { carriesObject } from '../policy/requests/requests.js';
import { UnavailableError } from '../util/errors.js';
import { toText } from '../util/text.js';
import { cachedByNamespace } from './namespace-cache.js';

/** A rule, and the route by which a request reached it. */
export interface MatchedRule {
  readonly rule: Rule;
  readonly route: Route;
}

interface OrderedRule extends MatchedRule {
  readonly position: number;
}

/** Rules filed under a label that something must have to concern them. */
class LabelIndex {
  readonly all: OrderedRule[] = [];
  /** By key and value; under `undefined`, those that take any value. */
  private readonly filed = new Map<string, Map<string | undefined, OrderedRule[]>>();

  add(ordered: OrderedRule, { key, values }: RequiredLabel): void {
    this.all.push(ordered);
    const byValue = this.filed.get(key) ?? new Map<string | undefined, OrderedRule[]>();
    this.filed.set(key, byValue);
    for (const value of values ?? [undefined])
      if (!byValue.get(value)?.push(ordered)) byValue.set(value, [ordered]);
  }

  /** Those that one of the objects has the label for, perhaps more than once; all, if the objects are not known. */
  find(objects: readonly (KubeObject | undefined)[] | undefined): OrderedRule[] {
    if (!objects || this.all.length === 0) return this.all;
    let found: OrderedRule[] = [];
    for (const labels of objects.map(labelsOf)) {
      for (const key in labels) {
        const byValue = this.filed.get(key);
        if (byValue)
          found = found.concat(byValue.get(toText(labels[key])) ?? [], byValue.get(undefined) ?? []);
      }
    }
    return found;
  }
}

/** A label without which the rule neither judges nor counts a request. */
function labelNeededBy({ rule: { match }, route }: MatchedRule): RequiredLabel | undefined {
  // A view shows another object than the request's, and an earlier mutation may add the label.
  const seesOwnLabels = route.viewKind === 'object' && carriesObject(route) && route.webhook === 'validate';
  const isNeededToCount = (label: RequiredLabel): boolean =>
    route.capability.type !== 'reserve' ||
    route.capability.requiredLabels.some((other) => JSON.stringify(other) === JSON.stringify(label));
  return match.requiredLabels.find(
    (label) => (seesOwnLabels || label.on === 'namespace') && isNeededToCount(label),
  );
}

/** Undefined where the inventory can't say; each rule then finds out for itself, or fails by its `failurePolicy`. */
function storedNamespace({ namespace, object, env }: Subject): [KubeObject] | undefined {
  if (namespace === '' || isNamespace(object)) return undefined;
  try {
    const stored = env.view.stored(NAMESPACES, '', namespace);
    return stored && [stored];
  } catch (error) {
    if (error instanceof UnavailableError) return undefined;
    throw error;
  }
}

const concerning = (rules: readonly OrderedRule[], namespace: string): readonly OrderedRule[] =>
  rules.filter(
    ({ rule: { match }, route: { capability } }) =>
      namespace === '' ||
      match.allowsNamespace(namespace) ||
      (capability.type === 'reserve' && capability.countsIn(namespace)),
  );

/** The rules for one kind of request, filed by namespace and label so that other tenants' cost a request nothing. */
export class RuleIndex {
  private size = 0;
  private readonly unlabelled: OrderedRule[] = [];
  private readonly unlabelledIn = cachedByNamespace((namespace) => concerning(this.unlabelled, namespace));
  private readonly byLabel = { object: new LabelIndex(), namespace: new LabelIndex() };

  add(matched: MatchedRule): void {
    const ordered = { rule: matched.rule, route: matched.route, position: this.size++ };
    const label = labelNeededBy(matched);
    if (label) this.byLabel[label.on].add(ordered, label);
    else this.unlabelled.push(ordered);
  }

  /** In the order added. It leaves out only rules that can't apply; those that it gives must still be matched. */
  select(namespace: string, subject?: Subject): readonly MatchedRule[] {
    const unlabelled = this.unlabelledIn(namespace);
    if (this.unlabelled.length === this.size) return unlabelled;
    const { object: ofObject, namespace: ofNamespace } = this.byLabel;
    const labelled = [
      ...ofObject.find(subject && [subject.object, subject.oldObject]),
      ...ofNamespace.find(subject && ofNamespace.all.length > 0 ? storedNamespace(subject) : undefined),
    ];
    if (labelled.length === 0) return unlabelled;
    return [...unlabelled, ...new Set(concerning(labelled, namespace))].sort(
      (left, right) => left.position - right.position,
    );
  }
}
