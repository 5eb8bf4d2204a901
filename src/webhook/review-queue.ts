import type { IncomingMessage } from 'node:http';
import { keepExactIn } from '../k8s/api-server/exact-integers.js';
import { isDeeperThan, MAX_DEPTH, parseRequest, type AdmissionRequest } from '../k8s/review.js';
import type { Clock } from '../util/clock.js';
import { InputError } from '../util/errors.js';
import { own, textAt, type Value } from '../util/json.js';
import type { Pacing } from '../util/pacer.js';
import { Slots } from '../util/slots.js';
import { BodyReader, LARGE_BODY_BYTES, type Body } from './body-reader.js';
import { Rejection } from './rejection.js';
import { Shares } from './shares.js';
import { tenantOf } from './tenant.js';
import { Turns } from './turns.js';

/** An API server lets 200 writes run at once by default. */
export const MAX_DECIDING = 1024;
const DECIDING = { open: MAX_DECIDING, reserved: 64, most: 2 * MAX_DECIDING };
/** Parsed, a body can take twenty times its size, and it stays so while it waits for a read or the ledger. */
const PARSED_BYTES = { each: 2 * 2 ** 20, all: 8 * 2 ** 20 };

const REVIEW_VERSIONS = ['admission.k8s.io/v1', 'admission.k8s.io/v1beta1'] as const;

export interface Review {
  readonly apiVersion: string;
  readonly request: AdmissionRequest;
}

export interface Terms {
  /** On the monotonic clock. */
  readonly receivedAt: number;
  readonly deadline: number;
  readonly readBy: number;
  /** Whose share it is counted against, if the review is not to be taken at its word. */
  readonly payer?: string;
}

function parseReview({ chunks }: Body): Review {
  try {
    const text = (chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks)).toString();
    const review = JSON.parse(text) as Value;
    if (isDeeperThan(review, MAX_DEPTH))
      throw new InputError(`it is nested more than ${MAX_DEPTH} levels deep`);
    keepExactIn(review, text);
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

/** Reads and parses reviews, and has them answered, within each tenant's share of memory and of time. */
export class ReviewQueue {
  private readonly bodies: BodyReader;
  private readonly deciding = new Shares(DECIDING);
  private readonly parsed: Slots;
  private readonly turns: Turns;

  constructor(private readonly clock: Clock) {
    this.bodies = new BodyReader(clock);
    this.parsed = new Slots(PARSED_BYTES, clock);
    this.turns = new Turns(clock);
  }

  /** Throws a `Rejection` for a review that is malformed, or past its tenant's share. */
  async take(
    call: IncomingMessage,
    { receivedAt, deadline, readBy, payer }: Terms,
    answer: (review: Review, pacer: Pacing) => Promise<void>,
  ): Promise<void> {
    const body = await this.bodies.read(call, readBy, payer);
    const isLarge = body.size > LARGE_BODY_BYTES;
    let review: Review | undefined;
    const tenant = body.tenant ?? tenantOf((review = parseReview(body)).request);
    // A review that starts in the last quarter of its time would likely time out, and use time that others need.
    const startBy = deadline - (deadline - receivedAt) / 4;
    const pacer = this.turns.pacerFor({ tenant, isLarge, startBy, deadline });
    // Only whole reviews count, so that stalled clients can't use the limit up.
    const isCounted = this.deciding.take(tenant, 1);
    let leave: (() => void) | undefined;
    try {
      if (!isCounted) throw Rejection.overloaded();
      if (isLarge) {
        leave = await this.parsed.take(tenant, body.size, startBy - this.clock.monotonic());
        if (!leave) throw Rejection.overloaded();
      }
      const turn = pacer.checkpoint();
      if (turn) {
        await turn;
        if (call.socket.destroyed) throw new Rejection(400, 'the caller has left');
      }
      await answer(review ?? parseReview(body), pacer);
    } finally {
      pacer.stop();
      leave?.();
      body.release();
      if (isCounted) this.deciding.giveBack(tenant, 1);
    }
  }
}
