import { readFileSync } from 'node:fs';
import { projectPath } from './chart.js';

/** The YAML of policies in `policies/`, for `applyPolicy`. */
export const bundled = (...names: string[]) =>
  names.map((name) => readFileSync(projectPath(`policies/${name}.yaml`), 'utf8')).join('\n---\n');

export const PROJECT_LABEL = 'field.cattle.io/projectId';

export const disruptionBudget = (namespace: string, name: string, app: string, terms: object) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { namespace, name },
  spec: { selector: { matchLabels: { app } }, ...terms },
});
