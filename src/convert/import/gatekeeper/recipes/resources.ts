import { z } from 'zod';
import type { PolicyDraft } from '../draft.js';
import { exempting, NO_UPDATE, noneByDefault, recipe } from './recipe.js';

const amount = z.union([z.string(), z.number()]).optional();
type Amount = z.infer<typeof amount>;

// Gatekeeper reads fewer forms than Kubernetes does, and takes any other ceiling as no ceiling.
const CORES = /^\d+(\.\d+)?$/;
const BYTES = /^\d+(\.\d+)?([mkMGTPE]|[KMGTPE]i)?$/;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$/;

function cores(given: Amount): Amount {
  if (typeof given !== 'string' || CORES.test(given) || /^\d+m$/.test(given)) return given;
  const millicores = given.slice(0, -1);
  return given.endsWith('m') && NUMBER.test(millicores) ? Number(millicores) / 1000 : undefined;
}

const bytes = (given: Amount): Amount => (typeof given !== 'string' || BYTES.test(given) ? given : undefined);

const ratioOf = (given: Amount): number | undefined =>
  typeof given !== 'string' ? given : NUMBER.test(given) ? Number(given) : undefined;

/** With no ceiling, the value must still be there, and be a quantity. */
function setCeiling(draft: PolicyDraft, name: string, ceiling: Amount): void {
  const given = draft.params[name];
  draft.params[name] = ceiling;
  if (ceiling !== undefined) return;
  if (given !== undefined)
    draft.notes.push(`Gatekeeper can't read the ceiling ${name}: ${JSON.stringify(given)}, so there is none`);
  const rule = draft.rule(name);
  rule.require = rule.require?.map(({ path }) => ({ path, atLeast: 0 }));
  rule.message = '{{ field }} must be set to a quantity';
}

export const RESOURCE_RECIPES = {
  K8sContainerLimits: recipe({ cpu: amount, memory: amount, ...exempting }, {}, (draft, { cpu, memory }) => {
    setCeiling(draft, 'memory', bytes(memory));
    if (cpu === undefined || cpu === '-1') {
      draft.params.cpu = undefined;
      draft.drop('cpu');
    } else {
      setCeiling(draft, 'cpu', cores(cpu));
    }
  }),

  K8sContainerRequests: recipe(
    { cpu: amount, memory: amount, ...exempting },
    {},
    (draft, { cpu, memory }) => {
      setCeiling(draft, 'cpu', cores(cpu));
      setCeiling(draft, 'memory', bytes(memory));
    },
  ),

  K8sContainerEphemeralStorageLimit: recipe(
    { 'ephemeral-storage': amount, ...exempting },
    NO_UPDATE,
    (draft, params) => setCeiling(draft, 'ephemeral-storage', bytes(params['ephemeral-storage'])),
  ),

  K8sContainerRatios: recipe(
    { ratio: amount, cpuRatio: amount, ...exempting },
    {},
    (draft, { ratio, cpuRatio }) => {
      draft.params.ratio = ratioOf(ratio);
      draft.params.cpuRatio = ratio === undefined ? undefined : ratioOf(cpuRatio ?? ratio);
      draft.skipWithout('cpuRatio', 'cpu');
      draft.skipWithout('ratio', 'memory');
    },
  ),

  K8sRequiredResources: recipe({ limits: noneByDefault, requests: noneByDefault, ...exempting }),
};
