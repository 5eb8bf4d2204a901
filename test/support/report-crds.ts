import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { parseObjects, projectPath } from './chart.js';

/** A CRD that accepts anything. */
export const anyCrd = (group, version, kind, scope) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${kind.toLowerCase()}s.${group}` },
  spec: {
    group,
    scope,
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: version,
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

/** They have the names of the Open Reports kinds, and accept anything. */
export const minimalReportCrds = [
  anyCrd('openreports.io', 'v1alpha1', 'Report', 'Namespaced'),
  anyCrd('openreports.io', 'v1alpha1', 'ClusterReport', 'Cluster'),
];

const PUBLISHED = projectPath('../shared/report-crds');

/** The CRDs of both formats as their makers publish them; none unless a copy lies beside the checkout. */
export const publishedReportCrds = (existsSync(PUBLISHED) ? readdirSync(PUBLISHED) : [])
  .filter((name) => name.endsWith('.yaml'))
  .flatMap((name) => parseObjects(readFileSync(`${PUBLISHED}/${name}`, 'utf8')));
