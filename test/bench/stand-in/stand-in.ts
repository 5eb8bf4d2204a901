import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { Workspace } from '../workspace.js';

/** Starts `server.ts` with a project of this many pods, in a process of its own so that it delays no timing. */
export async function startStandIn(workspace: Workspace, pods: number) {
  const child = fork(new URL('server.ts', import.meta.url), [workspace.certDir, String(pods)]);
  workspace.own({ stop: () => child.kill('SIGKILL') });
  const exited = new AbortController();
  child.once('exit', () => exited.abort(new Error('The stand-in API server exited.')));
  const reply = async () => (await once(child, 'message', { signal: exited.signal }))[0][0];
  const call = (name: string, argument?: number) => (child.send([name, argument]), reply());
  return {
    url: `https://127.0.0.1:${await reply()}`,
    /** Makes watch events ready to send. Resolves with a number of pods that is reached only by the last of them. */
    prepare: (events: number): Promise<number> => call('prepare', events),
    play: (overMs: number) => call('play', overMs),
    /** Answers the watch of pods with a 410, and resolves once they have been listed and are watched again. */
    relist: () => call('relist'),
  };
}

export type StandIn = Awaited<ReturnType<typeof startStandIn>>;
