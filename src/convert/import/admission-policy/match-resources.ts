// `matchConstraints` and `matchResources`: which requests an admission policy is for.
import { z } from 'zod';
import { selectorSchema } from '../../../expression/condition-schema.js';
import { builtinCatalog } from '../../../k8s/builtins.js';
import { groupKind, POD, sameKind, type KindCatalog } from '../../../k8s/kinds.js';
import { OPERATIONS, type Operation } from '../../../k8s/review.js';
import { parseSelector } from '../../../k8s/selector.js';
import { WHOLE_OBJECT_SUBRESOURCES } from '../../../k8s/subresource-bodies.js';
import { possibleOperations } from '../../../policy/requests/requests.js';
import { isInWildcard } from '../../../policy/requests/routes.js';
import type { MatchSpec } from '../../../policy/schema.js';
import { grouped } from '../../../util/iterables.js';
import type { JsonObject } from '../../../util/json.js';
import {
  and,
  binary,
  boolLiteral,
  FALSE,
  literal,
  not,
  or,
  raw,
  TRUE,
  type CelExpr,
} from '../../cel-printer.js';
import { kindsInInput } from '../input-kinds.js';
import { isKindKnown, nameInPolicy, resourceNamed, type NamedResource } from './resource-kinds.js';

const texts = z.array(z.string()).min(1);

const resourceRuleSchema = z.object({
  apiGroups: texts,
  apiVersions: texts,
  resources: texts,
  operations: z.array(z.enum([...OPERATIONS, '*'])).min(1),
  resourceNames: z.array(z.string()).default([]),
  scope: z.enum(['*', 'Cluster', 'Namespaced']).default('*'),
});

export const matchResourcesSchema = z.object({
  resourceRules: z.array(resourceRuleSchema).default([]),
  excludeResourceRules: z.array(resourceRuleSchema).default([]),
  namespaceSelector: selectorSchema.default({}),
  objectSelector: selectorSchema.default({}),
  matchPolicy: z.enum(['Exact', 'Equivalent']).default('Equivalent'),
});

export const matchConstraintsSchema = matchResourcesSchema.refine(
  ({ resourceRules }) => resourceRules.length > 0,
  {
    path: ['resourceRules'],
    error: 'at least one rule is needed',
  },
);

export type MatchResources = z.infer<typeof matchResourcesSchema>;
type ResourceRule = z.infer<typeof resourceRuleSchema>;

/** One sort of request. */
interface Target {
  readonly resource: NamedResource | '*';
  readonly subresource: string;
  readonly operation: Operation;
}

/** Logs are only read, so they never reach admission. */
const admitted = (subresources: readonly string[]): string[] =>
  [...new Set(subresources)].filter((one) => one !== 'log');
const CUSTOM_SUBRESOURCES = ['status', 'scale'];

const lists = (list: readonly string[], item: string): boolean => list.includes('*') || list.includes(item);
const isAmong = (text: string, list: readonly string[]): CelExpr =>
  list.includes('*') ? TRUE : binary(raw(text), 'in', literal(list));

/** The plurals that a rule names with this subresource. */
const pluralsWith = ({ resources }: ResourceRule, subresource: string): string[] =>
  resources.flatMap((entry) => {
    const [plural = '', wanted = ''] = entry.split('/');
    return wanted === '*' || wanted === subresource ? [plural] : [];
  });

class Targets {
  readonly notes = new Set<string>();

  constructor(private readonly catalog: KindCatalog) {}

  namedBy(rule: ResourceRule): Target[] {
    return rule.resources.flatMap((entry) => {
      const [plural = '', wanted = ''] = entry.split('/');
      return this.resources(rule, plural).flatMap((resource) => {
        const all =
          resource === '*'
            ? this.catalog.preferred.flatMap((one) => one.subresources)
            : resource.subresources;
        return (wanted === '*' ? admitted(['', ...(all ?? CUSTOM_SUBRESOURCES)]) : [wanted]).flatMap(
          (subresource) =>
            possibleOperations(subresource)
              .filter((operation) => lists(rule.operations, operation))
              .map((operation) => ({ resource, subresource, operation })),
        );
      });
    });
  }

  /** What is left to ask of a request of this sort. */
  fits(target: Target, { resourceRules, excludeResourceRules, matchPolicy }: MatchResources): CelExpr {
    const fitsOne = (rules: readonly ResourceRule[]): CelExpr =>
      or(...rules.map((rule) => this.fitsRule(target, rule, matchPolicy === 'Exact')));
    return and(resourceRules.length > 0 ? fitsOne(resourceRules) : TRUE, not(fitsOne(excludeResourceRules)));
  }

