import { kindOf } from '../../../../k8s/kinds.js';
import { textAt, type JsonObject } from '../../../../util/json.js';
import { Unconvertible, type Importer } from '../../conversion.js';
import { convertCelException } from './exceptions.js';
import { convertGeneratingPolicy } from './generating.js';
import { convertMutatingPolicy } from './mutating.js';
import { convertValidatingPolicy } from './validating.js';

const CONVERTERS = new Map<string, Importer['convert']>([
  ['ValidatingPolicy', convertValidatingPolicy],
  ['MutatingPolicy', convertMutatingPolicy],
  ['GeneratingPolicy', convertGeneratingPolicy],
  ['PolicyException', convertCelException],
]);

const REFUSALS = new Map([
  ['DeletingPolicy', 'Tallygate deletes nothing on a schedule'],
  ['ImageValidatingPolicy', 'Tallygate verifies no image signatures or attestations'],
]);

/** Converts an object of the group `policies.kyverno.io`. */
export function convertCelKind(
  object: JsonObject,
  input: readonly JsonObject[],
): ReturnType<Importer['convert']> {
  const kind = kindOf(object).kind.replace(/^Namespaced/, '');
  const convert = CONVERTERS.get(kind);
  if (!convert) throw new Unconvertible(REFUSALS.get(kind) ?? 'Tallygate has nothing like it', ['kind']);
  const mode = textAt(object, 'spec', 'evaluation', 'mode') ?? 'Kubernetes';
  if (mode !== 'Kubernetes')
    throw new Unconvertible(`${mode} mode is not converted: Tallygate judges only Kubernetes objects`, [
      'spec',
      'evaluation',
      'mode',
    ]);
  return convert(object, input);
}
