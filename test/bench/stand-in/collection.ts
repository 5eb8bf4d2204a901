import type { ServerResponse } from 'node:http';

export interface Event {
  version: number;
  line: Buffer;
}

const EXPIRED = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } };
const EVENTS_PER_WRITE = 16;

export const eventOf = (type: string, object, version: number): Event => {
  const stamped = { ...object, metadata: { ...object.metadata, resourceVersion: String(version) } };
  return { version, line: Buffer.from(`${JSON.stringify({ type, object: stamped })}\n`) };
};

/** The objects of one kind, kept as bytes so that serving them costs next to nothing, and its watches. */
export class Collection {
  readonly objects = new Map<string, Buffer>();
  /** The newest version that was published. */
  version = 1;
  /** How many lists were read to their end. */
  lists = 0;
  private events: Event[] = [];
  private listing: Buffer[] = [];
  private readonly watches = new Map<ServerResponse, () => void>();

  get isWatched() {
    return this.watches.size > 0;
  }

  page(limit: number, from: number) {
    if (from === 0) this.listing = [...this.objects.values()];
    const isLast = from + limit >= this.listing.length;
    if (isLast) this.lists++;
    const metadata = { resourceVersion: String(this.version), continue: isLast ? '' : String(from + limit) };
    const comma = Buffer.from(',');
    const items = this.listing.slice(from, from + limit).flatMap((item) => [comma, item]);
    const head = Buffer.from(`{"metadata":${JSON.stringify(metadata)},"items":[`);
    return Buffer.concat([head, ...items.slice(1), Buffer.from(']}')]);
  }

  publish(events: Event[]) {
    for (const event of events) this.events.push(event);
    this.version = this.events.at(-1)?.version ?? this.version;
    for (const send of this.watches.values()) send();
  }

  /** Sends no faster than the client reads, and closes on time. */
  watch(response: ServerResponse, after: number, seconds: number) {
    let next = this.events.findLastIndex(({ version }) => version <= after) + 1;
    const send = () => {
      while (next < this.events.length && !response.writableNeedDrain && !response.writableEnded) {
        const batch = this.events.slice(next, next + EVENTS_PER_WRITE);
        next += batch.length;
        response.write(Buffer.concat(batch.map(({ line }) => line)));
      }
    };
    const timer = setTimeout(() => response.end(), seconds * 1000);
    response.on('drain', send).on('close', () => {
      clearTimeout(timer);
      this.watches.delete(response);
    });
    response.flushHeaders();
    this.watches.set(response, send);
    send();
  }

  /** Ends every watch with a 410, which makes its client list again. */
  expire() {
    for (const response of this.watches.keys()) response.end(`${JSON.stringify(EXPIRED)}\n`);
    this.watches.clear();
    this.events = [];
  }
}
