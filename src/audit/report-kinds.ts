import type { ApiResource, KindCatalog } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { textAt } from '../util/json.js';

export const REPORT_NAME = 'tallygate';
export const OWNER_LABEL = 'app.kubernetes.io/managed-by';
export const OWNER = 'tallygate';

/** The two formats differ only in their names. */
const REPORT_KINDS = [
  { group: 'openreports.io', version: 'v1alpha1', kind: 'Report' },
  { group: 'openreports.io', version: 'v1alpha1', kind: 'ClusterReport' },
  { group: 'wgpolicyk8s.io', version: 'v1alpha2', kind: 'PolicyReport' },
  { group: 'wgpolicyk8s.io', version: 'v1alpha2', kind: 'ClusterPolicyReport' },
];

export const servedReportKinds = (catalog: KindCatalog): ApiResource[] =>
  REPORT_KINDS.flatMap((kind) => catalog.find(kind) ?? []);

/** Anyone can give a report this name and label, so they don't prove that Tallygate made it. `ReportSeal` does. */
export const isNamedAsOurs = (object: KubeObject): boolean =>
  textAt(object, 'metadata', 'name') === REPORT_NAME &&
  textAt(object, 'metadata', 'labels', OWNER_LABEL) === OWNER &&
  REPORT_KINDS.some(({ group }) => textAt(object, 'apiVersion')?.startsWith(`${group}/`));
