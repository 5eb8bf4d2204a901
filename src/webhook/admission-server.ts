import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Duplex } from 'node:stream';
import type { ServingCertificates } from '../control/certificates/certificate-source.js';
import { sleep, systemClock } from '../model/clock.js';
import { InputError, messageOf } from '../model/errors.js';
import { own, textAt, type Value } from '../model/json.js';
import type { Logger } from '../model/logger.js';
import { isDeeperThan, MAX_DEPTH, parseRequest, type AdmissionRequest } from '../model/review.js';
import { BodyReader, Rejection } from './body-reader.js';
import type { Metrics } from './metrics.js';
import { targetOf, type Reviewer, type Target } from './reviewer.js';

export interface AdmissionServerOptions {
  readonly reviewer: Reviewer;
  readonly metrics: Metrics;
  readonly logger: Logger;
  readonly certificates: ServingCertificates;
  /** PEM. If given, callers need a client certificate from it. */
  readonly clientCa?: string;
}

// The API server keeps an idle connection for 90 s. Closing one first could lose a request that is on its way.
const KEEP_ALIVE_MS = 120_000;
const SLOW_CLIENT_MS = 10_000;
const MAX_CONNECTIONS = 4096;
/** An API server lets 200 writes run at once by default. */
export const MAX_DECIDING = 1024;
/** The longest that the API server waits for a webhook. */
const DRAIN_MS = 30_000;
/** For the last answers to leave. */
const FLUSH_MS = 100;

const REVIEW_VERSIONS = ['admission.k8s.io/v1', 'admission.k8s.io/v1beta1'] as const;

function parseReview(body: string): { apiVersion: string; request: AdmissionRequest } {
  try {
    const review = JSON.parse(body) as Value;
    if (isDeeperThan(review, MAX_DEPTH))
      throw new InputError(`it is nested more than ${MAX_DEPTH} levels deep`);
    const request = parseRequest(own(review, 'request'));
    if (!request.uid) throw new InputError('request.uid is missing');
    return {
      apiVersion:
        REVIEW_VERSIONS.find((known) => known === textAt(review, 'apiVersion')) ?? REVIEW_VERSIONS[0],
      request,
    };
  } catch (error) {
    throw new Rejection(
      400,
      `not an AdmissionReview: ${error instanceof InputError ? error.message : 'the body is not JSON'}`,
    );
  }
}

/** The HTTPS side of the webhook. It is on bare `node:https`: a framework would cost more than the decision does. */
export class AdmissionServer {
  readonly server: Server;
  private readonly bodies = new BodyReader();
  private readonly sockets = new Set<Duplex>();
  private certificates: ServingCertificates;
  private inFlight = 0;
  private deciding = 0;
  private isDraining = false;
  private onIdle?: () => void;

  constructor(private readonly options: AdmissionServerOptions) {
    this.certificates = options.certificates;
    const settings = {
      ...this.secureContext(),
      requestCert: options.clientCa !== undefined,
      handshakeTimeout: SLOW_CLIENT_MS,
      headersTimeout: SLOW_CLIENT_MS,
      requestTimeout: SLOW_CLIENT_MS,
      connectionsCheckingInterval: 1000,
      keepAliveTimeout: KEEP_ALIVE_MS,
    };
    this.server = createServer(settings, (request, response) => void this.handle(request, response));
    this.server.on('connection', (socket) =>
      this.sockets.add(socket.once('close', () => this.sockets.delete(socket))),
    );
    this.server.maxConnections = MAX_CONNECTIONS;
    // For a client that stops reading its answer.
    this.server.timeout = KEEP_ALIVE_MS;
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
    this.server.close();
    const answered = new AbortController();
    this.onIdle = () => answered.abort();
    if (this.inFlight > 0) await sleep(systemClock, DRAIN_MS, answered.signal);
    await sleep(systemClock, FLUSH_MS);
    // The API server opens spare connections, which Node doesn't count as idle until they have been used.
    for (const socket of this.sockets) socket.destroy();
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
    const target = targetOf(request.url ?? '');
    this.inFlight++;
    try {
      if (!target) throw new Rejection(404, 'reviews go to /validate or /mutate');
      if (request.method !== 'POST')
        throw new Rejection(405, 'reviews are sent with POST', { allow: 'POST' });
      const receivedAt = performance.now();
      const review = parseReview(await this.bodies.read(request));
      const answer = await this.answer(target, review.request, receivedAt);
      const body = {
        apiVersion: review.apiVersion,
        kind: 'AdmissionReview',
        response: { uid: review.request.uid, ...answer.response },
      };
      this.send(response, 200, { 'content-type': 'application/json' }, JSON.stringify(body));
      answer.account?.();
    } catch (error) {
      this.reject(response, target, error);
    } finally {
      if (--this.inFlight === 0) this.onIdle?.();
    }
  }

  /** Only whole reviews count towards the limit, so that stalled clients can't use it up. */
  private async answer(target: Target, request: AdmissionRequest, receivedAt: number) {
    if (this.deciding >= MAX_DECIDING) throw Rejection.overloaded();
    this.deciding++;
    try {
      return await this.options.reviewer.answer(target, request, receivedAt);
    } finally {
      this.deciding--;
    }
  }

  private reject(response: ServerResponse, target: Target | undefined, error: unknown): void {
    if (!(error instanceof Rejection))
      this.options.logger.error(
        { error: error instanceof Error ? error.stack : messageOf(error) },
        'a review failed',
      );
    if (response.headersSent) return;
    const { status, message, headers } =
      error instanceof Rejection ? error : new Rejection(500, "the review failed; see Tallygate's log");
    if (target?.type === 'validate' || target?.type === 'mutate')
      this.options.metrics.recordRejection(target.type);
    this.send(response, status, { ...headers, 'content-type': 'text/plain; charset=utf-8' }, `${message}\n`);
  }

  private send(
    response: ServerResponse,
    status: number,
    headers: Record<string, string | number>,
    body: string,
  ): void {
    headers['content-length'] = Buffer.byteLength(body);
    if (this.isDraining) headers.connection = 'close';
    response.writeHead(status, headers).end(body);
  }
}
