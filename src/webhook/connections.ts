import type { Server } from 'node:https';
import type { Socket } from 'node:net';

/**
 * Go does not send a POST again when its connection closes under it, and one may be on its way at any moment. It
 * takes whatever we wrote for the answer to that POST, so we close with the one that makes the API server retry.
 */
const FAREWELL =
  'HTTP/1.1 429 Too Many Requests\r\nRetry-After: 0\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';
const TIMED_OUT = 'HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n';
const MALFORMED = 'HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n';

export interface Connection {
  readonly tcp: Socket;
  /** Once the handshake is done. */
  tls?: Socket;
  /** Under way. */
  requests: number;
}

/** The server's connections. It closes those that stall, and makes room when there are too many. */
export class Connections {
  /** By the caller's address and then its port, oldest first. */
  private readonly byAddress = new Map<string | undefined, Map<number | undefined, Connection>>();
  private readonly secured = new WeakMap<Socket, Connection>();
  private count = 0;

  constructor(
    server: Server,
    private readonly most: number,
  ) {
    server.on('connection', (socket: Socket) => this.add(socket));
    server.on('secureConnection', (tls) => {
      const connection = this.byAddress.get(tls.remoteAddress)?.get(tls.remotePort);
      if (connection) this.secured.set(tls, Object.assign(connection, { tls }));
    });
    server.on('clientError', (error: NodeJS.ErrnoException, socket: Socket) => {
      const isTimeout = error.code === 'ERR_HTTP_REQUEST_TIMEOUT';
      // Node starts the headers' clock when a connection opens, and again at their first byte. After a burst, the
      // API server keeps connections that it has never used; those are idle, not slow.
      if (isTimeout && socket.bytesRead === 0) return;
      if (socket.writable && this.of(socket)?.requests === 0) socket.write(isTimeout ? TIMED_OUT : MALFORMED);
      socket.destroy();
    });
  }

  /** Undefined for one that is being closed: a request on it has been told to come again, and must not be decided. */
  of(socket: Socket): Connection | undefined {
    return this.secured.get(socket);
  }

  /** They go on being read, since closing one with a request unread would reset it and lose the answer that says to retry. */
  dismissIdle(): void {
    for (const connection of this.all()) if (connection.requests === 0) this.dismiss(connection);
  }

  destroyAll(): void {
    for (const { tcp } of this.all()) tcp.destroy();
  }

  private all(): Connection[] {
    return [...this.byAddress.values()].flatMap((byPort) => [...byPort.values()]);
  }

  private add(tcp: Socket): void {
    const { remoteAddress, remotePort } = tcp;
    const byPort = this.byAddress.get(remoteAddress) ?? new Map<number | undefined, Connection>();
    this.byAddress.set(remoteAddress, byPort.set(remotePort, { tcp, requests: 0 }));
    tcp.once('close', () => {
      this.count--;
      if (byPort.get(remotePort)?.tcp === tcp) byPort.delete(remotePort);
      if (this.byAddress.get(remoteAddress)?.size === 0) this.byAddress.delete(remoteAddress);
    });
    if (++this.count > this.most) this.makeRoom();
  }

  /** Refusing the newcomer would let anyone who can open connections lock the API server out. */
  private makeRoom(): void {
    const fullest = [...this.byAddress.values()].reduce((one, other) =>
      other.size > one.size ? other : one,
    );
    const candidates = [...fullest.values()].filter(({ tcp }) => !tcp.destroyed);
    const chosen = candidates.find(({ requests }) => requests === 0) ?? candidates[0];
    if (chosen?.requests === 0) this.dismiss(chosen);
    chosen?.tcp.destroy();
  }

  private dismiss({ tls }: Connection): void {
    if (tls && this.secured.delete(tls) && tls.writable) tls.end(FAREWELL);
  }
}
