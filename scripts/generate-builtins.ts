// Rewrites the table of built-in kinds from a real API server: npx tsx scripts/generate-builtins.ts
import { writeFileSync } from 'node:fs';
import { startControlPlane } from '../test/support/plane/control-plane.js';
import { ok } from '../test/support/plane/raw-api.js';
import { renderBuiltins } from './builtins/table.js';

const plane = await startControlPlane();
try {
  const source = await renderBuiltins((path) => ok(plane.api.get(path)));
  writeFileSync(new URL('../src/k8s/builtins.generated.ts', import.meta.url), source);
} finally {
  await plane.stop();
}
