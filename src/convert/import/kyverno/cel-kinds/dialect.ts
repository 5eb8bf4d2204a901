// From the CEL of Kyverno's own kinds to Tallygate's.
import { namespaceOf } from '../../../../k8s/kube-object.js';
import type { FieldPath } from '../../../../util/errors.js';
import type { JsonObject } from '../../../../util/json.js';
import { CelTokens } from '../../admission-policy/cel-tokens.js';
import type { Dialect } from '../../admission-policy/translation.js';
import { Unconvertible } from '../../conversion.js';
import { withLookups } from './cluster-calls.js';
import { withOwnFunctions } from './functions.js';
import { optionalsDialect } from './optionals.js';
import { structsAsMaps } from './struct-literals.js';

const REFUSED_CALLS: readonly (readonly [call: RegExp, why: string])[] = [
  [/^http\./, 'Tallygate calls no other service'],
  [/^image\.[Gg]etMetadata$/, 'Tallygate reads nothing from a registry'],
  [/^resource\.[Pp]ost$/, 'Tallygate only reads from the API server; for an access review, use authorizer'],
  [/^(x509|gzip|time)\./, "Tallygate's CEL has no such function"],
];

function refuseCalls(source: string, path: FieldPath): void {
  const tokens = new CelTokens(source);
  for (const at of tokens.positions) {
    if (tokens.at(at + 1) !== '.' || tokens.at(at + 3) !== '(' || !tokens.isRoot(at, tokens.at(at))) continue;
    const call = `${tokens.at(at)}.${tokens.at(at + 2)}`;
    const why = REFUSED_CALLS.find(([pattern]) => pattern.test(call))?.[1];
    if (why) throw new Unconvertible(`${call} is not converted: ${why}`, path);
  }
}

/** The one namespace that a `Namespaced…` policy is for. A manifest may leave it to be filled in. */
export const confinementOf = (policy: JsonObject): string =>
  typeof policy.kind === 'string' && policy.kind.startsWith('Namespaced')
    ? namespaceOf(policy) || 'default'
    : '';

export const kyvernoDialect =
  (namespace: string, input: readonly JsonObject[]): Dialect =>
  (expression, path, translation) => {
    const text = withOwnFunctions(optionalsDialect(structsAsMaps(expression), path, translation));
    refuseCalls(text, path);
    return withLookups(text, { translation, path, input, namespace });
  };
