import { deepStrictEqual, ok } from 'node:assert';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { resolve } from 'node:path';
import { toYaml } from '../../../src/util/yaml-output.js';
import { projectPath } from '../../support/chart.js';
import { tool } from '../../support/plane/tools.js';
import { namespaceName, realisticPod } from '../fixtures.js';
import { compared, count, duration, median, type Findings } from '../measure.js';
import type { Workspace } from '../workspace.js';

const PODS = 10_000;
const MAIN = projectPath('dist/cli/main.js');
const TICK_MS = 10;

/** Each breaks one control or more. */
const FAULTS = [
  { spec: { hostNetwork: true } },
  { spec: { volumes: [{ name: 'logs', hostPath: { path: '/var/log' } }] } },
  { spec: { volumes: [{ name: 'share', nfs: { server: 'files', path: '/' } }] } },
  { pod: { sysctls: [{ name: 'kernel.msgmax', value: '65536' }] } },
  { pod: { runAsNonRoot: false } },
  { pod: { runAsUser: 0 } },
  { pod: { seccompProfile: { type: 'Unconfined' } } },
  { pod: { seLinuxOptions: { type: 'spc_t' } } },
  { container: { privileged: true, allowPrivilegeEscalation: true } },
  { container: { procMount: 'Unmasked' } },
  { container: { capabilities: { drop: ['ALL'], add: ['SYS_ADMIN'] } } },
  { container: { capabilities: { drop: ['NET_RAW'] } } },
];

function podAt(index: number) {
  const pod = realisticPod(namespaceName(index % 200), `app-${index % 500}`, index);
  const fault = index % 5 === 0 ? FAULTS[(index / 5) % FAULTS.length] : undefined;
  const securityContext = {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    ...fault?.container,
  };
  const spec = {
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      seccompProfile: { type: 'RuntimeDefault' },
      ...fault?.pod,
    },
    containers: pod.spec.containers.map((container) => ({ ...container, securityContext })),
    volumes: [{ name: 'scratch', emptyDir: {} }],
    ...fault?.spec,
  };
  return { ...pod, spec };
}

/** User and system time of the children that have ended. */
function childrenCpuMs() {
  const fields = readFileSync('/proc/self/stat', 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[13]) + Number(fields[14])) * TICK_MS;
}

/** `failing` captures the pod in each line of output that reports one. */
function run(workspace: Workspace, program: string, args: string[], failing: RegExp) {
  // Neither may find a cluster, or settings of the user's.
  const env = { HOME: workspace.directory, KUBECONFIG: workspace.file('no-kubeconfig') };
  const [cpuBefore, start] = [childrenCpuMs(), performance.now()];
  const { status, stdout, stderr } = spawnSync(program, args, { env, encoding: 'utf8', maxBuffer: 2 ** 28 });
  const [cpuMs, ms] = [childrenCpuMs() - cpuBefore, performance.now() - start];
  const pods = new Set(Array.from(stdout.matchAll(failing), ([, namespace, name]) => `${namespace}/${name}`));
  ok(
    (status === 0 || status === 1) && pods.size > 0,
    `${program} found no failing pod: ${stderr}${stdout.slice(-2000)}`,
  );
  return { ms, cpuMs, pods };
}

export async function kyverno(workspace: Workspace): Promise<Findings> {
  const given = process.env.KYVERNO_POLICIES;
  const source = given ? resolve(given) : projectPath('test/bench/kyverno-pod-security.yaml');
  const [policies, pods] = [workspace.file('policies.yaml'), workspace.file('pods.yaml')];
  const imported = execFileSync(process.execPath, [MAIN, 'import', 'kyverno', source], { encoding: 'utf8' });
  writeFileSync(policies, imported);
  const objects = Array.from({ length: PODS }, (_, index) => podAt(index));
  const lines = workspace.file('pods.jsonl');
  writeFileSync(pods, toYaml(objects));
  writeFileSync(lines, objects.map((object) => JSON.stringify(object)).join('\n'));

  const program = await tool('kyverno');
  const loads = [loadavg()[0]];
  const check = (...input: string[]) =>
    run(
      workspace,
      process.execPath,
      [MAIN, 'check', ...input, '--policies', policies],
      /: (?:Deny|Warn|Audit): Pod ([^/]+)\/([^:]+):/g,
    );
  const thrice = (...input: string[]) => [check(...input), check(...input), check(...input)];
  const [ours, bare] = [thrice(pods), thrice(lines, '--no-server-defaults')];
  const theirs = run(
    workspace,
    program,
    ['apply', source, '--resource', pods, '--remove-color'],
    /resource ([^/\s]+)\/Pod\/(\S+) failed/g,
  );
  loads.push(loadavg()[0]);
  for (const one of [...ours, ...bare]) deepStrictEqual(one.pods, theirs.pods);

  const [ms, cpuMs] = [median(ours.map((one) => one.ms)), median(ours.map((one) => one.cpuMs))];
  const policyCount = imported.match(/^kind: GatePolicy$/gm)?.length;
  const rows = [
    {
      figure: `\`tallygate check\`, ${policyCount} policies: elapsed; CPU`,
      measured: `${duration(ms)}; ${duration(cpuMs)}`,
    },
    compared('`kyverno apply`, elapsed', theirs.ms, 'Tallygate', ms),
    compared('`kyverno apply`, CPU', theirs.cpuMs, 'Tallygate', cpuMs),
    compared(
      '`kyverno apply`, elapsed, against JSON Lines with `--no-server-defaults`',
      theirs.ms,
      'Tallygate',
      median(bare.map((one) => one.ms)),
    ),
    { figure: 'Failing pods, the same for both', measured: `${count(theirs.pods.size)} of ${count(PODS)}` },
    {
      figure: "The machine's load average, before and after",
      measured: loads.map((load) => load.toFixed(1)).join('; '),
    },
  ];
  return { rows, isCustom: Boolean(given) };
}
