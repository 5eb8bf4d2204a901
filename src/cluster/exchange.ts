import type { ClientRequest, IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { messageOf } from '../model/errors.js';
import type { Value } from '../model/json.js';
import { ApiError, errorFromStatus, parseAnswer } from './api-error.js';
import type { Session, SessionKeeper } from './session.js';

export interface Outgoing extends Pick<RequestOptions, 'hostname' | 'port' | 'path' | 'method'> {
  readonly headers: Readonly<Record<string, string | number>>;
  readonly payload: string | undefined;
}

const CLOSED_WHILE_IDLE = new Set(['ECONNRESET', 'EPIPE']);

/** One call, from waiting for credentials to the last byte of the answer, which `abort` can end at any point. */
export class Exchange {
  private aborted: ApiError | undefined;
  private interrupt: ((error: ApiError) => void) | undefined;
  private request: ClientRequest | undefined;

  constructor(
    private readonly sessions: SessionKeeper,
    private readonly outgoing: Outgoing,
  ) {}

  abort(error: ApiError): void {
    this.aborted ??= error;
    this.interrupt?.(error);
    this.request?.destroy(error);
  }

  /** Resolves when the headers of a successful answer arrive. */
  async open(): Promise<IncomingMessage> {
    const session = await this.unlessAborted(this.sessions.current());
    let response = await this.send(session);
    if (response.statusCode === 401) {
      // Nothing was done, so even a write can be repeated.
      const refusal = await this.refusalIn(response);
      const renewed = await this.unlessAborted(this.sessions.afterRefusal(session));
      if (renewed === session) throw refusal;
      response = await this.send(renewed);
    }
    if ((response.statusCode ?? 0) >= 300) throw await this.refusalIn(response);
    return response;
  }

  read(response: IncomingMessage): Promise<string> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk: Buffer) => chunks.push(chunk));
      response.on('error', (error) => reject(this.explain(error)));
      response.on('end', () => resolve(Buffer.concat(chunks).toString()));
    });
  }

  /** Why the connection failed: an abort shows up on the socket as a mere reset. */
  explain(error: unknown): ApiError {
    if (this.aborted) return this.aborted;
    // Trying several addresses gives an AggregateError with no message of its own.
    const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
    return new ApiError(`no answer from the API server: ${messageOf(cause)}`, 0, 'Network');
  }

  private unlessAborted(session: Session | Promise<Session>): Session | Promise<Session> {
    if (!(session instanceof Promise)) return session;
    return new Promise((resolve, reject) => {
      session.then(resolve, reject);
      this.interrupt = reject;
      if (this.aborted) reject(this.aborted);
    });
  }

  private send(session: Session): Promise<IncomingMessage> {
    if (this.aborted) return Promise.reject(this.aborted);
    const { payload, headers, ...target } = this.outgoing;
    const { agent, credentials } = session;
    return new Promise<IncomingMessage | undefined>((resolve, reject) => {
      const call = request({ ...target, agent, headers: { ...headers, ...credentials.headers } }, resolve);
      this.request = call;
      call.on('error', (error: NodeJS.ErrnoException) => {
        // Each repeat uses up one pooled socket, so this ends. A write may have arrived, and is never repeated.
        const stale = call.reusedSocket && CLOSED_WHILE_IDLE.has(error.code ?? '');
        if (stale && target.method === 'GET') resolve(undefined);
        else reject(this.explain(error));
      });
      call.end(payload);
    }).then((response) => response ?? this.send(session));
  }

  private async refusalIn(response: IncomingMessage): Promise<ApiError> {
    const text = await this.read(response);
    let body: Value;
    try {
      body = parseAnswer(text);
    } catch {
      // Proxies, and the API server's own throttling and routing, answer in plain text.
      body = { message: text.trim().slice(0, 200) || undefined };
    }
    return errorFromStatus(response.statusCode ?? 0, body, response.headers['retry-after']);
  }
}
