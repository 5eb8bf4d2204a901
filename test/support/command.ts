import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll } from '@jest/globals';
import { toYaml } from '../../src/util/yaml-output.js';

const MAIN = resolve('dist/cli/main.js');

// A command lives for half a second: too short to earn back V8's optimising compiler, or a heap that starts small.
const V8_FLAGS = ['--no-opt', '--min-semi-space-size=16'];

/** Runs the built command. A failure is a result, not an error. */
export function runTallygate(args: string[], { cwd = '.', input = '' } = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((done, reject) => {
    const child = execFile(
      process.execPath,
      [...V8_FLAGS, MAIN, ...args],
      { cwd, maxBuffer: 2 ** 28 },
      (error, stdout, stderr) => {
        if (error && typeof error.code !== 'number') reject(error);
        else done({ code: Number(error?.code ?? 0), stdout, stderr });
      },
    );
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** Gives a function that writes files, as text, bytes or lists of documents, to a new directory and returns that. */
export function useDirectories() {
  const made: string[] = [];
  afterAll(() => made.forEach((directory) => rmSync(directory, { recursive: true, force: true })));
  return (files: Record<string, string | Buffer | object[]>) => {
    const directory = mkdtempSync(join(tmpdir(), 'tallygate-'));
    made.push(directory);
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, name)), { recursive: true });
      writeFileSync(join(directory, name), Array.isArray(content) ? toYaml(content) : content);
    }
    return directory;
  };
}
