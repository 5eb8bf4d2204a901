import * as http from 'node:http';
import * as https from 'node:https';
import type { Duplex } from 'node:stream';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import { addressOf } from './proxy-rules.js';
import { tlsOptions, type TlsSettings } from './tls-options.js';
import { isSocks, proxyHeaders, Tunnels } from './tunnel.js';

export interface Endpoint {
  readonly url: URL;
  readonly proxy?: URL;
}

export interface RequestHead {
  readonly method: string;
  readonly path: string;
  readonly headers: http.OutgoingHttpHeaders;
}

// Under the API server's 90 s, so that it never closes a socket just as a write reuses it.
const POOL = { keepAlive: true, timeout: 60_000 };

/** A pool of connections to one server, direct or through a proxy. */
export class Transport {
  private readonly agent: http.Agent;
  private readonly tunnels?: Tunnels;
  /** A proxy that takes the requests themselves, as one does for plain HTTP. */
  private readonly forwarder?: URL;
  /** Whom requests are addressed to. */
  private readonly peer: URL;

  constructor(
    private readonly endpoint: Endpoint,
    tls: TlsSettings,
  ) {
    const { url, proxy } = endpoint;
    if (proxy && url.protocol === 'http:' && !isSocks(proxy)) this.forwarder = proxy;
    else if (proxy) this.tunnels = new Tunnels(proxy, tls.ca);
    this.peer = this.forwarder ?? url;

    const address = addressOf(this.peer);
    const secure =
      this.peer.protocol === 'https:' ? tlsOptions(address.host, this.forwarder ? {} : tls) : undefined;
    this.agent = secure ? new https.Agent({ ...POOL, ...secure }) : new http.Agent(POOL);
    if (this.tunnels) connectThrough(this.agent, this.tunnels.open.bind(this.tunnels, address), secure);
  }

  request({ method, path, headers }: RequestHead): http.ClientRequest {
    const { agent, peer, forwarder } = this;
    const { origin, host } = this.endpoint.url;
    const head = forwarder
      ? { path: origin + path, headers: { ...headers, host, ...proxyHeaders(forwarder) } }
      : { path, headers };
    const { request } = peer.protocol === 'https:' ? https : http;
    return request({ ...addressOf(peer), ...head, method, agent });
  }

  /** For messages, so without the proxy's password. Empty if there is no proxy. */
  get via(): string {
    const { proxy } = this.endpoint;
    return proxy ? ` through the proxy ${proxy.protocol}//${proxy.host}` : '';
  }

  close(): void {
    this.tunnels?.close();
    this.agent.destroy();
  }
}

function connectThrough(agent: http.Agent, open: () => Promise<Duplex>, secure?: ConnectionOptions): void {
  const createConnection = (_: unknown, done: (error: unknown, socket?: Duplex) => void): void => {
    open()
      .then((socket) => (secure ? connectTls({ ...secure, socket }) : socket))
      .then((socket) => done(null, socket), done);
  };
  Object.assign(agent, { createConnection });
}
