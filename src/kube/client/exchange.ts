import type { ClientRequest, IncomingMessage } from 'node:http';
import { sleep, type Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import type { Value } from '../../util/json.js';
import { ApiError, errorFromStatus, parseAnswer } from './api-error.js';
import { isConnectionLost, repeatAfterMs } from './retry.js';
import type { Session, SessionKeeper } from './session.js';
import type { RequestHead } from './transport.js';

export interface Outgoing extends RequestHead {
  readonly payload: Buffer | undefined;
  /** It may be sent again up to this time on the monotonic clock. Absent if it may not. */
  readonly repeatUntil: number | undefined;
}

/** One call, from waiting for credentials to the last byte of the answer, which `abort` can end at any point. */
export class Exchange {
  private aborted: ApiError | undefined;
  private interrupt: ((error: ApiError) => void) | undefined;
  private request: ClientRequest | undefined;
  private via = '';

  constructor(
    private readonly sessions: SessionKeeper,
    private readonly outgoing: Outgoing,
    private readonly clock: Clock,
  ) {}

  abort(error: ApiError): void {
    this.aborted ??= error;
    this.interrupt?.(error);
    this.request?.destroy(error);
  }

  /** Resolves when the headers of a successful answer arrive. */
  async open(): Promise<IncomingMessage> {
    const { repeatUntil = -Infinity } = this.outgoing;
    for (let repeats = 0; ; repeats++) {
      try {
        return await this.attempt();
      } catch (error) {
        const waitMs = repeatAfterMs(error, repeats);
        // The refusal tells the caller more than a timeout would, and sooner.
        if (waitMs === undefined || this.clock.monotonic() + waitMs >= repeatUntil) throw error;
        await this.pause(waitMs);
      }
    }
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
    const message = `no answer from the API server${this.via}: ${messageOf(cause)}`;
    return Object.assign(new ApiError(message, 0, 'Network'), { cause });
  }

  private async attempt(): Promise<IncomingMessage> {
    if (this.aborted) throw this.aborted;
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

  private pause(milliseconds: number): Promise<void> {
    const wake = new AbortController();
    // Its socket is back in the pool, and may be another call's by the time of an abort.
    this.request = undefined;
    this.interrupt = () => wake.abort();
    return sleep(this.clock, this.aborted ? 0 : milliseconds, wake.signal);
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
    const { payload, method, path, headers } = this.outgoing;
    const { transport, credentials } = session;
    this.via = transport.via;
    return new Promise<IncomingMessage | undefined>((resolve, reject) => {
      const call = transport.request({ method, path, headers: { ...headers, ...credentials.headers } });
      this.request = call;
      // A request that still waits for a proxy has no socket to report its end.
      this.interrupt = reject;
      call.on('response', resolve);
      call.on('error', (error) => {
        // Each repeat uses up one pooled socket, so this ends. A write may have arrived, and is not repeated here.
        if (call.reusedSocket && isConnectionLost(error) && method === 'GET') resolve(undefined);
        else reject(this.explain(error));
      });
      call.end(payload);
    }).then((response) => response ?? this.send(session));
  }

  private async refusalIn(response: IncomingMessage): Promise<ApiError> {
    const { statusCode = 0, headers } = response;
    const text = await this.read(response);
    if (statusCode < 400 && headers.location)
      return errorFromStatus(statusCode, {
        message: `redirected to ${headers.location}, which is not followed`,
      });
    let body: Value;
    try {
      body = parseAnswer(text);
    } catch {
      // Proxies, and the API server's own throttling and routing, answer in plain text.
      body = { message: text.trim().slice(0, 200) || undefined };
    }
    return errorFromStatus(statusCode, body, headers['retry-after']);
  }
}
