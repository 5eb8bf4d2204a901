import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import * as net from 'node:net';

/** Go never proxies loopback, so tests ask for this name. It must never be dialled: only these proxies know it. */
export const BEHIND_PROXY = 'cluster.invalid';

/** The machine's environment, less whatever would steer a connection. */
export const plainEnvironment = () =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/_proxy$|^SSL_CERT_|^NODE_EXTRA_CA|^KUBE/i.test(name)),
  );

/** Listens on loopback until `stop`, which also ends the connections. */
export async function listening(server: net.Server, host = '127.0.0.1') {
  const sockets = new Set<net.Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
  await once(server.listen(0, host), 'listening');
  const stop = () => {
    for (const socket of sockets) socket.destroy();
    server.close();
  };
  return { port: (server.address() as net.AddressInfo).port, sockets, stop };
}

function splice(client, port: number) {
  const upstream = net.connect(port, '127.0.0.1');
  client.pipe(upstream).pipe(client);
  upstream.on('error', () => client.destroy());
  client.on('error', () => undefined).on('close', () => upstream.destroy());
}

/** An HTTP proxy that leads to loopback whatever the name. `login` is `user:password`. */
export async function startHttpProxy({ tls = undefined, login = '' } = {}) {
  const asked: string[] = [];
  const admits = ({ method, url, headers }) => {
    asked.push(`${method} ${url}`);
    return !login || headers['proxy-authorization'] === `Basic ${btoa(login)}`;
  };
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('connect', (request, socket) => {
    if (!admits(request)) return void socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, Number(request.url.split(':').at(-1)));
  });
  server.on('request', (request, response) => {
    if (!admits(request)) return void response.writeHead(407).end();
    const { port, pathname, search } = new URL(request.url);
    const { method, headers } = request;
    const onward = http.request({ host: '127.0.0.1', port, path: pathname + search, method, headers });
    onward.on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    request.pipe(onward.on('error', () => response.destroy()));
  });
  return { asked, ...(await listening(server)) };
}

/** The same for SOCKS 5. It takes names only, so a client that resolves them itself fails. */
export async function startSocksProxy(login: string) {
  const asked: string[] = [];
  const server = net.createServer(async (socket) => {
    const exchange = async (...reply) => {
      const [message] = await once(socket, 'data');
      socket.write(Buffer.from(reply));
      return message;
    };
    await exchange(5, 2);
    const greeting = await exchange(1, 0);
    const given = `${greeting.subarray(2, 2 + greeting[1])}:${greeting.subarray(3 + greeting[1])}`;
    if (given !== login) return void socket.destroy();
    const request = await exchange(5, 0, 0, 1, 0, 0, 0, 0, 0, 0);
    const port = request.readUInt16BE(request.length - 2);
    asked.push(`SOCKS ${request.subarray(5, -2)}:${port}`);
    splice(socket, port);
  });
  return { asked, ...(await listening(server)) };
}
