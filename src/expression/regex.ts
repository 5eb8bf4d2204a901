import { RE2JS } from 're2js';

/** What one evaluation has searched for so far, by pattern. Cost depends on this, and on no other history. */
export type Searches = Map<string, Account>;

export interface SearchBudget {
  readonly searches: Searches;
  spend(steps: number): void;
}

/** The steps that a search costs if it runs every instruction on every character. */
export type WorstCase = (instructions: number, length: number) => number;

interface Account {
  /** Of all the searches so far. */
  worstCase: number;
  paid: number;
  copy?: MeteredCopy;
}

/** Up to here an evaluation pays for the worst case, which takes less time than measuring would. */
const UNMEASURED_STEPS = 20_000;
const CHARACTERS_PER_STEP = 8;
const STEPS_PER_TRANSITION = 16;
const THREADS_PER_STEP = 8;
export const STEPS_PER_COMPILED_INSTRUCTION = 100;

// The text decides how many states an automaton grows, and the library would keep 8 MiB of them for each pattern.
const STATE_BYTES = { written: 2 ** 20, computed: 2 ** 16 };
const CACHE = { patterns: 512, instructions: 50_000 };
/** So that one pattern can't push all the others out. */
export const LARGEST_CACHED = 5000;

function limitStates(compiled: RE2JS, bytes: number): void {
  const { dfa } = compiled.re2();
  dfa.stateBudget = dfa.memBudget = bytes;
}

/** The part of re2js's thread simulation that its types leave out. */
interface Machine {
  step: (threads: { size: number }, ...rest: unknown[]) => void;
}

/**
 * A pattern compiled afresh, whose engine reports its work. Nearly every search takes a few nanoseconds a character,
 * but some texts make some patterns a hundred times slower, and only running it tells which.
 */
class MeteredCopy {
  readonly compiled: RE2JS;
  pay: (steps: number) => void = () => undefined;

  constructor(source: string) {
    this.compiled = RE2JS.compile(source);
    limitStates(this.compiled, STATE_BYTES.written);
    const engine = this.compiled.re2();

    const makeState = engine.dfa.makeState.bind(engine.dfa);
    engine.dfa.makeState = (instructions: readonly number[], flag, ids) => {
      const state = makeState(instructions, flag, ids) as { nfaStates: readonly number[] } | null;
      this.pay(STEPS_PER_TRANSITION + (state?.nfaStates ?? instructions).length);
      return state;
    };

    // Of the engines that say where a match is, only the thread simulation can be followed step by step.
    const execute = engine.executeEngine.bind(engine);
    engine.executeEngine = (input, from, anchor, captures: number): unknown =>
      captures > 0
        ? engine.doExecuteNFA(input, from, anchor, captures)
        : execute(input, from, anchor, captures);
    // It is made on its first use, and then reused.
    this.compiled.matcher('').find();
    const [machine] = engine.machinePool as [Machine];
    const step = machine.step.bind(machine);
    machine.step = (threads, ...rest) => {
      this.pay((1 + threads.size) / THREADS_PER_STEP);
      step(threads, ...rest);
    };
  }
}

/** Valid only until the next search. */
export type RegexMatch = Pick<ReturnType<RE2JS['matcher']>, 'start' | 'end' | 'group'>;

/** Undefined as soon as `maySearch`, given the length that is left, says no. */
function matchesIn<Found>(
  compiled: RE2JS,
  text: string,
  limit: number,
  read: (match: RegexMatch) => Found,
  maySearch: (length: number) => boolean,
): Found[] | undefined {
  const found: Found[] = [];
  const matcher = compiled.matcher(text);
  for (let end = -1; found.length < limit; end = matcher.end()) {
    // Each search may scan all that is left, even when its match is short.
    if (!maySearch(text.length - Math.max(end, 0))) return undefined;
    if (!matcher.find()) break;
    // Go skips an empty match that touches the one before.
    if (matcher.end() > end) found.push(read(matcher));
  }
  return found;
}

