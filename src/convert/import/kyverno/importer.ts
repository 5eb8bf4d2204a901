import { isCrd } from '../../../k8s/custom-kinds.js';
import { kindOf } from '../../../k8s/kinds.js';
import type { JsonObject } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';
import { Unconvertible, type Importer } from '../conversion.js';
import { convertCelKind } from './cel-kinds/index.js';
import { convertException } from './exception.js';
import { convertPolicy, withoutFollowing } from './policy.js';

function convert(object: JsonObject, input: readonly JsonObject[]): ReturnType<Importer['convert']> {
  const { group, kind } = kindOf(object);
  if (group === 'policies.kyverno.io') return convertCelKind(object, input);
  if (group === 'cli.kyverno.io') return { skippedBecause: 'it is for the CLI; convert suites with --tests' };
  if (kind === 'ClusterPolicy' || kind === 'Policy') return convertPolicy(object, input);
  if (kind === 'PolicyException') return convertException(object, input);
  if (kind === 'GlobalContextEntry')
    return { skippedBecause: 'the rules that use it have lookups of their own' };
  if (kind.endsWith('CleanupPolicy')) throw new Unconvertible('Tallygate deletes only what it has generated');
  if (/Report$|^UpdateRequest$/.test(kind)) return { skippedBecause: "it is only Kyverno's own state" };
  throw new Unconvertible(
    `Tallygate has nothing like it${suggestion(kind, ['ClusterPolicy', 'Policy', 'PolicyException'])}`,
  );
}

export const kyvernoImporter: Importer = {
  name: 'Kyverno',
  expects: 'Kyverno policy or exception',
  recognises: (object) => /(^|\.)kyverno\.io$/.test(kindOf(object).group),
  reads: isCrd,
  convert,
  revise: withoutFollowing,
};
