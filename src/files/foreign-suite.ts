// The contract between `tallygate test`, which has the engine, and the reader of another tool's suites.
import type { RuleError, Violation } from '../engine/verdict.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { JsonObject } from '../util/json.js';
import type { Problem } from './policy-files.js';
import type { Location, SourceDocument } from './source.js';

export interface Judgement {
  /** Whatever their action. */
  readonly violations: readonly Violation[];
  readonly errors: readonly RuleError[];
  /** Lines that say what each rule did. */
  readonly details: readonly string[];
}

/** Validates a resource or an AdmissionReview as it is written. Throws an InputError if it makes no request. */
export type Judge = (
  policies: readonly JsonObject[],
  object: KubeObject,
  inventory: readonly KubeObject[],
) => Promise<Judgement>;

export interface ForeignCase {
  readonly name: string;
  readonly location: Location;
  /** Gives lines that say what was not as expected, and none if the case passed. */
  readonly run: (judge: Judge) => Promise<readonly string[] | 'skipped'>;
}

export interface ForeignSuite {
  readonly name: string;
  readonly location: Location;
  readonly cases: readonly ForeignCase[];
  /** Running the cases may add to them. */
  readonly warnings: readonly Problem[];
}

export interface SuiteFormat {
  recognises(document: SourceDocument): boolean;
  /** Throws an InputError if the suite itself is malformed. */
  load(document: SourceDocument): ForeignSuite;
}
