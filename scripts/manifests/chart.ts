import { readdirSync, readFileSync } from 'node:fs';
import { NAMESPACE, projectPath, renderChartText } from '../../test/support/chart.js';

const HEADER = `# Written by "npm run generate" from manifests/chart, with its default values. Do not edit.
#
# To uninstall and keep your policies, leave the CRDs, which lack this label:
#   kubectl delete -f install.yaml -l app.kubernetes.io/name=tallygate
---
apiVersion: v1
kind: Namespace
metadata:
  name: ${NAMESPACE}
  labels:
    app.kubernetes.io/name: tallygate
    pod-security.kubernetes.io/enforce: restricted
`;

/** A chart can read only its own files, and npm packs no symbolic links. */
export const chartCrdFiles = () =>
  readdirSync(projectPath('manifests/crds')).map(
    (name) =>
      [
        `manifests/chart/definitions/${name}`,
        readFileSync(projectPath(`manifests/crds/${name}`), 'utf8'),
      ] as const,
  );

// kubectl deletes in the file's order, and a webhook that outlived its pods could refuse the rest.
const rank = (document: string) => (/^kind: \w+WebhookConfiguration$/m.test(document) ? 0 : 1);

export async function installFiles() {
  const documents = (await renderChartText())
    .split(/^---\n/m)
    .map((document) => document.replace(/^# Source: .*\n/gm, '').trim())
    .filter(Boolean)
    .sort((a, b) => rank(a) - rank(b));
  return [['manifests/install.yaml', HEADER + documents.map((text) => `---\n${text}\n`).join('')] as const];
}
