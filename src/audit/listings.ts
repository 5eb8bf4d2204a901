import { sourceName } from '../inventory/feed.js';
import {
  isOnlyInFiles,
  groupKind,
  kindName,
  sameKind,
  type ApiResource,
  type KindCatalog,
} from '../k8s/kinds.js';
import type { Rule } from '../policy/policy.js';
import { isInWildcard } from '../policy/requests/routes.js';
import type { Auditor, ListSink } from './auditor.js';
import type { AuditTask } from './tasks.js';

/** The kinds that a cluster serves, and the API groups that did not answer discovery. */
export interface ServedKinds {
  readonly catalog: KindCatalog;
  readonly failedGroups?: readonly string[];
}

/** One list from the API server, with everything that it is read for. */
export interface Listing {
  readonly name: string;
  readonly resource: ApiResource;
  readonly namespace: string;
  readonly tasks: AuditTask[];
  readonly listSinks: ListSink[];
}

/** What `*` stands for. Kinds that are only computed, such as metrics, never pass admission. */
const isStored = (resource: ApiResource): boolean =>
  isInWildcard(resource) && ['list', 'create'].every((verb) => resource.verbs.includes(verb));

/** The served resources that a rule judges. What it names in vain is noted, never passed over in silence. */
function resourcesOf(
  rule: Rule,
  { catalog, failedGroups = [] }: ServedKinds,
  auditor: Auditor,
): ApiResource[] {
  const silence = (group: string): string => `the API group ${group} does not answer discovery`;
  return rule.audits.flatMap(({ kind }) => {
    if (kind === '*') {
      for (const group of failedGroups) auditor.miss(rule, undefined, silence(group));
      return catalog.preferred.filter(isStored);
    }
    const resource = catalog.find(kind);
    if (resource?.verbs.includes('list')) return [resource];
    if (resource) auditor.skip(rule, `${kindName(kind)} is never stored`);
    else if (failedGroups.includes(kind.group)) auditor.miss(rule, groupKind(kind), silence(kind.group));
    else auditor.skip(rule, `the cluster does not serve ${kindName(kind)}`);
    return [];
  });
}

/** Decides what to list, and has the auditor make its ListSinks. A kind that is judged and looked at is listed once. */
export async function planListings(auditor: Auditor, served: ServedKinds): Promise<Listing[]> {
  const listings = new Map<string, Listing>();
  const listingOf = (resource: ApiResource, namespace: string): Listing => {
    const kind = resource.preferred ? { group: resource.group, kind: resource.kind } : resource;
    const name = sourceName({ kind, namespace });
    const listing = listings.get(name) ?? { name, resource, namespace, tasks: [], listSinks: [] };
    listings.set(name, listing);
    return listing;
  };

  const rulesByResource = new Map<ApiResource, Set<Rule>>();
  for (const rule of auditor.rules) {
    for (const resource of resourcesOf(rule, served, auditor))
      rulesByResource.set(resource, (rulesByResource.get(resource) ?? new Set<Rule>()).add(rule));
  }
  const { namespace = '' } = auditor.settings;
  for (const [resource, rules] of rulesByResource) {
    if (namespace && !resource.namespaced) continue;
    listingOf(resource, namespace).tasks.push(
      ...auditor.tasksOn(resource).filter(({ rule }) => rules.has(rule)),
    );
    if (auditor.pacer.isDue) await auditor.pacer.turn();
  }

  auditor.require(
    [...listings.values()].flatMap(({ tasks }) => tasks.flatMap(({ requirements }) => requirements)),
  );
  for (const listSink of auditor.listSinks) {
    const resource = served.catalog.find(listSink.source.kind);
    if (resource) listingOf(resource, listSink.source.namespace).listSinks.push(listSink);
    else if (isOnlyInFiles(listSink.source.kind)) Array.from(listSink.sink.endList());
    else listSink.failure = `the cluster does not serve ${kindName(listSink.source.kind)}`;
  }
  return inReadingOrder([...listings.values()]);
}

/** What others look at comes before them, so that most rules can judge an object as it arrives. */
function inReadingOrder(listings: readonly Listing[]): Listing[] {
  const visited = new Set<Listing>();
  const ordered: Listing[] = [];
  const looked = listings.filter(({ listSinks }) => listSinks.length > 0);
  const visit = (listing: Listing): void => {
    if (visited.has(listing)) return;
    visited.add(listing);
    const kinds = listing.tasks.flatMap(({ requirements }) => requirements.map(({ source }) => source.kind));
    for (const other of looked) if (kinds.some((kind) => sameKind(kind, other.resource))) visit(other);
    ordered.push(listing);
  };
  listings.forEach(visit);
  return ordered;
}
