import type { IncomingMessage } from 'node:http';
import type { Clock } from '../util/clock.js';
import { Rejection } from './rejection.js';
import { Shares } from './shares.js';
import { tenantInHead } from './tenant.js';

const MIB = 1024 * 1024;
/** A review can hold two objects of 3 MiB. */
const MAX_BODY_BYTES = 8 * MIB;
const BUFFERED_BYTES = { open: 48 * MIB, reserved: MAX_BODY_BYTES, most: 72 * MIB };
/** Ordinary reviews are smaller. They are parsed in a fraction of a millisecond, and never shed for their size. */
export const LARGE_BODY_BYTES = 64 * 1024;

const SWEEP_MS = 500;

const tooLarge = (): Rejection => new Rejection(413, `a review may have at most ${MAX_BODY_BYTES / MIB} MiB`);

export interface Body {
  readonly chunks: readonly Buffer[];
  readonly size: number;
  /** Known by now if the body is large, or if it was given. */
  readonly tenant?: string;
  /** To be called once the request has been answered. */
  readonly release: () => void;
}

/** Reads bodies, within a limit for each and a shared one for all. What is refused is discarded as it arrives. */
export class BodyReader {
  private readonly buffered = new Shares(BUFFERED_BYTES);
  /** What ends each unfinished read, and when. A timer for each would cost a small request more than reading it. */
  private readonly deadlines = new Map<() => void, number>();
  private isSweepDue = false;

  constructor(private readonly clock: Clock) {}

  /** With a `payer`, the body is counted against that tenant, however small it is and whatever it says. */
  read(request: IncomingMessage, deadline: number, payer?: string): Promise<Body> {
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return Promise.reject(tooLarge());
    return new Promise((resolve, reject) => {
      let chunks: Buffer[] | undefined = [];
      let tenant = payer;
      let size = 0;
      let counted = 0;
      const release = (): void => {
        if (tenant !== undefined) this.buffered.giveBack(tenant, counted);
      };
      const refuse = (rejection: Rejection): void => {
        if (!chunks) return;
        chunks = undefined;
        this.deadlines.delete(expire);
        release();
        reject(rejection);
      };
      const expire = (): void =>
        refuse(new Rejection(408, 'the body did not arrive in time', { connection: 'close' }));
      this.deadlines.set(expire, deadline);
      this.sweepLater();
      const closed = (): void => {
        if (chunks) refuse(new Rejection(400, 'the body is incomplete'));
      };

      request.on('data', (chunk: Buffer) => {
        if (!chunks) return;
        chunks.push(chunk);
        size += chunk.length;
        if (size > LARGE_BODY_BYTES) tenant ??= tenantInHead(chunks);
        if (tenant === undefined) return;
        if (size > MAX_BODY_BYTES) refuse(tooLarge());
        else if (this.buffered.take(tenant, size - counted)) counted = size;
        else refuse(Rejection.overloaded());
      });
      request.on('end', () => {
        if (chunks) resolve({ chunks, size, tenant, release });
        chunks = undefined;
        this.deadlines.delete(expire);
      });
      if (request.destroyed) closed();
      else request.on('close', closed);
    });
  }

  private sweepLater(): void {
    if (this.isSweepDue) return;
    this.isSweepDue = true;
    this.clock.after(SWEEP_MS, () => {
      this.isSweepDue = false;
      for (const [expire, deadline] of this.deadlines) if (this.clock.monotonic() >= deadline) expire();
      if (this.deadlines.size > 0) this.sweepLater();
    });
  }
}
