import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect, isIPv6, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect as connectTls } from 'node:tls';
import { addressOf, type Address } from './proxy-rules.js';
import { machineAuthorities, tlsOptions, type TlsSettings } from './tls-options.js';

// As long as client-go gives a connection to open.
const TIMEOUT_MS = 30_000;

export const isSocks = (proxy: URL): boolean => proxy.protocol.startsWith('socks');

export const basicAuthorization = (username: string, password: string): string =>
  `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;

/** The `user:password@` of a URL, as a header's value. */
export const authorizationIn = ({ username, password }: URL): string | undefined =>
  username || password ? basicAuthorization(unescape(username), unescape(password)) : undefined;

export function proxyHeaders(proxy: URL): Record<string, string> {
  const authorization = authorizationIn(proxy);
  return authorization ? { 'proxy-authorization': authorization } : {};
}

/** Opens connections through a proxy, which is the one to resolve the target's name. */
export class Tunnels {
  private readonly opening = new Set<Socket>();
  private readonly dial: () => Socket;

  constructor(
    private readonly proxy: URL,
    clusterCa: TlsSettings['ca'],
  ) {
    const address = addressOf(proxy);
    // kubectl verifies a proxy with the cluster's CA. A company's proxy is more often signed by one of the machine's.
    const secure =
      proxy.protocol === 'https:' &&
      tlsOptions(address.host, { ca: machineAuthorities().concat(clusterCa ?? []) });
    this.dial = () => (secure ? connectTls({ ...address, ...secure }) : connect(address));
  }

  async open(target: Address): Promise<Socket> {
    const socket = this.dial().setNoDelay();
    const timer = setTimeout(() => socket.destroy(new Error('the proxy did not answer')), TIMEOUT_MS);
    this.opening.add(socket);
    try {
      await once(socket, 'connect');
      await (isSocks(this.proxy) ? this.askSocks(socket, target) : this.askHttp(socket, target));
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
      this.opening.delete(socket);
    }
  }

  /** Ends the attempts under way. An open tunnel belongs to its caller. */
  close(): void {
    for (const socket of this.opening) socket.destroy(new Error('the client was closed'));
  }

  private async askHttp(socket: Socket, { host, port }: Address): Promise<void> {
    const path = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
    const headers = { host: path, connection: 'keep-alive', ...proxyHeaders(this.proxy) };
    const call = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
    const [{ statusCode, statusMessage }] = (await once(call, 'connect')) as [IncomingMessage];
    if (statusCode !== 200) throw new Error(`the proxy answered ${statusCode} ${statusMessage}`);
  }

  private async askSocks(socket: Socket, destination: Address): Promise<void> {
    const { username, password } = this.proxy;
    // An error that comes while the library loads would otherwise have no listener.
    socket.on('error', () => undefined);
    const { SocksClient } = await import('socks');
    if (socket.errored) throw socket.errored;
    await SocksClient.createConnection({
      command: 'connect',
      proxy: { ...addressOf(this.proxy), type: 5, userId: unescape(username), password: unescape(password) },
      destination,
      existing_socket: socket,
    });
  }
}
