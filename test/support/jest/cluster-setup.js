import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { register } from 'tsx/esm/api';
import { bundleCommand } from './bundle.js';

function warnOfSkipping(reason) {
  const rule = '!'.repeat(100);
  const warn = () =>
    process.stderr.write(`\n${rule}\nTHE CLUSTER TESTS ARE SKIPPED.\n${reason}\n${rule}\n\n`);
  warn();
  process.once('exit', warn);
}

/**
 * Runs once, before any cluster test: gets the control plane's programs, and makes what every file's control plane
 * and replicas start from. Without the programs those tests are skipped, which CI must never do.
 */
export default async function clusterSetup({ rootDir }) {
  // Jest loads this file itself, and without its mapping of `.js` imports to `.ts` files.
  const typescript = register({ namespace: 'cluster-setup' });
  const { installTestTools, MissingToolError } = await typescript.import(
    '../plane/tools.ts',
    import.meta.url,
  );
  const { writeSnapshot } = await typescript.import('../plane/control-plane.ts', import.meta.url);

  // Kubernetes' programs and Helm inherit this, and trade memory for the CPU that their collector would take.
  process.env.GOGC ??= '400';
  const scratch = mkdtempSync(join(tmpdir(), 'tallygate-tests-'));
  process.once('exit', () => rmSync(scratch, { recursive: true, force: true }));
  process.env.TALLYGATE_TEST_REPLICA = await bundleCommand(rootDir, join(scratch, 'command'));
  process.env.TALLYGATE_TEST_SNAPSHOT = join(scratch, 'snapshot');
  try {
    await writeSnapshot(process.env.TALLYGATE_TEST_SNAPSHOT);
    await installTestTools();
  } catch (error) {
    if (!(error instanceof MissingToolError) || process.env.CI === 'true') throw error;
    warnOfSkipping(error.message);
  }
}
