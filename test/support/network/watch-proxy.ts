import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { ControlPlane } from '../plane/control-plane.js';

/**
 * Stands between a client with a token and the API server, and can silence the watches of one resource while
 * everything else goes on. A TCP proxy can't tell them apart.
 */
export async function startWatchProxy(plane: ControlPlane, { kubeconfig }: { kubeconfig: string }) {
  const agent = new Agent({ keepAlive: true, timeout: 60_000, ca: plane.ca });
  const silenced = new Set<string>();
  const watches = new Set<{ plural: string; from: IncomingMessage; to: ServerResponse }>();

  function forward(incoming: IncomingMessage, to: ServerResponse) {
    const url = new URL(incoming.url ?? '', plane.server);
    const { method, headers } = incoming;
    const upstream = request(url, { method, headers, agent }, (from) => {
      to.writeHead(from.statusCode ?? 502, from.headers).flushHeaders();
      from.on('error', () => to.destroy());
      const watch = { plural: url.pathname.replace(/.*\//, ''), from, to };
      const isOfOne = url.searchParams.has('fieldSelector');
      const isRelist =
        silenced.has(watch.plural) && !isOfOne && !headers.accept?.includes('PartialObjectMetadata');
      if (!url.searchParams.has('watch') && !(isRelist && method === 'GET')) return void from.pipe(to);
      watches.add(watch);
      to.on('close', () => watches.delete(watch));
      if (!silenced.has(watch.plural)) from.pipe(to);
    });
    upstream.on('error', () => to.destroy());
    to.on('close', () => to.writableFinished || upstream.destroy());
    incoming.pipe(upstream);
  }

  const key = readFileSync(join(plane.directory, 'apiserver.key'));
  const server = createServer({ key, cert: plane.ca, keepAliveTimeout: 90_000 }, forward);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as AddressInfo;
  const url = `https://127.0.0.1:${port}`;
  const path = join(plane.directory, `proxy-${port}.kubeconfig`);
  writeFileSync(path, readFileSync(kubeconfig, 'utf8').replaceAll(plane.server, url), { mode: 0o600 });
  const watchesOf = (plural: string) => [...watches].filter((watch) => watch.plural === plural);

  return {
    server: url,
    kubeconfig: path,
    /** Its watches and its full lists of whole objects deliver nothing until the function that this returns is called. */
    silence(plural: string) {
      silenced.add(plural);
      for (const { from, to } of watchesOf(plural)) from.unpipe(to);
      return () => {
        if (silenced.delete(plural)) for (const { from, to } of watchesOf(plural)) from.pipe(to);
      };
    },
    stop() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}
