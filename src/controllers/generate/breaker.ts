/** One of a rule's objects. */
export interface RuleObject {
  readonly namespace: string;
  /** It is to be deleted, and nobody has asked for that. */
  readonly isLeaving: boolean;
}

const MASS = { objects: 10, share: 0.25 };
/** Under `MASS.objects`, so that no one tenant can have the deletions in other namespaces held. */
const MOST_FROM_A_NAMESPACE = 5;

const isMass = ({ leaving, all }: { leaving: number; all: number }): boolean =>
  leaving >= MASS.objects && leaving >= all * MASS.share;

/** Given all the objects of one rule, says in which namespaces their deletion is a mass deletion. */
export function massDeletions(objects: Iterable<RuleObject>): (namespace: string) => boolean {
  const byNamespace = new Map<string, { leaving: number; all: number }>();
  for (const { namespace, isLeaving } of objects) {
    const { leaving = 0, all = 0 } = byNamespace.get(namespace) ?? {};
    byNamespace.set(namespace, { leaving: leaving + Number(isLeaving), all: all + 1 });
  }
  const overall = { leaving: 0, all: 0 };
  for (const { leaving, all } of byNamespace.values()) {
    overall.leaving += Math.min(leaving, MOST_FROM_A_NAMESPACE);
    overall.all += Math.min(all, MOST_FROM_A_NAMESPACE);
  }
  return (namespace) => isMass(overall) || isMass(byNamespace.get(namespace) ?? overall);
}
