import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { projectPath } from './chart.js';

const linesOf = (path: string) =>
  readFileSync(projectPath(path), 'utf8')
    .split('\n')
    .filter((line) => line !== '' && !line.startsWith('#'));

/** What a builder would be sent, given a .dockerignore that leaves out everything and then names exceptions. */
function buildContext(directory: string) {
  const [first, ...exceptions] = linesOf('.dockerignore');
  if (first !== '*') throw new Error('.dockerignore must start with "*".');
  for (const path of exceptions.map((line) => line.slice(1))) {
    cpSync(projectPath(path), join(directory, path), { recursive: true });
  }
  return directory;
}

/**
 * Follows the Dockerfile with a folder for each stage's file system, and returns the last stage. RUN uses this
 * machine's shell and the Node on `env.PATH`.
 */
export async function replayDockerfile(scratch: string, env: NodeJS.ProcessEnv) {
  const context = buildContext(join(scratch, 'context'));
  let stage = { base: '', root: '', workdir: '', user: 'root', env: {}, entrypoint: [''], cmd: [''] };

  for (const line of linesOf('Dockerfile')) {
    const [instruction, ...words] = line.split(' ');
    const rest = words.join(' ');
    if (instruction === 'FROM') {
      stage = { ...stage, base: words[0], root: join(scratch, words[2] ?? 'image'), user: 'root', env: {} };
    } else if (instruction === 'WORKDIR') {
      stage.workdir = join(stage.root, rest);
      mkdirSync(stage.workdir, { recursive: true });
    } else if (instruction === 'COPY') {
      const from = /^--from=(.+)/.exec(words[0])?.[1];
      const target = join(stage.workdir, words[words.length - 1]);
      for (const path of words.slice(from ? 1 : 0, -1)) {
        const source = join(from ? join(scratch, from) : context, path);
        const destination = statSync(source).isDirectory() ? target : join(target, basename(path));
        cpSync(source, destination, { recursive: true, verbatimSymlinks: true });
      }
    } else if (instruction === 'RUN') {
      await promisify(execFile)('sh', ['-c', rest], { cwd: stage.workdir, env: { ...env, ...stage.env } });
    } else if (instruction === 'ENV') Object.assign(stage.env, Object.fromEntries([rest.split('=')]));
    else if (instruction === 'USER') stage.user = rest;
    else if (instruction === 'ENTRYPOINT') stage.entrypoint = JSON.parse(rest);
    else if (instruction === 'CMD') stage.cmd = JSON.parse(rest);
    else if (instruction !== 'EXPOSE') throw new Error(`Can't replay: ${line}`);
  }
  return stage;
}
