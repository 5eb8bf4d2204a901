import { isBuiltin } from '../k8s/builtins.js';
import { exemptGlobsIn } from '../k8s/exempt-namespaces.js';
import { kindName, NAMESPACE, NODE, type ApiResource, type KindCatalog, type KindRef } from '../k8s/kinds.js';
import { labelsOf, nameOf, NAMESPACE_NAME_LABEL, type KubeObject } from '../k8s/kube-object.js';
import { hasStatus } from '../kube/client/api-error.js';
import type { KubeApi } from '../kube/client/kube-api.js';
import { CRDS, VALIDATING_WEBHOOKS } from '../kube/resources.js';
import { listPages } from '../kube/watch/list-pages.js';
import { METADATA, type Selection } from '../kube/watch/selection.js';
import type { ClusterContents, LabelValues } from '../policy/warnings/cluster.js';
import { NAMES } from '../replica/installation.js';
import { listAt, own, textAt } from '../util/json.js';
import { toText } from '../util/text.js';

/** Labels are tenants' text, and some have a value for each object. Past these bounds less is said of them. */
const MOST = { keys: 10_000, valuesOfKey: 1000, values: 200_000 };

class SeenLabels {
  readonly byKey = new Map<string, Set<string> | 'many'>();
  objects = 0;
  isComplete = true;
  private values = 0;

  add(object: KubeObject): void {
    this.objects++;
    for (const [key, value] of Object.entries(labelsOf(object))) {
      const values = this.byKey.get(key) ?? new Set<string>();
      if (!this.byKey.has(key) && this.byKey.size >= MOST.keys) this.isComplete = false;
      else if (values !== 'many' && !values.has(toText(value))) {
        const hasRoom = values.size < MOST.valuesOfKey && this.values++ < MOST.values;
        this.byKey.set(key, hasRoom ? values.add(toText(value)) : 'many');
      }
    }
  }
}

/** What `lint --kubeconfig` reads of a cluster: each thing once, and only if a policy names it. */
export class ListedContents implements ClusterContents {
  private readonly labelsByKind = new Map<string, Promise<SeenLabels | undefined>>();
  private names?: Promise<string[] | undefined>;
  private conditions?: Promise<string[] | undefined>;
  private refusals: string[] = [];

  constructor(
    private readonly client: KubeApi,
    readonly catalog: KindCatalog,
  ) {}

  /** What the user has been found not to be allowed since this was last asked, and what follows from that. */
  takeRefusals(): string[] {
    const { refusals } = this;
    this.refusals = [];
    return refusals;
  }

  namespaces(): Promise<string[] | undefined> {
    return (this.names ??= this.distinct(NAMESPACE, 'their names', { fields: METADATA }, (object) => [
      nameOf(object),
    ]));
  }

  nodeConditions(): Promise<string[] | undefined> {
    return (this.conditions ??= this.distinct(NODE, 'their conditions', {}, (node) =>
      listAt(node, 'status', 'conditions').flatMap((condition) => textAt(condition, 'type') ?? []),
    ));
  }

  async labels(kinds: readonly KindRef[]): Promise<readonly LabelValues[] | undefined> {
    const seen: SeenLabels[] = [];
    for (const kind of kinds.filter((one) => this.catalog.find(one)?.verbs.includes('list'))) {
      const listing = this.labelsByKind.get(kindName(kind)) ?? this.listLabels(kind);
      this.labelsByKind.set(kindName(kind), listing);
      const labels = await listing;
      if (!labels?.isComplete) return undefined;
      seen.push(labels);
    }
    return seen.some(({ objects }) => objects > 0) ? seen.map(({ byKey }) => byKey) : undefined;
  }

  /** Those of the custom kinds among these. An aggregated API's kinds have none. */
  async crdsOf(kinds: readonly KindRef[]): Promise<KubeObject[]> {
    const resources = kinds
      .filter((kind) => !isBuiltin(kind))
      .flatMap((kind) => this.catalog.find(kind) ?? []);
    const crds: KubeObject[] = [];
    for (const name of new Set(resources.map(({ plural, group }) => `${plural}.${group}`))) {
      const crd = await this.get(CRDS, name, 'paths are not checked against its schema');
      if (crd) crds.push(crd);
    }
    return crds;
  }

  /** As the API server is told of them. Undefined if Tallygate has not registered here. */
  async exemptNamespaces(): Promise<string[] | undefined> {
    const stored = await this.get(
      VALIDATING_WEBHOOKS,
      NAMES.webhooks,
      'the default exempt namespaces are assumed',
    );
    const entries = listAt(stored, 'webhooks');
    // An entry's selector starts with the exempt names. What follows them comes from rules.
    const exempt = entries.flatMap((entry) => {
      const [first] = listAt(entry, 'namespaceSelector', 'matchExpressions');
      const isExemption = own(first, 'key') === NAMESPACE_NAME_LABEL && own(first, 'operator') === 'NotIn';
      return [
        ...(isExemption ? listAt(first, 'values').map(toText) : []),
        textAt(entry, 'clientConfig', 'service', 'namespace') ?? [],
        exemptGlobsIn(listAt(entry, 'matchConditions')),
      ].flat();
    });
    return entries.length > 0 ? [...new Set(exempt)] : undefined;
  }

  private async listLabels(kind: KindRef): Promise<SeenLabels | undefined> {
    const labels = new SeenLabels();
    return (await this.list(kind, 'their labels', { fields: METADATA }, (object) => labels.add(object)))
      ? labels
      : undefined;
  }

  private async distinct(
    kind: KindRef,
    what: string,
    selection: Selection,
    wordsOf: (object: KubeObject) => string[],
  ): Promise<string[] | undefined> {
    const words = new Set<string>();
    const isListed = await this.list(kind, what, selection, (object) =>
      wordsOf(object).forEach((word) => words.add(word)),
    );
    return isListed && words.size > 0 ? [...words] : undefined;
  }

  private async list(
    kind: KindRef,
    what: string,
    selection: Selection,
    take: (object: KubeObject) => void,
  ): Promise<boolean> {
    const resource = this.catalog.find(kind);
    if (!resource) return false;
    const isListed = await this.ifAllowed(`list ${resource.plural}, so ${what} are not checked`, async () => {
      for await (const { items } of listPages(this.client, resource, { ...selection, onExpired: 'resume' }))
        items.forEach(take);
      return true;
    });
    return isListed === true;
  }

  private get(resource: ApiResource, name: string, outcome: string): Promise<KubeObject | undefined> {
    return this.ifAllowed(`get the ${resource.kind} ${name}, so ${outcome}`, () =>
      this.client.get(resource, '', name),
    );
  }

  async ifAllowed<Result>(what: string, read: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      this.refusals.push(`you may not ${what}; ask for that permission`);
      return undefined;
    }
  }
}
