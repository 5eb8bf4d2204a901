// Rewrites the table of built-in kinds from a real API server: npx tsx scripts/generate-builtins.ts
import { writeFileSync } from 'node:fs';
import { startControlPlane } from '../test/support/control-plane.js';
import { ok } from '../test/support/raw-api.js';
import { renderBuiltins } from './builtins/table.js';

const plane = await startControlPlane();
try {
  const source = await renderBuiltins((path) => ok(plane.api.get(path)));
  writeFileSync(new URL('../src/model/builtins.generated.ts', import.meta.url), source);
} finally {
  await plane.stop();
}
