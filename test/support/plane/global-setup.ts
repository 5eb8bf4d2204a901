import { controlPlaneTools, MissingToolError } from './tools.ts';

/** Gets the control plane once, before any cluster test. Without it they are skipped, which CI must never do. */
export default async function globalSetup() {
  try {
    await controlPlaneTools();
  } catch (error) {
    if (!(error instanceof MissingToolError) || process.env.CI === 'true') throw error;
    const rule = '!'.repeat(100);
    const warn = () =>
      process.stderr.write(`\n${rule}\nTHE CLUSTER TESTS ARE SKIPPED.\n${error.message}\n${rule}\n\n`);
    warn();
    process.once('exit', warn);
  }
}
