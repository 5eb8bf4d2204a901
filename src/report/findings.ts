import type { PolicySet } from '../engine/policy-set.js';
import type { Identified } from '../files/baseline/identity.js';
import type { Problem } from '../files/policy-files.js';
import type { Region } from '../files/regions.js';
import type { LocatedError, Location } from '../files/source.js';
import type { Action, Severity } from '../policy/schema.js';
import { subjectOf } from './subject.js';

/** One thing that a command has found, as the formats that all commands share need it. */
export interface ReportedFinding extends Identified {
  readonly action: Action;
  readonly severity?: Severity;
  readonly message: string;
  /** Absent for what came from a cluster. */
  readonly region?: Region;
  readonly baselineState?: 'new' | 'unchanged';
}

/** Something about the run, and not about one object: an unreadable file, a skipped rule, a warning. */
export interface Notice {
  /** An error means that the report is incomplete. */
  readonly level: 'error' | 'warning' | 'note';
  readonly message: string;
  readonly location?: Location;
  readonly fails: boolean;
}

export interface FindingsReport {
  readonly command: string;
  readonly findings: Iterable<ReportedFinding> | AsyncIterable<ReportedFinding>;
  /** Whether a finding is one that the exit status is about. */
  readonly fails: (finding: ReportedFinding) => boolean;
  /** Asked for once the findings have ended. */
  readonly notices: () => readonly Notice[];
  /** For the descriptions of rules. */
  readonly policies?: PolicySet;
}

export const noticeOf = ({ message, location }: LocatedError): Notice => ({
  level: 'error',
  message,
  location,
  fails: true,
});

/** As JSON lists them. Undefined if there are none. */
export const unreadableEntries = (errors: readonly LocatedError[]): object[] | undefined =>
  errors.length > 0 ? errors.map(({ location, reason }) => ({ ...location, message: reason })) : undefined;

export const sentenceOf = ({ resource, message }: ReportedFinding): string =>
  resource ? `${subjectOf(resource)}: ${message}` : message;

function findingOf({ severity, field, message, file, line, column }: Problem): ReportedFinding {
  const start = { file, line, column };
  return {
    policy: 'lint',
    rule: severity,
    action: severity === 'error' ? 'Deny' : 'Warn',
    isError: severity === 'error',
    field: field || undefined,
    message: field ? `${field}: ${message}` : message,
    region: { start, end: { ...start, column: column + 1 } },
  };
}

/** What `lint` has found. */
export const problemsReport = (problems: readonly Problem[], strict = false): FindingsReport => ({
  command: 'lint',
  findings: problems.map(findingOf),
  fails: ({ action }) => strict || action === 'Deny',
  notices: () => [],
});
