import type { IncomingMessage } from 'node:http';

/** A call that gets an HTTP error instead of a review. */
export class Rejection extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Readonly<Record<string, string>> = {},
  ) {
    super(message);
  }

  /** The API server's client retries this by itself. */
  static overloaded(): Rejection {
    return new Rejection(429, 'Tallygate is overloaded; try again', { 'retry-after': '1' });
  }
}

const MIB = 1024 * 1024;
/** A review can hold two objects of 3 MiB. */
const MAX_BODY_BYTES = 8 * MIB;
const MAX_BUFFERED_BYTES = 48 * MIB;
/** Ordinary reviews are smaller, and go on being read while large ones are being shed. */
const ALWAYS_READ_BYTES = 64 * 1024;

const tooLarge = (): Rejection => new Rejection(413, `a review may have at most ${MAX_BODY_BYTES / MIB} MiB`);

/** Reads bodies, within a limit for each and for all together. What is refused is discarded as it arrives. */
export class BodyReader {
  private buffered = 0;

  read(request: IncomingMessage): Promise<string> {
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return Promise.reject(tooLarge());
    return new Promise((resolve, reject) => {
      let chunks: Buffer[] | undefined = [];
      let size = 0;
      const release = (): Buffer[] | undefined => {
        const held = chunks;
        if (held) this.buffered -= size;
        chunks = undefined;
        return held;
      };
      const refuse = (rejection: () => Rejection): void => {
        if (release()) reject(rejection());
      };

      request.on('data', (chunk: Buffer) => {
        if (!chunks) return;
        chunks.push(chunk);
        size += chunk.length;
        this.buffered += chunk.length;
        if (size > MAX_BODY_BYTES) refuse(tooLarge);
        else if (size > ALWAYS_READ_BYTES && this.buffered > MAX_BUFFERED_BYTES)
          refuse(() => Rejection.overloaded());
      });
      request.on('end', () => {
        const held = release();
        if (held) resolve((held.length === 1 && held[0] ? held[0] : Buffer.concat(held)).toString());
      });
      request.on('close', () => refuse(() => new Rejection(400, 'the body is incomplete')));
    });
  }
}
