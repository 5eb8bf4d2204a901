import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:net';

// Below every system's ephemeral range, so no outgoing connection or `listen(0)` takes one.
const FIRST_PORT = 20_000;
const PAIRS = 5_000;

function tryListen(port: number) {
  return new Promise<Server | undefined>((resolve) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}

/**
 * A free loopback port that stays ours while its server starts or restarts. Ports go in pairs, and listening on
 * the even one is the lock on the odd one: it works across processes, and ends when this one does.
 */
export async function reservePort(): Promise<{ port: number; release: () => void }> {
  for (let attempt = 0; attempt < 200; attempt++) {
    const port = FIRST_PORT + 2 * randomInt(PAIRS) + 1;
    const lock = await tryListen(port - 1);
    const probe = lock && (await tryListen(port));
    if (lock && probe) {
      await new Promise((resolve) => probe.close(resolve));
      return { port, release: () => void lock.close() };
    }
    lock?.close();
  }
  throw new Error(`Found no free loopback port from ${FIRST_PORT} up.`);
}
