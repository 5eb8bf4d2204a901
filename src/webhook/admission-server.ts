import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { Server as NetServer } from 'node:net';
import type { ServingCertificates } from '../certs/certificate-source.js';
import { sleep, systemClock, type Clock } from '../util/clock.js';
import { messageOf } from '../util/errors.js';
import type { Logger } from '../util/logger.js';
import { Connections } from './connections.js';
import { ReviewQueue } from './review-queue.js';
import type { Metrics } from './metrics.js';
import { Rejection } from './rejection.js';
import type { Reviewer } from './reviewer.js';
import { LONGEST_TIMEOUT_MS, parseWebhookUrl, type WebhookUrl } from './url.js';

export const CONNECTION_LIMITS = {
  most: 4096,
  /** The API server keeps an idle connection for 90 s. Closing one first could lose a request that is on its way. */
  idleMs: 120_000,
  /** Go gives a handshake 10 s, and must be the one to give up. */
  handshakeMs: 15_000,
  /** For a request's headers, and for its body unless the caller says that it waits longer. */
  stalledMs: 10_000,
};

export interface AdmissionServerOptions {
  readonly reviewer: Reviewer;
  readonly metrics: Metrics;
  readonly logger: Logger;
  readonly certificates: ServingCertificates;
  /** PEM. If given, callers need a client certificate from it. */
  readonly clientCa?: string;
  readonly limits?: typeof CONNECTION_LIMITS;
  /** For reviews' deadlines, and so the reviewer's too. Sockets go by the system's. */
  readonly clock?: Clock;
}

/** For the last answers to leave. */
const FLUSH_MS = 100;

/** The API server rounds the timeout in the URL up to a second, and the answer must travel back too. */
const workingTimeMs = ({ timeoutMs }: WebhookUrl): number => Math.max(timeoutMs - 1250, 400);

/** The HTTPS side of the webhook. It is on bare `node:https`: a framework would cost more than the decision does. */
export class AdmissionServer {
  readonly server: Server;
  private readonly limits: typeof CONNECTION_LIMITS;
  private readonly clock: Clock;
  private readonly queue: ReviewQueue;
  private readonly connections: Connections;
  private certificates: ServingCertificates;
  private inFlight = 0;
  private isDraining = false;
  private onIdle?: () => void;

  constructor(private readonly options: AdmissionServerOptions) {
    this.certificates = options.certificates;
    this.clock = options.clock ?? systemClock;
    this.queue = new ReviewQueue(this.clock);
    this.limits = options.limits ?? CONNECTION_LIMITS;
    const { most, idleMs, handshakeMs, stalledMs } = this.limits;
    const settings = {
      ...this.secureContext(),
      requestCert: options.clientCa !== undefined,
      handshakeTimeout: handshakeMs,
      headersTimeout: stalledMs,
      // For a body that is discarded. One that is read has a deadline of its own.
      requestTimeout: LONGEST_TIMEOUT_MS + stalledMs,
      connectionsCheckingInterval: stalledMs / 10,
      keepAliveTimeout: idleMs,
    };
    this.server = createServer(settings, (request, response) => void this.handle(request, response));
    this.connections = new Connections(this.server, most);
    // For a connection that is never used, and a client that stops reading its answer.
    this.server.timeout = idleMs;
  }

  /** New connections get these; open ones go on. */
  useCertificates(certificates: ServingCertificates): void {
    if (certificates.cert === this.certificates.cert) return;
    this.certificates = certificates;
    this.server.setSecureContext(this.secureContext());
  }

  /** Goes on answering, but has each caller take its next request elsewhere. */
  beginDrain(): void {
    this.isDraining = true;
  }

  /** Resolves when the last request has been answered. */
  async close(): Promise<void> {
    this.beginDrain();
    // Only stops listening. The HTTP server's own `close` also cuts idle connections, without a word.
    NetServer.prototype.close.call(this.server);
    const clock = systemClock;
    const giveUpAt = clock.monotonic() + LONGEST_TIMEOUT_MS;
    let isSettled = false;
    // Again after a pause, for the handshakes that were under way.
    for (let round = 0; (round < 2 || !isSettled) && clock.monotonic() < giveUpAt; round++) {
      this.connections.dismissIdle();
      const answered = new AbortController();
      this.onIdle = () => answered.abort();
      if (this.inFlight > 0) await sleep(clock, giveUpAt - clock.monotonic(), answered.signal);
      await sleep(clock, FLUSH_MS);
      isSettled = this.inFlight === 0;
    }
    this.connections.destroyAll();
    this.server.close();
  }

  private secureContext() {
    return {
      cert: this.certificates.cert,
      key: this.certificates.key,
      ca: this.options.clientCa,
      minVersion: 'TLSv1.2' as const,
    };
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const connection = this.connections.of(request.socket);
    if (!connection) {
      request.resume();
      return;
    }
    const url = parseWebhookUrl(request.url ?? '');
    connection.requests++;
    this.inFlight++;
    try {
      if (!url) throw new Rejection(404, 'reviews go to /validate or /mutate');
      if (request.method !== 'POST')
        throw new Rejection(405, 'reviews are sent with POST', { allow: 'POST' });
      await this.review(url, request, response);
    } catch (error) {
      this.reject(response, url, error);
    } finally {
      connection.requests--;
      if (--this.inFlight === 0) this.onIdle?.();
    }
  }

  private async review(url: WebhookUrl, call: IncomingMessage, response: ServerResponse): Promise<void> {
    const { reviewer } = this.options;
    const receivedAt = this.clock.monotonic();
    const deadline = receivedAt + workingTimeMs(url);
    const identified = reviewer.identify(url);
    const caller = identified instanceof Promise ? await identified : identified;
    const readBy = receivedAt + Math.max(this.limits.stalledMs, url.timeoutMs);
    const terms = { receivedAt, deadline, readBy, payer: caller.payer };
    await this.queue.take(call, terms, async ({ apiVersion, request }, pacer) => {
      const answer = await reviewer.answer(url, request, { caller, receivedAt, deadline, pacer });
      const body = {
        apiVersion,
        kind: 'AdmissionReview',
        response: { uid: request.uid, ...answer.response },
      };
      this.send(response, 200, { 'content-type': 'application/json' }, JSON.stringify(body));
      answer.account?.();
    });
  }

  private reject(response: ServerResponse, url: WebhookUrl | undefined, error: unknown): void {
    if (!(error instanceof Rejection))
      this.options.logger.error(
        { error: error instanceof Error ? error.stack : messageOf(error) },
        'a review failed',
      );
    if (response.headersSent) return;
    const { status, message, headers } =
      error instanceof Rejection ? error : new Rejection(500, "the review failed; see Tallygate's log");
    if (url?.type === 'validate' || url?.type === 'mutate') this.options.metrics.recordRejection(url.type);
    this.send(response, status, { ...headers, 'content-type': 'text/plain; charset=utf-8' }, `${message}\n`);
  }

  private send(
    response: ServerResponse,
    status: number,
    headers: Record<string, string | number>,
    body: string,
  ): void {
    headers['content-length'] = Buffer.byteLength(body);
    // Closing with a part of the body unread would reset the connection, and lose this answer.
    if (this.isDraining && response.req.complete) headers.connection = 'close';
    response.writeHead(status, headers).end(body);
  }
}
