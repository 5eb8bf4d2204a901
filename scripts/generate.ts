// Writes the files that are derived from the source. With --check, writes nothing and fails if one is stale.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { chartCrdFiles, installFiles } from './manifests/chart.js';
import { crdFiles } from './manifests/crds.js';
import { dashboardFiles } from './manifests/dashboard.js';
import { editorSchemaFiles } from './manifests/editor-schemas.js';

/** Each as a path from the project's root, and its content. */
type Files = readonly (readonly [path: string, content: string])[];

/** They run in order, so one can read what those before it wrote. */
const GENERATORS: readonly (() => Files | Promise<Files>)[] = [
  crdFiles,
  editorSchemaFiles,
  chartCrdFiles,
  dashboardFiles,
  installFiles,
];

const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;

for (const generate of GENERATORS) {
  for (const [path, content] of await generate()) {
    const url = new URL(`../${path}`, import.meta.url);
    if (existsSync(url) && readFileSync(url, 'utf8') === content) continue;
    if (check) {
      console.error(`${path} is stale; run "npm run generate"`);
      process.exitCode = 1;
    } else {
      mkdirSync(new URL('.', url), { recursive: true });
      writeFileSync(url, content);
      console.log(`wrote ${path}`);
    }
  }
}
