import { isCrd } from '../../../k8s/custom-kinds.js';
import { kindOf } from '../../../k8s/kinds.js';
import type { JsonObject } from '../../../util/json.js';
import { Unconvertible, type Importer } from '../conversion.js';
import { convertCelKind } from './cel-kinds/index.js';

function convert(object: JsonObject, input: readonly JsonObject[]): ReturnType<Importer['convert']> {
  const { group } = kindOf(object);
  if (group === 'policies.kyverno.io') return convertCelKind(object, input);
  throw new Unconvertible('Tallygate has nothing like it');
}

export const kyvernoImporter: Importer = {
  name: 'Kyverno',
  expects: 'Kyverno policy or exception',
  recognises: (object) => /(^|\.)kyverno\.io$/.test(kindOf(object).group),
  reads: isCrd,
  convert,
};