/** An RE2 pattern whose searches are paid for in steps: for the work that they do, and at most for the worst case. */
export class Regex {
  /** In instructions. */
  readonly size: number;
  private readonly compiled: RE2JS;

  /** Throws an `RE2JSException`. */
  constructor(
    private readonly source: string,
    stateBytes = STATE_BYTES.written,
  ) {
    this.compiled = RE2JS.compile(source);
    this.size = this.compiled.programSize();
    limitStates(this.compiled, stateBytes);
  }

  test(text: string, budget: SearchBudget, worstCase: WorstCase): boolean {
    const account = this.accountIn(budget);
    if (this.prepay(account, worstCase(this.size, text.length), budget)) return this.compiled.test(text);
    return this.measure(account, text, budget, ({ compiled }) => compiled.test(text));
  }

  get groups(): number {
    return this.compiled.groupCount();
  }

  /** The number of each group that has a name. */
  get namedGroups(): Readonly<Record<string, number>> {
    return this.compiled.namedGroups();
  }

  /** `read` may be called twice for a match. */
  findAll<Found>(
    text: string,
    limit: number,
    budget: SearchBudget,
    worstCase: WorstCase,
    read: (match: RegexMatch) => Found,
  ): Found[] {
    const account = this.accountIn(budget);
    const prepay = (length: number): boolean => this.prepay(account, worstCase(this.size, length), budget);
    const search = ({ compiled, pay }: MeteredCopy): Found[] | undefined => {
      if (!compiled.test(text)) return [];
      return matchesIn(compiled, text, limit, read, (length) => {
        account.worstCase += worstCase(this.size, length);
        pay(STEPS_PER_TRANSITION);
        return true;
      });
    };
    return (
      matchesIn(this.compiled, text, limit, read, prepay) ?? this.measure(account, text, budget, search) ?? []
    );
  }

  private accountIn({ searches }: SearchBudget): Account {
    let account = searches.get(this.source);
    if (!account) searches.set(this.source, (account = { worstCase: 0, paid: 0 }));
    return account;
  }

  /** False if the search is to be measured instead. */
  private prepay(account: Account, steps: number, budget: SearchBudget): boolean {
    account.worstCase += steps;
    if (account.worstCase > UNMEASURED_STEPS) return false;
    account.paid += steps;
    budget.spend(steps);
    return true;
  }

  private measure<Result>(
    account: Account,
    text: string,
    budget: SearchBudget,
    search: (copy: MeteredCopy) => Result,
  ): Result {
    const pay = (steps: number): void => {
      const due = Math.min(steps, account.worstCase - account.paid);
      account.paid += due;
      budget.spend(due);
    };
    pay(text.length / CHARACTERS_PER_STEP + (account.copy ? 0 : STEPS_PER_COMPILED_INSTRUCTION * this.size));
    const copy = account.copy ?? new MeteredCopy(this.source);
    // A search that runs out of steps leaves its engine half way through, so the copy is kept only after a whole one.
    account.copy = undefined;
    copy.pay = pay;
    const result = search(copy);
    account.copy = copy;
    return result;
  }
}

const cache = new Map<string, Regex>();
let cachedInstructions = 0;

/** For a pattern that is made from an object's text. They mostly repeat: one for each namespace, say. */
export function computedRegex(source: string): Regex {
  const known = cache.get(source);
  const regex = known ?? new Regex(source, STATE_BYTES.computed);
  if (regex.size > LARGEST_CACHED) return regex;
  if (!known) cachedInstructions += regex.size;
  cache.delete(source);
  cache.set(source, regex);
  for (const [oldest, { size }] of cache) {
    if (cache.size <= CACHE.patterns && cachedInstructions <= CACHE.instructions) break;
    cache.delete(oldest);
    cachedInstructions -= size;
  }
  return regex;
}
