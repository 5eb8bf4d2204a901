import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { findObject, projectPath } from '../../support/chart.js';
import { replayDockerfile } from '../../support/dockerfile.js';
import { ingress } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { tool } from '../../support/plane/tools.js';
import { startTallygate } from '../../support/tallygate.js';

const BUILD_TIMEOUT_MS = 1_200_000;
const HOST_POLICY = 'policies/unique-ingress-hosts.yaml';
const manifest = JSON.parse(readFileSync(projectPath('package.json'), 'utf8'));

// Every package comes from the cache that installing this checkout filled. What `npm test` says about its own
// project must not reach the others.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([key]) => !/^(npm_(package|config_local)|NODE_ENV)/.test(key)),
  ),
  npm_config_offline: 'true',
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
  // npm and tsc make much short-lived garbage, and spend less time on it with a larger young generation.
  NODE_OPTIONS: '--max-semi-space-size=64',
};
const run = (cwd: string, program: string, ...args: string[]) =>
  promisify(execFile)(program, args, { cwd, env }).catch(explain);

function explain(error): never {
  error.message += error.stdout ?? '';
  if (error.message.includes('ENOTCACHED')) error.message += '\nRun "npm ci" to fill the cache again.';
  throw error;
}

let scratch: string;
beforeAll(() => {
  scratch = mkdtempSync(join(tmpdir(), 'tallygate-distribution-'));
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

describeCluster("the Dockerfile's result", () => {
  const plane = useControlPlane();
  let node: string;
  let image: Awaited<ReturnType<typeof replayDockerfile>>;

  beforeAll(async () => {
    node = await tool('node24');
    image = await replayDockerfile(join(scratch, 'docker'), {
      ...env,
      PATH: dirname(node) + delimiter + process.env.PATH,
    }).catch(explain);
  }, BUILD_TIMEOUT_MS);

  test('has the build, the policies and production dependencies only', () => {
    expect(image.base).toMatch(/^node:24\b/);
    expect(readdirSync(image.workdir).sort()).toEqual(['dist', 'node_modules', 'package.json', 'policies']);
    const installed = (name: string) => existsSync(join(image.workdir, 'node_modules', name));
    expect(Object.keys(manifest.dependencies).filter((name) => !installed(name))).toEqual([]);
    expect(['typescript', 'jest', 'eslint', 'tsx'].filter(installed)).toEqual([]);
  });

  test("serves on Node 24 with the chart's arguments, writes no file, and stops on SIGTERM", async () => {
    const tallygate = await startTallygate(plane, { replicas: 0 });
    try {
      const { runAsUser, runAsGroup } = findObject(tallygate.objects, 'Deployment').spec.template.spec
        .securityContext;
      expect(image.user).toBe(`${runAsUser}:${runAsGroup}`);
      const [program, script] = image.entrypoint;
      expect(program).toBe('node');
      // Node's permission model stands in for the read-only root file system.
      const command = [node, '--permission', '--allow-fs-read=*', join(image.root, script)];
      const replica = await tallygate.startReplica({ command, env: image.env });

      await tallygate.applyPolicy(readFileSync(join(image.workdir, HOST_POLICY), 'utf8'));
      await ok(plane.api.create(ingress('default', 'first', ['shop.example.com'])));
      expect((await plane.api.create(ingress('kube-public', 'second', ['shop.example.com']))).status).toBe(
        403,
      );
      expect(await replica.stop()).toEqual({ code: 0, signal: null });
    } finally {
      await tallygate.stop();
    }
  });
});

/** A repository of the working tree's sources: no build, no dependencies. */
async function gitUrl() {
  const repository = join(scratch, 'repository');
  const sources = [
    '.gitignore',
    '.npmrc',
    'package.json',
    'package-lock.json',
    'tsconfig.json',
    'scripts',
    'src',
  ];
  for (const path of [...sources, 'policies', 'manifests']) {
    cpSync(projectPath(path), join(repository, path), { recursive: true });
  }
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  const git = (...args: string[]) =>
    run(repository, 'git', ...settings.flatMap((setting) => ['-c', setting]), ...args);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-verify', '--message=Sources');
  return `git+file://${repository}`;
}

async function tarball() {
  await run(projectPath(''), 'npm', 'pack', '--ignore-scripts', `--pack-destination=${scratch}`);
  return join(scratch, `${manifest.name}-${manifest.version}.tgz`);
}

const CONSUMER = `
import { loadGate, type Outcome } from 'tallygate';

const gate = await loadGate({ policies: ['node_modules/tallygate/${HOST_POLICY}'] });
const first: Outcome = await gate.apply(${JSON.stringify(ingress('a', 'web', ['shop.example.com']))});
const second = await gate.apply(${JSON.stringify(ingress('b', 'web', ['shop.example.com']))});
// @ts-expect-error: this would compile if the types had decayed to any.
const wrong: number = second.violations[0].rule;
console.log(first.allowed, second.allowed, wrong);
`;

describe.each([
  ['tarball', tarball],
  ['git URL', gitUrl],
])('the package, installed from a %s', (source, locate) => {
  let project: string;

  beforeAll(async () => {
    project = join(scratch, source);
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), JSON.stringify({ type: 'module' }));
    // Steers npm to the cached versions. It drops whatever the package does not depend on.
    cpSync(projectPath('package-lock.json'), join(project, 'package-lock.json'));
    await run(project, 'npm', 'install', await locate());
  }, BUILD_TIMEOUT_MS);

  test('runs with its bundled policies', async () => {
    expect(existsSync(join(project, 'node_modules/typescript'))).toBe(false);
    expect(existsSync(join(project, 'node_modules/tallygate/manifests/chart/templates/_pod.tpl'))).toBe(true);
    const items = ['a', 'b'].map((namespace) => ingress(namespace, 'web', ['shop.example.com']));
    writeFileSync(join(project, 'change.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

    const check = run(
      project,
      'node_modules/.bin/tallygate',
      'check',
      'change.json',
      `--policies=node_modules/tallygate/${HOST_POLICY}`,
    );
    await expect(check).rejects.toMatchObject({
      code: 1,
      stdout: expect.stringContaining('shop.example.com'),
    });
  });

  test('exports the engine, with types', async () => {
    writeFileSync(join(project, 'consumer.ts'), CONSUMER);
    const tsc = projectPath('node_modules/typescript/bin/tsc');
    const options = ['--strict', '--module', 'nodenext', '--target', 'es2023', '--skipDefaultLibCheck'];
    await run(project, process.execPath, tsc, ...options, 'consumer.ts');
    expect((await run(project, process.execPath, 'consumer.js')).stdout).toBe('true false host\n');
  });
});
