import { isGlobalDefault } from '../k8s/api-server/plugins/classes.js';
import { LIMIT_RANGER_ANNOTATION } from '../k8s/api-server/plugins/limit-ranger.js';
import {
  LIMIT_RANGE,
  PRIORITY_CLASS,
  RUNTIME_CLASS,
  SERVICE_ACCOUNT,
  type Listers,
} from '../k8s/api-server/plugins/plugin.js';
import { EACH, fieldsAt, reaches, unionOfAll, type FieldSet, type ReadStep } from '../k8s/field-set.js';
import type { KindRef } from '../k8s/kinds.js';
import { namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import { UnavailableError } from '../util/errors.js';
import { Buckets } from './indexes/buckets.js';
import type { ClusterView, IndexPlan, WatchRequirement } from './cluster-view.js';

type Steps = readonly ReadStep[];

/** What one of the API server's plugins reads of a kind, and where in a pod that shows. */
interface PluginInput {
  readonly plan: IndexPlan<Buckets>;
  readonly shownAt: readonly Steps[];
}

function inputOf(
  kind: KindRef,
  reads: readonly Steps[],
  shownAt: readonly Steps[],
  isListed: (object: KubeObject) => boolean = () => false,
): [KindRef, PluginInput] {
  const plan: IndexPlan<Buckets> = {
    id: 'for pod templates',
    source: { kind, namespace: '' },
    fields: unionOfAll(reads.map((steps) => fieldsAt(steps))),
    create: (meter) => new Buckets((object) => (isListed(object) ? [namespaceOf(object)] : []), meter),
  };
  return [kind, { plan, shownAt }];
}

const inSpec = (...fields: string[]): Steps[] => fields.map((field) => ['spec', field]);
const inContainers = (field: string): Steps[] =>
  ['containers', 'initContainers'].map((list) => ['spec', list, EACH, field]);

const INPUTS = new Map([
  inputOf(
    LIMIT_RANGE,
    ['type', 'default', 'defaultRequest'].map((field) => ['spec', 'limits', EACH, field]),
    [...inContainers('resources'), ['metadata', 'annotations', LIMIT_RANGER_ANNOTATION]],
    () => true,
  ),
  inputOf(
    SERVICE_ACCOUNT,
    [['automountServiceAccountToken'], ['imagePullSecrets']],
    [...inContainers('volumeMounts'), ...inSpec('volumes', 'imagePullSecrets')],
  ),
  inputOf(
    PRIORITY_CLASS,
    [['value'], ['globalDefault'], ['preemptionPolicy']],
    inSpec('priority', 'priorityClassName', 'preemptionPolicy'),
    isGlobalDefault,
  ),
  inputOf(RUNTIME_CLASS, [['overhead'], ['scheduling']], inSpec('overhead', 'nodeSelector', 'tolerations')),
]);

/** What must be watched to know these fields of the pod that a template will make. */
export const pluginRequirementsFor = (fields: FieldSet): WatchRequirement[] =>
  [...INPUTS.values()]
    .filter(({ shownAt }) => shownAt.some((steps) => reaches(fields, steps)))
    .map(({ plan }) => plan);

function orOutage<Result>(read: () => Result): Result | UnavailableError {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnavailableError) return error;
    throw error;
  }
}

/** Listers that may lack a kind. A template is completed once for all rules, and only some of them need each kind. */
export interface TemplateListers extends Listers {
  outageOf?(requirements: readonly WatchRequirement[]): UnavailableError | undefined;
}

/** A kind that is not watched, or whose watch is stale, has no objects here. */
export class WatchedListers implements TemplateListers {
  constructor(private readonly view: ClusterView) {}

  get(kind: KindRef, namespace: string, name: string): KubeObject | undefined {
    return this.read(kind, (plan) => this.view.find(plan, namespace, name));
  }

  list(kind: KindRef, namespace: string): readonly KubeObject[] {
    return this.read(kind, (plan) => this.view.index(plan, namespace).get(namespace)) ?? [];
  }

  outageOf(requirements: readonly WatchRequirement[]): UnavailableError | undefined {
    return requirements
      .map((requirement) => orOutage(() => this.view.stored(requirement, '', '')))
      .find((result) => result instanceof UnavailableError);
  }

  private read<Result>(kind: KindRef, read: (plan: IndexPlan<Buckets>) => Result): Result | undefined {
    const plan = INPUTS.get(kind)?.plan;
    const result = plan && orOutage(() => read(plan));
    return result instanceof UnavailableError ? undefined : result;
  }
}
