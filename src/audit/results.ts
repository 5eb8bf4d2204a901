import type { Region } from '../files/regions.js';
import type { LocatedError } from '../files/source.js';
import type { ResourceRef } from '../k8s/kube-object.js';
import type { Action, Severity } from '../policy/schema.js';
import { truncate } from '../util/text.js';

/** What one rule says against one stored object: a violation, or that it can't be decided. */
export interface Result {
  readonly isError: boolean;
  readonly policy: string;
  readonly rule: string;
  readonly action: Action;
  readonly severity?: Severity;
  readonly message: string;
  readonly field?: string;
  /** `field` with the items of lists by name, if the auditor `namesItems` and any has one. */
  readonly fieldByName?: string;
  /** The group that is over a `limit`. `resource` is then its first member. */
  readonly group?: string;
  readonly dueToDefault?: true;
  readonly resource: ResourceRef;
  readonly uid?: string;
  /** For an object from a file, when locations were asked for. */
  readonly region?: Region;
  /** In an audit by workload, where `resource` is the workload: how many of its objects have this result. */
  readonly objects?: number;
  /** Likewise, the object that `field` and `message` are about, if that is not the workload itself. */
  readonly foundIn?: ResourceRef;
  readonly baselineState?: 'new' | 'unchanged';
}

export interface RuleNote {
  readonly policy: string;
  readonly rule: string;
  readonly reason: string;
}

/** A rule that did not see every object that it should have. */
export interface Gap extends RuleNote {
  /** The `groupKind` of the objects that went unjudged; absent if they could be of any kind. */
  readonly kind?: string;
}

/** How far a scan reached. Complete once the scan has ended. */
export interface Coverage {
  /** How many objects were of a kind that some rule judges. */
  objects: number;
  readonly skipped: RuleNote[];
  readonly gaps: Gap[];
  /** The files and documents that were passed over. Every rule then has a gap. */
  readonly unreadable: LocatedError[];
}

export interface Progress {
  /** The kind or the file that is being read. */
  readonly subject: string;
  readonly done: number;
  readonly total?: number;
}

/** Yields results in small batches, and holds none of them. It waits while its reader does. */
export type Scan = AsyncGenerator<readonly Result[], void>;

const LONGEST_TEXT = 512;

/**
 * A short copy: a mere slice would keep the whole text alive. It has no lone surrogate, which would come back from
 * the API server changed, so that what was stored would never look the same.
 */
export const storable = (text: string): string => Buffer.from(truncate(text, LONGEST_TEXT)).toString();

/** With every text that an object's author chooses cut short. The name of a Role, for one, may be of any length. */
export const abridgedResult = ({ message, field, group, resource, ...rest }: Result): Result => ({
  ...rest,
  message: storable(message),
  field: field && storable(field),
  group: group && storable(group),
  resource: { ...resource, name: storable(resource.name) },
});

export const reasonsOf = (notes: readonly RuleNote[]): string[] => [
  ...new Set(notes.map(({ reason }) => reason)),
];
