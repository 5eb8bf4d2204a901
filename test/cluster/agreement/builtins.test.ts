import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { renderBuiltins } from '../../../scripts/builtins/table.js';
import { KUBERNETES_VERSION } from '../../../src/k8s/builtins.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';

describeCluster('the table of built-in kinds', () => {
  const plane = useControlPlane();

  test(`is what scripts/generate-builtins.ts writes for Kubernetes ${KUBERNETES_VERSION}`, async () => {
    const rendered = await renderBuiltins((path) => ok(plane.api.get(path)));
    if (rendered.includes(`KUBERNETES_VERSION: string = '${KUBERNETES_VERSION}'`)) {
      const file = new URL('../../../src/k8s/builtins.generated.ts', import.meta.url);
      expect(readFileSync(file, 'utf8').split('\n')).toEqual(rendered.split('\n'));
    } else {
      // Another release has other fields; the generator must still understand it.
      expect(rendered).toContain('ports:[containerPort,protocol=TCP]core.v1.ContainerPort');
    }
  });
});