  private resources({ apiGroups }: ResourceRule, plural: string): Target['resource'][] {
    const known = this.catalog.preferred.filter(
      (one) =>
        lists(apiGroups, one.group) &&
        lists([plural], one.plural) &&
        one.verbs.some((verb) => verb !== 'get' && verb !== 'list'),
    );
    const isBuiltinGroup = (group: string): boolean =>
      builtinCatalog.preferred.some((one) => one.group === group);
    if (plural === '*') {
      if (apiGroups.every(isBuiltinGroup)) return known;
      if (!apiGroups.includes('*')) return ['*', ...known];
      this.notes.add(
        '"*" leaves out the kinds that a cluster needs in order to start, such as Node and Lease; name those that it should judge',
      );
      return ['*'];
    }
    if (apiGroups.includes('*')) {
      if (known.length === 0) return ['*'];
      this.notes.add(
        `${plural} of any group is taken as ${known.map(groupKind).join(' and ')}; add any other kind of that name`,
      );
      return known;
    }
    // A rule is the product of its groups and its resources, most of which don't exist.
    const groups = apiGroups.filter(
      (group) => known.length === 0 || !isBuiltinGroup(group) || known.some((one) => one.group === group),
    );
    const found = groups.flatMap((group) => resourceNamed(group, plural, this.catalog) ?? []);
    if (found.length === 0)
      this.notes.add(`Kubernetes has no resource ${plural} in the groups given for it, so that is left out`);
    return found;
  }

  private fitsRule(
    { resource, subresource, operation }: Target,
    rule: ResourceRule,
    isExact: boolean,
  ): CelExpr {
    const plurals = pluralsWith(rule, subresource);
    if (plurals.length === 0 || !lists(rule.operations, operation)) return FALSE;
    const isWhole = WHOLE_OBJECT_SUBRESOURCES.includes(subresource);
    const { apiGroups, apiVersions, resourceNames, scope } = rule;
    const served = resource === '*' ? [] : this.catalog.versionsOf(resource);
    const namespaced = resource === '*' ? undefined : resource.namespaced;
    const isNamespaced =
      namespaced === undefined
        ? raw("(namespace != null && object.?kind.orValue('') != 'Namespace')")
        : boolLiteral(namespaced);
    // Under Equivalent a request is converted to any version that is served. Manifests may have other ones.
    const isAnyVersion = isExact
      ? served.length > 0 && served.every((one) => lists(apiVersions, one))
      : served.length === 0 || served.some((one) => lists(apiVersions, one));
    const version = isAnyVersion
      ? TRUE
      : isAmong('request.?requestKind.orValue(request.kind).version', apiVersions);
    return and(
      resource === '*'
        ? isAmong('request.resource.group', apiGroups)
        : boolLiteral(lists(apiGroups, resource.group)),
      resource === '*'
        ? isAmong('request.resource.resource', plurals)
        : boolLiteral(lists(plurals, resource.plural)),
      version,
      scope === '*' ? TRUE : scope === 'Namespaced' ? isNamespaced : not(isNamespaced),
      resourceNames.length === 0
        ? TRUE
        : binary(
            raw(isWhole ? "object.metadata.?name.orValue('')" : 'request.name'),
            'in',
            literal(resourceNames),
          ),
    );
  }
}

const idOf = ({ resource, subresource, operation }: Target): string =>
  `${resource === '*' ? '*' : groupKind(resource)} ${subresource} ${operation}`;

/** Those of the targets that no other covers. */
function distinct(targets: readonly Target[]): Target[] {
  const byId = new Map(targets.map((target) => [idOf(target), target]));
  const isUnderWildcard = (target: Target): boolean =>
    target.resource !== '*' && isInWildcard(target.resource) && byId.has(idOf({ ...target, resource: '*' }));
  return [...byId.values()].filter((target) => !isUnderWildcard(target));
}

/** Tallygate also judges the subresources that make the same change, unless told not to. */
function withoutFollowing(
  resources: readonly Target['resource'][],
  operations: readonly Operation[],
): MatchSpec {
  const has = (subresource: string): boolean =>
    operations.includes('UPDATE') &&
    resources.some((one) => one === '*' || (one.subresources ?? CUSTOM_SUBRESOURCES).includes(subresource));
  const hasPods = resources.some((one) => one === '*' || sameKind(one, POD));
  return {
    ...(has('scale') && { followScale: false }),
    ...(has('status') && { followStatus: false }),
    ...(has('ephemeralcontainers') && { followPodEdits: false }),
    ...(hasPods && operations.includes('DELETE') && { followEviction: false }),
  };
}

