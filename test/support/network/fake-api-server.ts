import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { issueAuthority, issueLeaf } from '../../../src/certs/issue.js';
import { ApiClient } from '../../../src/kube/client/api-client.js';

let certificates;

async function issue() {
  const authority = await issueAuthority('fake', Date.now(), 86_400_000);
  return { ca: authority.cert, ...(await issueLeaf(authority, ['127.0.0.1'], Date.now())) };
}

/** A scripted HTTPS server, for faults that the real API server can't be made to show. */
export async function startFakeApiServer(handle, clock?) {
  const { ca, cert, key } = await (certificates ??= issue());
  const calls = [];
  const server = createServer({ cert, key }, (request, response) => {
    const url = new URL(request.url, 'https://127.0.0.1');
    const call = {
      request,
      response,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      number: calls.length + 1,
      json(status, body, headers = {}) {
        response.writeHead(status, { 'content-type': 'application/json', ...headers });
        response.end(JSON.stringify(body));
      },
    };
    calls.push(call);
    handle(call);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = new ApiClient(
    { url: new URL(url), credentials: async () => ({ headers: {}, tls: { ca } }) },
    clock,
  );
  return {
    url,
    ca,
    calls,
    client,
    async stop() {
      client.close();
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
