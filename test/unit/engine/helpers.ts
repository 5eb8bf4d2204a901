import { parseDocuments } from '../../../src/files/documents.js';
import { gatePolicy, requestFor, staticEngineOf } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';

export const yaml = (text) =>
  typeof text === 'string' ? parseDocuments(`v: ${text}`, 'inline.yaml')[0].value.v : text;

/** Policy `p` on pods, with the one rule `r`. */
export const policyOf = (rule, spec = {}, name = 'p') =>
  gatePolicy(name, { match: { kinds: ['Pod'] }, ...yaml(spec), rules: [{ name: 'r', ...yaml(rule) }] });

/** A rule that denies whatever reaches it. */
export const NEVER = { require: [{ cel: 'false' }], message: 'no' };

const API_VERSIONS = {
  Deployment: 'apps/v1',
  CronJob: 'batch/v1',
  Ingress: 'networking.k8s.io/v1',
  StorageClass: 'storage.k8s.io/v1',
  PodDisruptionBudget: 'policy/v1',
  Lease: 'coordination.k8s.io/v1',
  Scale: 'autoscaling/v1',
};

/** `key` is `namespace/name`, or a name alone. */
export function make(kind, key, body = {}) {
  const [name, namespace] = key.split('/').reverse();
  const { labels, annotations, metadata, ...rest } = yaml(body);
  const object = { apiVersion: API_VERSIONS[kind] ?? 'v1', kind, ...rest };
  return JSON.parse(
    JSON.stringify({ ...object, metadata: { name, namespace, labels, annotations, ...metadata } }),
  );
}

/** A verdict as lines. */
export const said = ({ violations, errors }) => [
  ...violations.map(({ message }) => message),
  ...errors.map(({ reason, message }) => `${reason}: ${message}`),
];

/** Its clock stands still, so that only the budget of steps can end an evaluation. */
export const engineOf = (documents, inventory = []) =>
  staticEngineOf([documents].flat(), inventory, new Timeline()).engine;

export const verdictOn = (documents, object, { inventory, ...more } = {}) =>
  engineOf(documents, inventory).validate(requestFor(object, more));

export const judge = async (...given) => said(await verdictOn(...given));

export const mutated = (documents, object, { inventory, ...more } = {}) =>
  engineOf(documents, inventory).mutate(requestFor(object, more));
