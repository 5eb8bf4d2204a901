import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { format, resolveConfig } from 'prettier';
import { projectPath } from '../support/chart.js';
import { controlPlaneTools, tool } from '../support/plane/tools.js';
import { chartOf } from './chart.js';
import type { Findings, Row } from './measure.js';

const PAGE = projectPath('docs/performance.md');

const versionOf = (program: string, argument: string) =>
  /\d+\.\d+\.\d+/.exec(execFileSync(program, [argument], { encoding: 'utf8' }))?.[0];

async function conditionsOf(section: string) {
  const versions = [`Node ${process.versions.node}`];
  if (section === 'decisions') versions.push(`OPA ${versionOf(await tool('opa'), 'version')}`);
  if (section === 'kyverno') versions.push(`Kyverno ${versionOf(await tool('kyverno'), 'version')}`);
  if (['tenancy', 'ledger', 'fairness', 'cluster', 'memory'].includes(section)) {
    const tools = await controlPlaneTools();
    versions.push(
      `Kubernetes ${versionOf(tools['kube-apiserver'], '--version')}`,
      `etcd ${versionOf(tools.etcd, '--version')}`,
    );
  }
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `\`npm run bench -- ${section}\`, ${new Date().toISOString().slice(0, 10)}. ${machine}; ${versions.join(', ')}.`;
}

/** The third column is left out if no row has a baseline. */
function tableOf(rows: Row[]) {
  const columns = rows.some(({ comparedWith }) => comparedWith) ? 3 : 2;
  return [
    ['Figure', 'Measured', 'Compared with'],
    ['---', '---', '---'],
    ...rows.map(({ figure, measured, comparedWith = '' }) => [figure, measured, comparedWith]),
  ]
    .map((cells) => `| ${cells.slice(0, columns).join(' | ')} |`)
    .join('\n');
}

/** Replaces what is between `<!-- bench SECTION -->` and `<!-- end -->`, and leaves the rest of the page alone. */
export async function publish(section: string, { rows, series }: Findings) {
  const conditions = await conditionsOf(section);
  const block = new RegExp(`(?<=<!-- bench ${section} -->)[^]*?(?=<!-- end -->)`);
  const page = readFileSync(PAGE, 'utf8');
  if (!block.test(page)) throw new Error(`${PAGE} has no <!-- bench ${section} --> … <!-- end -->.`);
  const updated = page.replace(block, () => `\n\n${tableOf(rows)}\n\n${conditions}\n\n`);
  writeFileSync(PAGE, await format(updated, { ...(await resolveConfig(PAGE)), filepath: PAGE }));
  if (series) writeFileSync(projectPath('docs/performance.svg'), chartOf(series));
}
