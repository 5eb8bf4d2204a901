import type { Command } from 'commander';
import { InputError } from '../../util/errors.js';
import { printable } from '../../util/text.js';
import { EXIT } from '../exit-status.js';

async function importFromGatekeeper(paths: string[]): Promise<void> {
  const [{ importGatekeeper }, { readDocuments }, { toYaml }] = await Promise.all([
    import('../../convert/import/gatekeeper/import.js'),
    import('../../files/documents.js'),
    import('../../util/yaml-output.js'),
  ]);
  const documents = [];
  for await (const document of readDocuments(paths)) documents.push(document);
  const { policies, failures, notes, recognised } = importGatekeeper(documents);
  if (recognised === 0)
    throw new InputError(`found no Gatekeeper Constraint or mutator in ${printable(paths.join(', '))}`);

  process.stdout.write(toYaml(policies));
  for (const note of notes) console.error(`note: ${printable(note)}`);
  for (const failure of failures) console.error(`not converted: ${printable(failure)}`);
  if (failures.length > 0) process.exitCode = EXIT.denied;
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
