import { z } from 'zod';
import type { Scope } from '../../expression/scope.js';
import { groupKind, NAMESPACE } from '../../k8s/kinds.js';
import type { KeyHolder } from '../../ledger/checks.js';

export const showHolderSchema = z
  .boolean()
  .optional()
  .describe(
    'Whether an admission response names the object in the way to other namespaces too. Default: false.',
  );

/** The object that is in the way of a request, for a message. */
export interface HolderName {
  /** For `{{ holder }}`, which authors write after a kind: `shop/web`, or `in another namespace`. */
  readonly key: string;
  /** `Ingress shop/web`, or `an Ingress in another namespace`. */
  readonly withKind: string;
  readonly name: string;
  readonly namespace?: string;
}

const WITHHELD = '(name withheld)';

const bareKind = ({ kind }: KeyHolder): string => kind.split('.')[0] ?? '';

export const holderName = (holder: KeyHolder): HolderName => ({
  key: holder.key,
  withKind: `${bareKind(holder)} ${holder.key}`,
  name: holder.key.slice(holder.key.indexOf('/') + 1),
  namespace: holder.key.split('/').at(-2),
});

/**
 * What the requester is told in place of the name, unless the holder is in the request's own namespace. A dry run costs
 * nothing, so a name in a denial would let any tenant list the others' objects.
 */
export function withheldName(holder: KeyHolder, { subject }: Scope): HolderName | undefined {
  const isNamespaced = holder.key.includes('/');
  const isOwn = isNamespaced
    ? holder.key.startsWith(`${subject.namespace}/`)
    : subject.namespace === '' && holder.kind !== groupKind(NAMESPACE);
  if (isOwn) return undefined;
  const kind = bareKind(holder);
  if (!isNamespaced) return { key: WITHHELD, withKind: `another ${kind}`, name: WITHHELD };
  const key = subject.namespace ? 'in another namespace' : 'in some namespace';
  const withKind = `${/^([AEIO]|[HLMNRS][A-Z])/.test(kind) ? 'an' : 'a'} ${kind} ${key}`;
  return { key, withKind, name: WITHHELD, namespace: WITHHELD };
}
