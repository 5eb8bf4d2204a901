import type { Command } from 'commander';
import type { Importer } from '../../convert/import/conversion.js';

type Flags = Partial<Record<'tests' | 'recipes', boolean>>;

/** Each is loaded only by its own command. */
const SOURCES: Record<string, [what: string, load: (flags: Flags) => Promise<Importer>]> = {
  gatekeeper: [
    'Constraints with their templates, and mutators',
    async ({ recipes }) =>
      (await import('../../convert/import/gatekeeper/importer.js'))[
        recipes ? 'gatekeeperImporter' : 'compilingImporter'
      ],
  ],
  kyverno: [
    'policies and exceptions',
    async () => (await import('../../convert/import/kyverno/importer.js')).kyvernoImporter,
  ],
  vap: [
    'ValidatingAdmissionPolicies with their bindings',
    async () => (await import('../../convert/import/vap/importer.js')).vapImporter,
  ],
};

export function addImportCommand(program: Command): void {
  const parent = program.command('import').description("print GatePolicies for another engine's policies");
  for (const [name, [what, load]] of Object.entries(SOURCES)) {
    const command = parent
      .command(name)
      .description(`convert ${what}; exit with 1 if some are left unconverted`)
      .argument('<file...>', 'files, directories, or - for standard input')
      .action(async (paths: string[], flags: Flags) => {
        if (flags.tests) {
          const { runSuiteImport } = await import('../../convert/import/kyverno/suites/import-suites.js');
          process.exitCode = await runSuiteImport(paths);
        } else {
          const { runImport } = await import('../../convert/import/driver.js');
          process.exitCode = await runImport(await load(flags), paths);
        }
      });
    if (name === 'gatekeeper')
      command.option('--no-recipes', "translate the library's templates too, which keeps their messages");
    if (name === 'kyverno')
      command.option('--tests', 'convert kyverno-test.yaml suites, with their policies, to GateTests');
  }
}
