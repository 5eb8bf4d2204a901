import type { Command } from 'commander';

async function importFromGatekeeper(paths: string[]): Promise<void> {
  const [{ runImport }, { gatekeeperImporter }] = await Promise.all([
    import('../../convert/import/driver.js'),
    import('../../convert/import/gatekeeper/importer.js'),
  ]);
  process.exitCode = await runImport(gatekeeperImporter, paths);
}

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description("print GatePolicies for another engine's policies")
    .command('gatekeeper')
    .description('convert Constraints and mutators; exit with 1 if some are left unconverted')
    .argument('<file...>', 'files, directories, or - for standard input')
    .action(importFromGatekeeper);
}
