import { afterAll, beforeAll, describe } from '@jest/globals';
import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './control-plane.js';
import { hasControlPlaneTools } from './tools.js';

/** `describe`, skipped when the global setup could not get a control plane and has said so. */
export const describeCluster = hasControlPlaneTools() || process.env.CI === 'true' ? describe : describe.skip;

/** A control plane for the enclosing `describeCluster`. The result is usable from hooks and tests. */
export function useControlPlane(options?: ControlPlaneOptions): ControlPlane {
  let plane: ControlPlane | undefined;
  beforeAll(async () => {
    plane = await startControlPlane({ snapshot: process.env.TALLYGATE_TEST_SNAPSHOT, ...options });
  });
  afterAll(() => plane?.stop());
  return new Proxy({} as ControlPlane, {
    get(_, property) {
      if (!plane) throw new Error('The control plane is not running: use it inside a hook or a test.');
      const value = plane[property];
      return typeof value === 'function' ? value.bind(plane) : value;
    },
  });
}
