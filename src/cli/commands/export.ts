import type { Command } from 'commander';
import { DEFAULT_EXEMPT_NAMESPACES, DEFAULT_NAMESPACE } from '../../k8s/exempt-namespaces.js';
import { printable } from '../../util/text.js';
import { EXIT } from '../exit-status.js';
import { collectNames, EXEMPT_NAMESPACES_HELP } from '../options.js';

interface Flags {
  readonly exemptNamespaces?: readonly string[];
  readonly namespace: string;
  readonly strict?: boolean;
}

async function exportPolicies(paths: string[], flags: Flags): Promise<void> {
  const { readInput } = await import('../../convert/export/read-input.js');
  const { describeRemark, exportVap } = await import('../../convert/export/export-vap.js');
  const { describeProblem } = await import('../../files/policy-files.js');
  const { toYaml } = await import('../../util/yaml-output.js');

  const { set, problems, catalog } = await readInput(paths);
  const exemptNamespaces = [
    ...new Set([...(flags.exemptNamespaces ?? DEFAULT_EXEMPT_NAMESPACES), flags.namespace]),
  ].filter(Boolean);
  const { objects, remarks } = exportVap(set, { catalog, exemptNamespaces, now: Date.now() });
  process.stdout.write(toYaml(objects));
  for (const problem of problems) console.error(describeProblem(problem));
  for (const remark of remarks) console.error(printable(describeRemark(remark)));
  if (flags.strict && remarks.length > 0) process.exitCode = EXIT.denied;
}

export function addExportCommand(program: Command): void {
  program
    .command('export')
    .description('print policies in another form')
    .command('vap')
    .description('print ValidatingAdmissionPolicies and bindings for the rules that need no cluster state')
    .argument('<path...>', 'GatePolicies, GateExceptions and CRDs: files or directories; - is standard input')
    .option('--exempt-namespaces <names>', `never judged; ${EXEMPT_NAMESPACES_HELP}`, collectNames)
    .option('--namespace <name>', "Tallygate's own namespace, which is exempt too", DEFAULT_NAMESPACE)
    .option('--strict', 'fail unless every rule is exported whole, with no caveat')
    .action(exportPolicies);
}
