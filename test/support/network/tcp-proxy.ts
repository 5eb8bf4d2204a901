import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { ControlPlane } from '../plane/control-plane.js';

/** A faulty network between a client and the API server. `kubeconfig` defaults to the administrator's. */
export async function startTcpProxy(plane: ControlPlane, { kubeconfig = plane.kubeconfig } = {}) {
  const sockets = new Set<Socket>();
  let state: 'open' | 'paused' | 'cut' = 'open';
  let delayMs = 0;

  function forward(from: Socket, to: Socket) {
    sockets.add(from);
    from.setNoDelay();
    let sent = Promise.resolve();
    const inOrder = (send: () => unknown) => {
      sent = Promise.all([sent, delayMs > 0 && delay(delayMs)]).then(() => void send());
    };
    from.on('data', (chunk) => inOrder(() => to.write(chunk)));
    from.on('end', () => inOrder(() => to.end()));
    from.on('error', () => to.destroy());
    from.on('close', () => sockets.delete(from));
    if (state === 'paused') from.pause();
  }

  const server = createServer((client) => {
    if (state === 'cut') return void client.destroy();
    const upstream = connect(Number(new URL(plane.server).port), '127.0.0.1');
    forward(client, upstream);
    forward(upstream, client);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as AddressInfo;
  const url = `https://127.0.0.1:${port}`;
  const path = join(plane.directory, `proxy-${port}.kubeconfig`);
  writeFileSync(path, readFileSync(kubeconfig, 'utf8').replaceAll(plane.server, url), { mode: 0o600 });

  function cut() {
    state = 'cut';
    for (const socket of sockets) socket.destroy();
  }

  return {
    server: url,
    kubeconfig: path,
    /** Holds back all bytes, and keeps connections open: a silent network. */
    pause() {
      state = 'paused';
      for (const socket of sockets) socket.pause();
    },
    /** Makes each round trip this much longer. */
    slowDown: (milliseconds: number) => void (delayMs = milliseconds / 2),
    /** Breaks every connection, and new ones until `resume`. */
    cut,
    /** Delivers what was held back, and accepts connections again. */
    resume() {
      state = 'open';
      for (const socket of sockets) socket.resume();
    },
    async stop() {
      cut();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

export type TcpProxy = Awaited<ReturnType<typeof startTcpProxy>>;
