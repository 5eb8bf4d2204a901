import { EvaluationError } from '../../../util/errors.js';
import { listAt, objectAt, own, textAt, withValueAt, type JsonObject } from '../../../util/json.js';
import { namespaceOf, type KubeObject } from '../../kube-object.js';
import { editAt, fill, omitIfEmpty } from '../edit.js';
import { LIMIT_RANGE, type Plugin } from './plugin.js';

export const LIMIT_RANGER_ANNOTATION = 'kubernetes.io/limit-ranger';

/** Containers times defaults. A tenant chooses both, and each may be thousands. */
const MAX_WORK = 50_000;

const CONTAINER_LISTS = { containers: 'container', initContainers: 'init container' };

function defaultsOf(limitRange: KubeObject, field: string): JsonObject {
  const items = listAt(limitRange, 'spec', 'limits').filter((item) => own(item, 'type') === 'Container');
  return Object.fromEntries(items.flatMap((item) => Object.entries(objectAt(item, field))));
}

function withDefaultResources(pod: KubeObject, requests: JsonObject, limits: JsonObject): KubeObject {
  const notes: string[] = [];
  let spec = objectAt(pod, 'spec');
  for (const [list, noun] of Object.entries(CONTAINER_LISTS)) {
    spec = editAt(spec, list, (container) => {
      for (const [what, defaults] of Object.entries({ request: requests, limit: limits })) {
        const given = objectAt(container, 'resources', `${what}s`);
        const added = Object.keys(defaults).filter((name) => own(given, name) === undefined);
        if (added.length > 0)
          notes.push(`${added.sort().join(', ')} ${what} for ${noun} ${textAt(container, 'name') ?? ''}`);
      }
      return fill(container, {
        resources: fill({}, { requests: omitIfEmpty(requests), limits: omitIfEmpty(limits) }),
      });
    });
  }
  if (notes.length === 0) return pod;
  const note = `LimitRanger plugin set: ${notes.join('; ')}`;
  return withValueAt(
    { ...pod, spec },
    ['metadata', 'annotations', LIMIT_RANGER_ANNOTATION],
    note,
  ) as KubeObject;
}

/** Where two LimitRanges give one default, Kubernetes takes either; this takes the first by name. */
export const limitRanger: Plugin = (given, listers) => {
  const containers =
    listAt(given, 'spec', 'containers').length + listAt(given, 'spec', 'initContainers').length;
  let work = 0;
  return listers.list(LIMIT_RANGE, namespaceOf(given)).reduce((pod, limitRange) => {
    const [requests, limits] = [defaultsOf(limitRange, 'defaultRequest'), defaultsOf(limitRange, 'default')];
    work += containers * (1 + Object.keys(requests).length) + listAt(limitRange, 'spec', 'limits').length;
    if (work > MAX_WORK)
      throw new EvaluationError(
        "the namespace's LimitRanges have too many defaults for this many containers",
      );
    return withDefaultResources(pod, requests, limits);
  }, given);
};
