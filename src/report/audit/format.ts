import type { Coverage, Result } from '../../audit/results.js';
import type { Summary } from '../../audit/summary.js';
import { objectKey } from '../../k8s/kube-object.js';

/** An audit in progress. `summary` and `coverage` are whole once `batches` has ended. */
export interface Run {
  readonly batches: AsyncIterable<readonly Result[]>;
  readonly summary: Summary;
  readonly coverage: Coverage;
}

/** Turns a run into text as it goes, so that no format holds the results. */
export type Format = (run: Run) => AsyncIterable<string>;

export const CLUSTER_SCOPE = '(cluster)';

export const subjectOf = ({ resource: { kind, namespace = '', name } }: Result): string =>
  `${kind} ${objectKey(namespace, name)}`;
