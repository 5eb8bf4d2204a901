import { execFile } from 'node:child_process';
import { accessSync, constants, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

/** Programs that are installed together, in `<cache>/<name>-<version>/bin`. */
interface Bundle {
  name: string;
  version: string;
  packages: string[];
  programs: string[];
  /** The version matters, so a copy of unknown version on PATH won't do. */
  pinned?: boolean;
}

const DEFAULT_KUBERNETES = '1.34.3';
export const kubernetesVersion = () => process.env.TALLYGATE_TEST_KUBERNETES || DEFAULT_KUBERNETES;

const kubernetes = (): Bundle => ({
  name: 'kubernetes',
  version: kubernetesVersion(),
  packages: [`kubernetes-server=${kubernetesVersion()}`, `kubernetes-client=${kubernetesVersion()}`, 'etcd'],
  programs: ['etcd', 'kube-apiserver', 'kube-scheduler', 'kube-controller-manager', 'kubectl'],
  pinned: Boolean(process.env.TALLYGATE_TEST_KUBERNETES),
});

const OTHERS = {
  helm: { name: 'helm', version: '4', packages: ['kubernetes-helm=4'], programs: ['helm'] },
  helm3: { name: 'helm', version: '3', packages: ['kubernetes-helm=3'], programs: ['helm'], pinned: true },
  kyverno: {
    name: 'kyverno',
    version: '1.17',
    packages: ['kyverno-cli=1.17'],
    programs: ['kyverno'],
    pinned: true,
  },
  opa: { name: 'opa', version: '1', packages: ['opa=1'], programs: ['opa'] },
  prometheus: { name: 'prometheus', version: '2', packages: ['prometheus=2'], programs: ['prometheus'] },
  node24: { name: 'nodejs', version: '24', packages: ['nodejs=24'], programs: ['node'], pinned: true },
} satisfies Record<string, Bundle>;

export type ToolName = keyof typeof OTHERS;

/** The programs are not on this machine, and nothing here can install them. */
export class MissingToolError extends Error {}

function findIn(directories: string[], program: string) {
  return directories
    .map((directory) => join(directory, program))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

const searchPath = () =>
  [process.env.KUBEBUILDER_ASSETS ?? '', ...(process.env.PATH ?? '').split(delimiter)].filter(Boolean);
const cacheRoot = () => join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tallygate');
const prefixOf = ({ name, version }: Bundle) => join(cacheRoot(), `${name}-${version}`);
const findInstaller = () =>
  ['micromamba', 'mamba', 'conda'].map((program) => findIn(searchPath(), program)).find(Boolean);

function locate(bundle: Bundle): Record<string, string> | undefined {
  const cached = [join(prefixOf(bundle), 'bin')];
  // All from one source: a stray kubectl on PATH may be far from the cached server's version.
  for (const directories of bundle.pinned ? [cached] : [searchPath(), cached]) {
    const found = bundle.programs.map((program) => [program, findIn(directories, program)]);
    if (found.every(([, path]) => path)) return Object.fromEntries(found);
  }
  return undefined;
}

/** Installs beside the final place and renames, so a rival or interrupted install is never seen half done. */
async function install(bundle: Bundle) {
  const installer = findInstaller();
  if (!installer) {
    throw new MissingToolError(
      `${bundle.programs.join(', ')} (${bundle.version}) not found. Put them in KUBEBUILDER_ASSETS or on PATH, ` +
        'or install micromamba, mamba or conda to have them fetched from conda-forge.',
    );
  }
  process.stderr.write(`Installing ${bundle.packages.join(' ')} into ${prefixOf(bundle)}\n`);
  mkdirSync(cacheRoot(), { recursive: true });
  const staging = mkdtempSync(join(cacheRoot(), '.installing-'));
  try {
    const prefix = join(staging, 'prefix');
    const options = ['--yes', '--quiet', '--prefix', prefix, '-c', 'conda-forge', '--override-channels'];
    await promisify(execFile)(installer, ['create', ...options, ...bundle.packages], { maxBuffer: 2 ** 26 });
    renameSync(prefix, prefixOf(bundle));
  } catch (error) {
    if (!locate(bundle)) {
      throw new MissingToolError(`Could not install into ${prefixOf(bundle)}: ${error.message}`);
    }
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

async function ensure(bundle: Bundle) {
  if (!locate(bundle)) await install(bundle);
  const programs = locate(bundle);
  if (!programs) throw new Error(`${prefixOf(bundle)} lacks one of ${bundle.programs.join(', ')}.`);
  return programs;
}

/** Paths of etcd, kube-apiserver, kube-scheduler, kube-controller-manager and kubectl, installed if need be. */
export const controlPlaneTools = () => ensure(kubernetes());

export const hasControlPlaneTools = () => locate(kubernetes()) !== undefined;

/** The path of a program, installed if need be. */
export async function tool(name: ToolName): Promise<string> {
  const bundle = OTHERS[name];
  return (await ensure(bundle))[bundle.programs[0]];
}

/** One after another, and before any test starts: installers that run at once corrupt their shared package cache. */
export async function installTestTools() {
  for (const name of ['helm', 'helm3', 'kyverno', 'opa', 'prometheus', 'node24'] as const)
    if (canGetTool(name)) await tool(name);
}

/** Whether `tool(name)` has a chance, for deciding to skip before anything asynchronous can run. */
export const canGetTool = (name: ToolName) => Boolean(locate(OTHERS[name]) ?? findInstaller());
