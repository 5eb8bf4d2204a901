import { Baseline } from '../files/baseline/baseline.js';
import type { Identified } from '../files/baseline/identity.js';
import type { Action } from '../policy/schema.js';
import { numeral } from '../util/text.js';
import type { Notice, ReportedFinding } from './findings.js';

const FAILING = {
  deny: ['Deny'],
  warn: ['Deny', 'Warn'],
  audit: ['Deny', 'Warn', 'Audit'],
} satisfies Record<string, Action[]>;

export interface ThresholdOptions {
  /** Without it, no finding fails the run. */
  readonly failOn?: keyof typeof FAILING;
  /** Warnings fail too: those of rules, and those about the input. */
  readonly strict?: boolean;
  /** The path of an earlier report. */
  readonly baseline?: string;
}

type Judged = Pick<ReportedFinding, 'action' | 'baselineState'>;

/** Decides what fails a run. The exit status and JUnit both ask here, so that they can't disagree. */
export class Threshold {
  readonly baseline?: Baseline;
  private readonly actions: readonly Action[];
  private readonly warnings: string[] = [];
  private readonly counts = { new: 0, unchanged: 0 };
  private hasFailure = false;

  constructor(private readonly options: ThresholdOptions) {
    const { failOn, strict, baseline } = options;
    this.actions = [...(failOn ? FAILING[failOn] : []), ...(strict ? FAILING.warn : [])];
    if (baseline !== undefined) this.baseline = Baseline.read(baseline);
  }

  readonly warn = (line: string): void => {
    console.error(line);
    this.warnings.push(line);
  };

  readonly fails = ({ action, baselineState }: Judged): boolean =>
    baselineState !== 'unchanged' && this.actions.includes(action);

  /** To be called once for each finding. With a baseline, it gives the finding its `baselineState`. */
  judge<Found extends Identified & Judged>(found: Found): Found & Judged {
    const baselineState = this.baseline && (this.baseline.excuses(found) ? 'unchanged' : 'new');
    const judged = baselineState ? { ...found, baselineState } : found;
    if (baselineState) this.counts[baselineState]++;
    this.hasFailure ||= this.fails(judged);
    return judged;
  }

  get hasFailed(): boolean {
    return this.hasFailure || this.notices.some(({ fails }) => fails);
  }

  get notices(): Notice[] {
    return this.warnings.map((message) => ({
      level: 'warning',
      message,
      fails: this.options.strict === true,
    }));
  }

  /** In SARIF's words. Undefined without a baseline. */
  get comparison(): Record<'new' | 'unchanged' | 'absent', number> | undefined {
    return this.baseline && { ...this.counts, absent: this.baseline.unmatched };
  }

  /** The last line of a report in text, if there is a baseline. */
  get comparisonLines(): string[] {
    const { comparison: counts } = this;
    if (!counts) return [];
    const [added, unchanged, absent] = [
      numeral(counts.new),
      numeral(counts.unchanged),
      numeral(counts.absent),
    ];
    return [
      `Against the baseline: ${added} new, ${unchanged} unchanged and not shown, ${absent} no longer found.`,
    ];
  }
}
