// A policy on pods alone is also applied to the templates of their controllers.
import { parseSelector } from '../../../../k8s/selector.js';
import { WORKLOADS, type Workload } from '../../../../k8s/workloads.js';
import { deepEqual } from '../../../../util/json.js';
import { editCel } from '../../admission-policy/cel-tokens.js';
import type { MatchResources } from '../../admission-policy/match-resources.js';
import type { Translation } from '../../admission-policy/translation.js';

const CONTROLLERS = WORKLOADS.filter(({ kind }) => kind !== 'ReplicationController');
const pluralOf = ({ kind }: Workload): string => `${kind.toLowerCase()}s`;

/** `wanted` are plurals, and Kyverno passes over any other name. */
export function controllersFor(
  constraints: MatchResources,
  wanted: readonly string[] | undefined,
  notes: string[],
): Workload[] {
  const {
    resourceRules: [rule, other],
    excludeResourceRules,
    objectSelector,
  } = constraints;
  const isForPods =
    rule?.resourceNames.length === 0 &&
    deepEqual([rule.apiGroups, rule.apiVersions, rule.resources], [[''], ['v1'], ['pods']]);
  if (!isForPods || other || excludeResourceRules.length + parseSelector(objectSelector).length > 0)
    return [];
  const unknown = wanted?.filter((name) => !CONTROLLERS.map(pluralOf).includes(name)) ?? [];
  if (unknown.length > 0)
    notes.push(`Kyverno knows no pod controller named ${unknown.join(', ')}, so it is not applied to those`);
  return CONTROLLERS.filter((controller) => wanted?.includes(pluralOf(controller)) ?? true);
}

/** The rules for these controllers, with the operations of the one for pods. */
export const controllerRules = (
  { resourceRules }: MatchResources,
  controllers: readonly Workload[],
): MatchResources['resourceRules'] =>
  resourceRules.flatMap((rule) =>
    controllers.map((controller) => ({
      ...rule,
      apiGroups: [controller.group],
      resources: [pluralOf(controller)],
    })),
  );

function podIn(root: string, controllers: readonly Workload[]): string {
  const ofCronJob = controllers.some(({ kind }) => kind === 'CronJob')
    ? `${root}.kind == 'CronJob' ? ${root}.spec.jobTemplate.spec.template :\n`
    : '';
  return `${root}.kind == 'Pod' ? ${root} :\n${ofCronJob}${root}.spec.template`;
}

/**
 * Has an expression read the template where Kyverno's copy of it for a controller does. `moves` is asked about the
 * first two fields after `object`.
 */
export function readingTemplates(
  expression: string,
  controllers: readonly Workload[],
  moves: (field: string, inner: string) => boolean,
  translation: Translation,
): string {
  if (controllers.length === 0) return expression;
  return editCel(expression, (tokens, at) => {
    const root = tokens.at(at);
    const start = tokens.isRoot(at - 2, 'request') && tokens.at(at - 1) === '.' ? at - 2 : at;
    if (
      !['object', 'oldObject'].includes(root) ||
      !tokens.isRoot(start, tokens.at(start)) ||
      tokens.at(at + 1) !== '.'
    )
      return undefined;
    if (!moves(tokens.at(at + 2), tokens.at(at + 3) === '.' ? tokens.at(at + 4) : '')) return undefined;
    const cel = translation.redirected(podIn(tokens.text([start, at]), controllers));
    return { span: [start, at], text: translation.declare(root === 'object' ? 'pod' : 'oldPod', { cel }) };
  });
}
