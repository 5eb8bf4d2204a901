import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';

/** Kills the child when this process ends, even by SIGKILL: a shell waits for our end of a pipe to close. */
export function tieToThisProcess(child: ChildProcess) {
  if (child.pid === undefined) return;
  const watchdog = spawn('/bin/sh', ['-c', 'read _; kill -9 "$0"', String(child.pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  child.once('exit', () => watchdog.kill('SIGKILL'));
}

/** Runs a server in the background with its output in a file. */
export function startDaemon(program: string, args: string[], logFile: string) {
  const log = openSync(logFile, 'a');
  const child = spawn(program, args, { stdio: ['ignore', log, log] });
  closeSync(log);
  tieToThisProcess(child);
  let running = true;
  const ended = new Promise((resolve) => child.once('exit', resolve).once('error', resolve)).then(() => {
    running = false;
  });
  return {
    pid: child.pid,
    assertRunning() {
      if (!running) throw new Error(`${program} exited:\n${readFileSync(logFile, 'utf8').slice(-3000)}`);
    },
    async stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      await ended;
    },
  };
}

export type Daemon = ReturnType<typeof startDaemon>;
