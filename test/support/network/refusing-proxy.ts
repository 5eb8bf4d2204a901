import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { ControlPlane } from '../plane/control-plane.js';

/**
 * Stands in for a platform that vets webhook configurations, which no webhook or admission policy can do. `vet` is
 * given each one that a client with a token writes. It may change it, or return a reason to refuse it.
 */
export async function startRefusingProxy(
  plane: ControlPlane,
  { kubeconfig }: { kubeconfig: string },
  vet: (configuration) => string | undefined,
) {
  const agent = new Agent({ keepAlive: true, timeout: 60_000, ca: plane.ca });

  async function forward(incoming: IncomingMessage, to: ServerResponse) {
    const { method, url = '' } = incoming;
    let body = await text(incoming);
    if (body && url.includes('webhookconfigurations')) {
      const configuration = JSON.parse(body);
      const message = vet(configuration);
      if (message) return void to.writeHead(400).end(JSON.stringify({ kind: 'Status', code: 400, message }));
      body = JSON.stringify(configuration);
    }
    const headers = { ...incoming.headers, 'content-length': Buffer.byteLength(body) };
    const upstream = request(new URL(url, plane.server), { method, headers, agent }, (from) => {
      to.writeHead(from.statusCode ?? 502, from.headers).flushHeaders();
      pipeline(from, to, () => undefined);
    });
    upstream.on('error', () => to.destroy()).end(body);
  }

  const key = readFileSync(join(plane.directory, 'apiserver.key'));
  const server = createServer({ key, cert: plane.ca, keepAliveTimeout: 90_000 }, (incoming, to) => {
    forward(incoming, to).catch(() => to.destroy());
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const path = join(plane.directory, 'refusing-proxy.kubeconfig');
  writeFileSync(path, readFileSync(kubeconfig, 'utf8').replaceAll(plane.server, url), { mode: 0o600 });

  return {
    kubeconfig: path,
    stop() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}
