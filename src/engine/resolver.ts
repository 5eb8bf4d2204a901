import { SUSPENDED } from '../expression/suspension.js';
import type { LiveQuery } from '../inventory/cluster-view.js';
import { sourceName } from '../inventory/feed.js';
import { accessQuestion } from '../k8s/api-server/access-review.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { EvaluationError, messageOf, UnavailableError } from '../util/errors.js';
import { canonical } from '../util/json.js';
import type { LiveReader } from './live-reader.js';

/** An object chooses the names that are looked up, so it could otherwise make one request into thousands. */
const MAX_LIVE_READS = 32;
/** Fewer, or a rule that asks for too many would use them all up at once, and fail the other policies' rules too. */
const MAX_WITH_LOOKING_AHEAD = 24;

function nameOfRead(query: LiveQuery): string {
  if (query.review) return `the authorizer's answer to ${accessQuestion(query.review)}`;
  return `${sourceName(query)} ${query.name === undefined ? '' : `named ${query.name}`}`.trim();
}

const keyOf = (query: LiveQuery): string => (query.review ? canonical(query.review) : nameOfRead(query));

type Answer = readonly KubeObject[] | Error;

/** Gives synchronous rules the reads from the API server of one request. Each is made once, for all of them. */
export class Resolver {
  private answers?: Map<string, Answer>;
  /** The read that suspended each rule. */
  private needed?: Map<string, LiveQuery>;
  /** What those rules went on to ask for. */
  private ahead?: Map<string, LiveQuery>;
  private isLookingAhead = false;
  private isDone = false;

  /** Without a reader, the inventory is all that there is. */
  constructor(private readonly reader?: LiveReader) {}

  get canFetch(): boolean {
    return this.reader !== undefined;
  }

  /** The answer, if it has been fetched. Otherwise it is noted for the next round trip, and the rule is suspended. */
  read(query: LiveQuery): readonly KubeObject[] {
    const key = keyOf(query);
    const answer = this.answers?.get(key);
    if (answer instanceof Error) throw answer;
    if (answer) return answer;
    if (this.isDone) throw new UnavailableError(`${nameOfRead(query)} has not been read`);

    const wanted = this.isLookingAhead
      ? (this.ahead ??= new Map<string, LiveQuery>())
      : (this.needed ??= new Map<string, LiveQuery>());
    if (wanted.has(key) || (this.answers?.size ?? 0) + wanted.size < MAX_LIVE_READS) wanted.set(key, query);
    else if (!this.isLookingAhead)
      throw new EvaluationError(`one request may cause at most ${MAX_LIVE_READS} reads from the API server`);
    this.isLookingAhead = true;
    throw SUSPENDED;
  }

  /** To be called when a rule has been suspended, and another is run in the same pass. */
  nextRule(): void {
    this.isLookingAhead = false;
  }

  /**
   * 1. Run the pass. If it is not suspended, that is the result.
   * 2. Fetch all that it asked for, at once. A read that fails is answered with its error.
   * 3. Go back to 1. Each round answers at least one of a bounded number of reads, so this ends.
   */
  async resolve<Result>(pass: () => Result | Promise<Result>, timeoutMs: () => number): Promise<Result> {
    while (true) {
      try {
        const result = await pass();
        this.isDone = true;
        return result;
      } catch (error) {
        if (error !== SUSPENDED) throw error;
      }
      await this.fetchWanted(timeoutMs());
    }
  }

  private async fetchWanted(timeoutMs: number): Promise<void> {
    const answers = (this.answers ??= new Map<string, Answer>());
    const wanted = new Map(this.needed);
    for (const [key, query] of this.ahead ?? [])
      if (answers.size + wanted.size < MAX_WITH_LOOKING_AHEAD) wanted.set(key, query);
    this.needed = this.ahead = undefined;
    this.isLookingAhead = false;
    await Promise.all(
      Array.from(wanted, async ([key, query]) => answers.set(key, await this.fetch(query, timeoutMs))),
    );
  }

  private async fetch(query: LiveQuery, timeoutMs: number): Promise<Answer> {
    try {
      if (timeoutMs <= 0) throw new Error('the request is out of time');
      return (await this.reader?.(query, timeoutMs)) ?? [];
    } catch (error) {
      if (error instanceof EvaluationError) return error;
      return new UnavailableError(`${nameOfRead(query)} can't be read: ${messageOf(error)}`);
    }
  }
}