export interface ResourceMatches {
  /** No request fits two. Each has its `kinds` and `operations`. */
  readonly matches: readonly MatchSpec[];
  readonly notes: readonly string[];
}

/** The requests that the resource rules of a policy, and of its binding, select. Their selectors are not in it. */
export function convertResourceRules(
  constraints: MatchResources,
  binding: MatchResources | undefined,
  input: readonly JsonObject[],
): ResourceMatches {
  const catalog = kindsInInput(input);
  const targets = new Targets(catalog);
  const isWildcard = ({ resource }: Target): boolean => resource === '*';
  let named = constraints.resourceRules.flatMap((rule) => targets.namedBy(rule));
  if (binding?.resourceRules.length && named.some(isWildcard)) {
    targets.notes.clear();
    named = [
      ...named.filter((one) => !isWildcard(one)),
      ...binding.resourceRules.flatMap((rule) => targets.namedBy(rule)),
    ];
  }
  const nameOf = ({ resource, subresource }: Target): string => {
    if (resource === '*') return '*';
    const naming = constraints.resourceRules.filter(
      (rule) =>
        lists(rule.apiGroups, resource.group) && lists(pluralsWith(rule, subresource), resource.plural),
    );
    return nameInPolicy(
      resource,
      naming.flatMap(({ apiVersions }) => apiVersions),
      catalog,
    );
  };
  const selected = distinct(named)
    .map((target) => {
      const rest = and(
        targets.fits(target, constraints),
        binding ? targets.fits(target, binding) : TRUE,
      ).text;
      return { ...target, kind: nameOf(target), rest };
    })
    .filter(({ rest }) => rest !== FALSE.text);

  // Kinds share a match if the same is asked of each, and it is all that their subresources and operations allow.
  const blocks = grouped(selected, ({ kind, rest }) => `${kind} ${rest}`).flatMap((ofKind) => {
    const operations = OPERATIONS.filter((one) => ofKind.some(({ operation }) => operation === one));
    const subresources = [...new Set(ofKind.map(({ subresource }) => subresource))];
    const allowed = subresources.flatMap(possibleOperations).filter((one) => operations.includes(one));
    return allowed.length === ofKind.length ? [ofKind] : grouped(ofKind, ({ subresource }) => subresource);
  });
  const shapeOf = (block: typeof selected): string =>
    JSON.stringify(
      block
        .map(({ kind, subresource, operation, rest }) => [kind === '*', subresource, operation, rest].join())
        .sort(),
    );
  const matches = grouped(blocks, shapeOf).map((alike): MatchSpec => {
    const all = alike.flat();
    const operations = OPERATIONS.filter((one) => all.some(({ operation }) => operation === one));
    const subresources = [...new Set(all.map(({ subresource }) => subresource))];
    const rest = all[0]?.rest ?? TRUE.text;
    return {
      kinds: [...new Set(all.map(({ kind }) => kind))],
      ...(subresources.some(Boolean) && { subresources }),
      operations,
      ...(rest !== TRUE.text && { where: [{ cel: rest }] }),
      ...(subresources.includes('') &&
        withoutFollowing(
          all.map(({ resource }) => resource),
          operations,
        )),
    };
  });
  for (const { resource, rest } of selected) {
    if (resource === '*' && rest.includes('request.resource'))
      targets.notes.add(
        'it is sent every kind, and picks its own by request.resource; name the kinds to spare the webhook the rest',
      );
    if (resource !== '*' && !isKindKnown(resource))
      targets.notes.add(
        `${groupKind(resource)} is named by its plural, since its CustomResourceDefinition is not among the input`,
      );
  }
  return { matches, notes: [...targets.notes] };
}

/** Those that select by something. */
export function convertSelectors({ namespaceSelector, objectSelector }: MatchResources): MatchSpec {
  return {
    ...(parseSelector(namespaceSelector).length > 0 && { namespaceSelector }),
    ...(parseSelector(objectSelector).length > 0 && { objectSelector }),
  };
}

export const judgesDeletes = (matches: readonly MatchSpec[]): boolean =>
  matches.some(({ operations }) => operations?.includes('DELETE'));

export const judgesNamespaces = (matches: readonly MatchSpec[]): boolean =>
  matches.some(({ kinds = [] }) => kinds.includes('Namespace') || kinds.includes('*'));
