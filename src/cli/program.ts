import { Command } from 'commander';
import { TALLYGATE_VERSION } from '../report/version.js';
import { addAuditCommand } from './commands/audit.js';
import { addCheckCommand } from './commands/check.js';
import { addExportCommand } from './commands/export.js';
import { addImportCommand } from './commands/import.js';
import { addLintCommand } from './commands/lint.js';
import { addServeCommand } from './commands/serve.js';
import { addTestCommand } from './commands/test.js';
import { addUsageCommand } from './commands/usage.js';

/** Each command declares its flags here, and imports its work only when it is run. */
export function buildProgram(): Command {
  const program = new Command('tallygate')
    .description('Admission rules about the state of a Kubernetes cluster')
    .version(TALLYGATE_VERSION)
    .showHelpAfterError('(add --help for the flags)')
    .exitOverride();

  addServeCommand(program);
  addAuditCommand(program);
  addUsageCommand(program);
  addCheckCommand(program);
  addLintCommand(program);
  addTestCommand(program);
  addImportCommand(program);
  addExportCommand(program);
  return program;
}
