// Objects in the cluster, as expressions.
import { NAMESPACE, sameKind } from '../../../../k8s/kinds.js';
import { INVENTORY, node, partsOf, type Expr, type Source } from '../model/expr.js';
import { constantOf, EMPTY_LIST, NO_VALUE } from '../model/logic.js';
import { collectionType, T, typeOfStored, type ValueType } from '../model/types.js';
import { fieldUnder } from '../model/values.js';

export const NAMESPACES_SOURCE: Source = { kinds: [NAMESPACE], isNamespaced: false };
export const NO_NAMESPACE = constantOf(null);

export const typeInSource = ({ kinds, isNamespaced }: Source): ValueType => typeOfStored(kinds, isNamespaced);

export const allStored = (source: Source): Expr =>
  source.kinds.length === 0
    ? EMPTY_LIST
    : node({ op: 'stored', source }, [], collectionType(T.ARRAY, typeInSource(source)));

export const storedAt = (source: Source, namespace: Expr, name: Expr): Expr =>
  source.kinds.length === 0
    ? NO_VALUE
    : node(
        { op: 'storedAt', source },
        [source.isNamespaced ? namespace : NO_NAMESPACE, name],
        typeInSource(source),
      );

export const nameOfStored = (object: Expr): Expr => fieldUnder(object, 'metadata', 'name');
export const namespaceOfStored = (object: Expr): Expr => fieldUnder(object, 'metadata', 'namespace');

export const readsCluster = (expr: Expr): boolean => expr.free.has(INVENTORY);

/** Whether it goes through objects, and doesn't just read some by name. */
export const scansCluster = (expr: Expr): boolean =>
  readsCluster(expr) && [...partsOf(expr).values()].some(({ op }) => op === 'stored');

export const isOfKind = ({ kinds }: Source, kind: (typeof kinds)[number]): boolean =>
  kinds.every((one) => sameKind(one, kind));
