import { controllerUsers, NOT_THE_API_SERVER, USERNAME } from '../../k8s/cluster-start.js';
import { outsideExemptGlobs, type MatchCondition } from '../../k8s/exempt-namespaces.js';
import type { ApiResource } from '../../k8s/kinds.js';
import {
  GATE_EXCEPTIONS,
  GATE_LEDGERS,
  GATE_POLICIES,
  GATE_RECORDS,
  GATE_USAGES,
} from '../../kube/resources.js';
import { NAMES } from '../../replica/installation.js';
import { grouped } from '../../util/iterables.js';
import type { WebhookCall } from './webhook-calls.js';

// The API server evaluates these itself, so they hold while Tallygate is down. Each exemption rests on who is asking,
// since a name or a label is whatever a tenant writes.

const RBAC = 'rbac.authorization.k8s.io';
const FLOW_CONTROL = 'flowcontrol.apiserver.k8s.io';

/** The chart's cluster-scoped objects. Its others are in Tallygate's namespace, which is exempt. */
const CHART_OBJECTS: readonly (readonly [group: string, plural: string, names: readonly string[]])[] = [
  [RBAC, 'clusterroles', ['tallygate', NAMES.reader, `${NAMES.reader}-defaults`, 'tallygate-usage-viewer']],
  [RBAC, 'clusterrolebindings', ['tallygate', NAMES.reader]],
  [FLOW_CONTROL, 'flowschemas', ['tallygate']],
  [FLOW_CONTROL, 'prioritylevelconfigurations', ['tallygate']],
  [
    'apiextensions.k8s.io',
    'customresourcedefinitions',
    [GATE_EXCEPTIONS, GATE_LEDGERS, GATE_POLICIES, GATE_RECORDS, GATE_USAGES].map(
      ({ plural, group }) => `${plural}.${group}`,
    ),
  ],
];

const isObject = (group: string, plural: string, names: readonly string[]): string =>
  `request.resource.resource == '${plural}' && request.resource.group == '${group}' && ` +
  `request.?name.orValue('') in ${JSON.stringify(names)}`;

const isController = (account: string): string =>
  `${USERNAME} in ${JSON.stringify(controllerUsers(account))}`;

/** Whoever may edit the configuration can switch Tallygate off, and so gains nothing by this. */
function notAnUpgrade(configuration: ApiResource, isSent: (plural: string) => boolean): MatchCondition[] {
  const objects = CHART_OBJECTS.filter(([, plural]) => isSent(plural)).map((object) => isObject(...object));
  if (objects.length === 0) return [];
  const mayEdit =
    `authorizer.group('${configuration.group}').resource('${configuration.plural}')` +
    `.name('${NAMES.webhooks}').check('patch').allowed()`;
  return [{ name: 'not-an-upgrade-of-tallygate', expression: `!((${objects.join(' || ')}) && ${mayEdit})` }];
}

/** Without it, an upgrade can't give a replica the permission that it lacks. */
const NOT_THE_READER_ROLE: MatchCondition = {
  name: 'not-the-aggregation-of-its-role',
  expression: `!(${isObject(RBAC, 'clusterroles', [NAMES.reader])} && ${isController('clusterrole-aggregation-controller')})`,
};

/** A node joins with a bootstrap token only once this ConfigMap is signed for that token. */
const NOT_CLUSTER_INFO: MatchCondition = {
  name: 'not-the-signing-of-cluster-info',
  expression:
    `!(${isObject('', 'configmaps', ['cluster-info'])} && request.?namespace.orValue('') == 'kube-public' && ` +
    `${isController('bootstrap-signer')})`,
};

/** What an entry for these resources is never sent. Every request pays for a condition, so it gets only those it needs. */
export function conditionsFor(
  configuration: ApiResource,
  resources: readonly ApiResource[],
  exemptNamespaces: readonly string[],
): MatchCondition[] {
  const isSent = (plural: string): boolean => resources.some((resource) => resource.plural === plural);
  return [
    NOT_THE_API_SERVER,
    ...outsideExemptGlobs(exemptNamespaces),
    ...notAnUpgrade(configuration, isSent),
    ...(isSent('clusterroles') ? [NOT_THE_READER_ROLE] : []),
    ...(isSent('configmaps') ? [NOT_CLUSTER_INFO] : []),
  ];
}

const CALL =
  "request.operation + ' ' + request.resource.group + '/' + request.resource.resource + '/' + request.?subResource.orValue('')";
const nameOfCall = ({ operation, resource, subresource }: WebhookCall): string =>
  `${operation} ${resource.group}/${resource.plural}/${subresource}`;

/** For one entry. The API server compiles and runs all of it, and etcd limits the size of the configuration. */
const MOST = { conditions: 16, characters: 32_000 };

/** Leaves out what no rule can match. Calls that there is no room for are sent whole. */
export function wantedByRules(calls: readonly WebhookCall[]): MatchCondition[] {
  const testOf = ({ narrowing }: WebhookCall): string => [...(narrowing.anyOf ?? [])].sort().join(' ||\n');
  const expressions = grouped(calls, testOf)
    .filter(([{ narrowing }]) => narrowing.anyOf)
    .map((same) => {
      const isOther =
        same.length < calls.length ? `!(${CALL} in ${JSON.stringify(same.map(nameOfCall))}) ||\n` : '';
      return isOther + testOf(same[0]);
    });
  let characters = 0;
  return expressions
    .sort((left, right) => left.length - right.length)
    .filter(({ length }, index) => (characters += length) <= MOST.characters && index < MOST.conditions)
    .map((expression, index) => ({ name: `a-rule-may-match-${index + 1}`, expression }));
}
