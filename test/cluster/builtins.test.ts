import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { renderBuiltins } from '../../scripts/builtins/table.js';
import { KUBERNETES_VERSION } from '../../src/model/builtins.js';
import { describeCluster, useControlPlane } from '../support/cluster.js';
import { ok } from '../support/raw-api.js';

describeCluster('the table of built-in kinds', () => {
  const plane = useControlPlane();

  test(`is what scripts/generate-builtins.ts writes for Kubernetes ${KUBERNETES_VERSION}`, async () => {
    const rendered = await renderBuiltins((path) => ok(plane.api.get(path)));
    if (rendered.includes(`KUBERNETES_VERSION: string = '${KUBERNETES_VERSION}'`)) {
      const file = new URL('../../src/model/builtins.generated.ts', import.meta.url);
      expect(readFileSync(file, 'utf8').split('\n')).toEqual(rendered.split('\n'));
    } else {
      // Another release has other fields; the generator must still understand it.
      expect(rendered).toContain('ports:[containerPort,protocol=TCP]core.v1.ContainerPort');
    }
  });
});
