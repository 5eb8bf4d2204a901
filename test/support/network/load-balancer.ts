import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';

export interface Backend {
  port: number;
  isReady(): Promise<boolean>;
}

const PROBE_INTERVAL_MS = 200;

/**
 * Acts as a Service does: each new connection goes to the next ready backend, and stays there even if that one
 * turns unready. A backend that has died still gets connections until a probe notices.
 */
export async function startLoadBalancer() {
  const backends = new Map<Backend, { ready: boolean; sockets: Set<Socket>; connections: number }>();
  const sockets = new Set<Socket>();
  let turn = 0;

  function join(from: Socket, to: Socket, owned: Set<Socket>) {
    for (const set of [sockets, owned]) {
      set.add(from);
      from.on('close', () => set.delete(from));
    }
    from.on('error', () => to.destroy()).pipe(to);
  }

  const server = createServer({ noDelay: true }, (client) => {
    const ready = [...backends].filter(([, state]) => state.ready);
    if (ready.length === 0) return void client.resetAndDestroy();
    const [{ port }, state] = ready[turn++ % ready.length];
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    state.connections++;
    join(client, upstream, state.sockets);
    join(upstream, client, state.sockets);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));

  async function probe(backend: Backend, state: { ready: boolean }) {
    while (backends.get(backend) === state) {
      state.ready = await backend.isReady();
      await delay(PROBE_INTERVAL_MS, undefined, { ref: false });
    }
  }

  const cut = (which: Iterable<Socket>) => [...which].forEach((socket) => socket.destroy());

  return {
    port: (server.address() as AddressInfo).port,
    add(backend: Backend) {
      const state = { ready: false, sockets: new Set<Socket>(), connections: 0 };
      backends.set(backend, state);
      void probe(backend, state);
    },
    /** Sends it no new connections from now on. With `disconnect`, breaks those that it has. */
    remove(backend: Backend, { disconnect = false } = {}) {
      if (disconnect) cut(backends.get(backend)?.sockets ?? []);
      backends.delete(backend);
    },
    routesTo: (backend: Backend) => backends.get(backend)?.ready === true,
    connectionsTo: (backend: Backend) => backends.get(backend)?.connections ?? 0,
    /** Breaks every connection, so that the API server's next ones spread over the present backends. */
    disconnect: () => cut(sockets),
    async stop() {
      backends.clear();
      cut(sockets);
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

export type LoadBalancer = Awaited<ReturnType<typeof startLoadBalancer>>;
