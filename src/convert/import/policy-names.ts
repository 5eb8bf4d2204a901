import { kindOf } from '../../k8s/kinds.js';
import { namespaceOf } from '../../k8s/kube-object.js';
import { fingerprint, textAt, type Value } from '../../util/json.js';

const MAX_NAME_LENGTH = 253;
/** Leaves room for a kind and a hash. */
const MAX_PREFIX_LENGTH = 190;

export const givenName = (object: Value): string => textAt(object, 'metadata', 'name') ?? '';

/** Tallygate's kinds have no namespace. */
const wantedName = (object: Value): string =>
  [kindOf(object).group.endsWith('kyverno.io') && namespaceOf(object), givenName(object)]
    .filter(Boolean)
    .join('.');

const validName = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^a-z\d.-]+/g, '-')
    .slice(0, MAX_NAME_LENGTH)
    .replace(/^[.-]+|[.-]+$/g, '');

/**
 * Objects of different kinds may share a name, and GatePolicies may not. Every object that shares its name gets its
 * kind added, not only the later ones, so the order of the input doesn't matter.
 */
export function policyNameFor(object: Value, all: readonly Value[]): string {
  const given = wantedName(object);
  const plain = validName(given);
  const others = all.filter((other) => other !== object).map((other) => validName(wantedName(other)));
  if (plain !== '' && !others.includes(plain)) return plain;
  const { group, kind } = kindOf(object);
  const qualified = validName(`${plain.slice(0, MAX_PREFIX_LENGTH)}-${kind}`);
  // Two of Kyverno's groups have a PolicyException.
  if (
    all.some(
      (other) => wantedName(other) === given && kindOf(other).kind === kind && kindOf(other).group !== group,
    )
  )
    return `${qualified}-${fingerprint([given, group], 6)}`;
  const isUnique = given === plain && plain.length <= MAX_PREFIX_LENGTH && !others.includes(qualified);
  return isUnique ? qualified : `${qualified}-${fingerprint(given, 6)}`;
}
