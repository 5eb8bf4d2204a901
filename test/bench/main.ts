// npm run bench [-- SECTION...]: measures, prints, and rewrites those sections' part of docs/performance.md.
import { availableParallelism, loadavg } from 'node:os';
import { duration, timed } from './measure.js';
import { publish } from './page.js';
import { cluster } from './sections/cluster.js';
import { decisions } from './sections/decisions.js';
import { fairness } from './sections/fairness.js';
import { kyverno } from './sections/kyverno.js';
import { large } from './sections/large.js';
import { ledger } from './sections/ledger.js';
import { library } from './sections/library.js';
import { memory } from './sections/memory.js';
import { policies } from './sections/policies.js';
import { rego } from './sections/rego.js';
import { tenancy } from './sections/tenancy.js';
import { Workspace } from './workspace.js';

const SECTIONS = {
  decisions,
  tenancy,
  policies,
  library,
  rego,
  kyverno,
  large,
  memory,
  ledger,
  fairness,
  cluster,
};

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = names.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown) refuse(`There is no section "${unknown}". Choose from: ${Object.keys(SECTIONS).join(', ')}.`);
if (process.platform !== 'linux')
  refuse('The benchmark reads memory and CPU time from /proc, so it needs Linux.');
if (loadavg()[0] > availableParallelism() / 2) console.error('The machine is busy, so times will be noisy.');

for (const name of names) {
  console.log(`\n${name}`);
  const workspace = new Workspace();
  const ms = await timed(async () => {
    try {
      await workspace.issueCertificates();
      const findings = await SECTIONS[name](workspace);
      for (const { figure, measured, comparedWith } of findings.rows)
        console.log(`  ${figure}: ${measured}${comparedWith ? ` [${comparedWith}]` : ''}`);
      if (!findings.isCustom) await publish(name, findings);
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    } finally {
      await workspace.close();
    }
  });
  console.log(`  (${duration(ms)})`);
}
