import { hasStatus } from '../kube/client/api-error.js';
import { exponentialMs } from '../util/backoff.js';
import type { Clock } from '../util/clock.js';
import { messageOf } from '../util/errors.js';

/** What is to be done about one object. */
export interface Task {
  readonly key: string;
  /** Tasks of one group run one at a time, and groups take turns. */
  readonly group: string;
  /** When this changes, a task that failed is tried again at once. */
  readonly inputs: string;
  run(): Promise<void>;
  /** Told of a failure, unless it is the same as the last. */
  onFailure(message: string): void;
}

/** Thrown by a task that found the cluster to differ from the watches. Like losing a race, that is no failure. */
export class Postponed extends Error {}

interface Attempt {
  inputs: string;
  setbacks: number;
  failure?: string;
  retryAt: number;
  /** Each run moves this on by `FIGHT.everyMs`. */
  spentUntil: number;
}

interface TaskQueueOptions {
  readonly clock: Clock;
  readonly isElected: () => boolean;
  /** A task has ended, or one that was waiting is due: the caller is to work out its tasks afresh. */
  readonly onChange: () => void;
}

const AT_ONCE = 8;
/** Also after a success, since the watch takes a moment to show that the task is done. */
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 60_000;
/** Against another controller that answers each of our writes with its own. */
const FIGHT = { burst: 12, everyMs: 5000 };

/** Runs a controller's writes a few at a time. Each object fails, waits and is tried again on its own. */
export class TaskQueue {
  /** The group that was served longest ago comes first, and within it the task that comes last. */
  private waiting = new Map<string, Task[]>();
  /** By group. */
  private readonly running = new Map<string, { key: string; ended: Promise<void> }>();
  private readonly attempts = new Map<string, Attempt>();
  private cancelTimer?: () => void;
  private isStopped = false;

  constructor(private readonly options: TaskQueueOptions) {}

  failureOf({ key, inputs }: Task): string | undefined {
    const attempt = this.attempts.get(key);
    return attempt?.inputs === inputs ? attempt.failure : undefined;
  }

  /** Takes these, the most urgent first, in place of the tasks that have not begun. */
  replace(tasks: readonly Task[]): void {
    const { clock, onChange } = this.options;
    const now = clock.monotonic();
    this.forgetAllBut(new Set(tasks.map(({ key }) => key)), now);
    const due = new Map<string, Task[]>();
    let next = Infinity;
    for (const task of tasks.toReversed()) {
      if (this.running.get(task.group)?.key === task.key) continue;
      const dueAt = this.dueAt(task);
      if (dueAt > now) next = Math.min(next, dueAt);
      else if (!due.get(task.group)?.push(task)) due.set(task.group, [task]);
    }
    const order = [
      ...[...due.keys()].filter((group) => !this.waiting.has(group)).reverse(),
      ...this.waiting.keys(),
    ];
    this.waiting = new Map(order.map((group) => [group, due.get(group) ?? []]));
    this.cancelTimer?.();
    if (next < Infinity && !this.isStopped) this.cancelTimer = clock.after(next - now, onChange);
    this.startTasks();
  }

  /** Drops the tasks that have not begun, and resolves when the others have ended. */
  async clear(): Promise<void> {
    this.waiting.clear();
    await Promise.all([...this.running.values()].map(({ ended }) => ended));
  }

  /** Resolves when no task is under way. */
  stop(): Promise<void> {
    this.isStopped = true;
    this.cancelTimer?.();
    return this.clear();
  }

  private forgetAllBut(keys: ReadonlySet<string>, now: number): void {
    for (const [key, attempt] of this.attempts) {
      if (keys.has(key)) continue;
      if (attempt.spentUntil <= now) this.attempts.delete(key);
      else attempt.inputs = '';
    }
  }

  private dueAt({ key, inputs }: Task): number {
    const attempt = this.attempts.get(key);
    if (!attempt) return -Infinity;
    const afterFight = attempt.spentUntil - FIGHT.burst * FIGHT.everyMs;
    return attempt.inputs === inputs ? Math.max(attempt.retryAt, afterFight) : afterFight;
  }

  private startTasks(): void {
    if (this.isStopped || !this.options.isElected()) this.waiting.clear();
    // A group that is served moves to the end, where this loop meets it again and finds it running.
    for (const [group, tasks] of this.waiting) {
      if (this.running.size >= AT_ONCE) return;
      if (this.running.has(group)) continue;
      this.waiting.delete(group);
      const task = tasks.pop();
      if (!task) continue;
      this.waiting.set(group, tasks);
      this.running.set(group, { key: task.key, ended: this.run(task) });
    }
  }

  private async run(task: Task): Promise<void> {
    const setback = await task.run().then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    if (!this.isStopped) this.note(task, setback);
    this.running.delete(task.group);
    this.options.onChange();
    this.startTasks();
  }

  private note(task: Task, setback: { error: unknown } | undefined): void {
    const now = this.options.clock.monotonic();
    const last = this.attempts.get(task.key);
    const before = last?.inputs === task.inputs ? last : undefined;
    const setbacks = setback ? (before?.setbacks ?? 0) + 1 : 0;
    const isRace = setback?.error instanceof Postponed || hasStatus(setback?.error, 409);
    const failure = setback && (isRace ? before?.failure : messageOf(setback.error));
    if (failure !== undefined && failure !== before?.failure) task.onFailure(failure);
    this.attempts.set(task.key, {
      inputs: task.inputs,
      setbacks,
      failure,
      retryAt: now + exponentialMs(Math.max(0, setbacks - 1), FIRST_WAIT_MS, LONGEST_WAIT_MS),
      spentUntil: Math.max(last?.spentUntil ?? now, now) + FIGHT.everyMs,
    });
  }
}
