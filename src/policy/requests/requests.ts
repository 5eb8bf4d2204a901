import type { Context } from '../../expression/context.js';
import { fieldsOf, type RecordedRead } from '../../expression/reads.js';
import { isBuiltin } from '../../k8s/builtins.js';
import { reaches, unionOf, unionOfAll, type FieldSet } from '../../k8s/field-set.js';
import {
  BINDING,
  groupKind,
  NAMESPACE,
  POD,
  replicasFieldOf,
  sameKind,
  type KindRef,
} from '../../k8s/kinds.js';
import { BINDING_FIELDS, METADATA_FIELDS, type MetadataField } from '../../k8s/metadata-writes.js';
import type { Operation } from '../../k8s/review.js';
import { WHOLE_OBJECT_SUBRESOURCES } from '../../k8s/subresource-bodies.js';
import { WORKLOADS } from '../../k8s/workloads.js';
import { suggestion } from '../../util/suggest.js';
import type { KindBindings } from '../kind-bindings.js';

/**
 * What a rule sees of a request: its object; the pod of a workload's `template`, or that as `written`; the workload of a `scale`; the pod of
 * a Binding, as created on its node (`binding`) or as updated (`bound`); the pod of an `eviction`, as deleted;
 * or the `target` of the objects that its `match` is about.
 */
export type ViewKind =
  'object' | 'template' | 'written' | 'scale' | 'binding' | 'bound' | 'eviction' | 'target';

/** One sort of request. */
export interface RouteTarget {
  readonly kind: KindRef | '*';
  readonly subresource: string;
  readonly operation: Operation;
  readonly viewKind: ViewKind;
  /** False for a write that the rule only counts. */
  readonly isJudged: boolean;
  /** Only a request that changes one of these, and comes from no system component. */
  readonly onlyIfChanged?: readonly MetadataField[];
}

export const isOnTemplates = ({ viewKind }: RouteTarget): boolean =>
  viewKind === 'template' || viewKind === 'written';

/** A rule's `match`, as far as it says which requests are meant. */
export interface RequestMatch {
  readonly kinds: readonly KindRef[] | '*';
  readonly subresources?: readonly string[];
  readonly operations?: readonly Operation[];
  readonly defaultOperations: readonly Operation[];
  readonly podTemplates: false | 'template' | 'written';
  readonly followScale?: boolean;
  readonly followStatus?: boolean;
  readonly followEviction?: boolean;
  readonly followPodEdits?: boolean;
  /** The verdict depends on who makes a change, and not on what the change is. */
  readonly isAboutRequester: boolean;
}

/** Subresources that change an object without a request for the object itself. */
type Equivalent = 'pod edits' | 'scale' | 'status' | 'binding' | 'eviction';

const ALL_EQUIVALENTS: readonly Equivalent[] = ['pod edits', 'scale', 'status', 'binding', 'eviction'];
const POD_EDITS = ['ephemeralcontainers', 'resize'];
const CONNECTIONS = ['exec', 'attach', 'portforward', 'proxy'];
const CREATED_SUBRESOURCES = ['binding', 'eviction', 'token'];

export function possibleOperations(subresource: string): readonly Operation[] {
  if (subresource === '') return ['CREATE', 'UPDATE', 'DELETE'];
  if (CONNECTIONS.includes(subresource)) return ['CONNECT'];
  return CREATED_SUBRESOURCES.includes(subresource) ? ['CREATE'] : ['UPDATE'];
}

export const requestTo = (
  kind: RouteTarget['kind'],
  subresource: string,
  operation: Operation,
  viewKind: ViewKind = 'object',
): RouteTarget => ({ kind, subresource, operation, viewKind, isJudged: true });

export const mayBePod = (kind: RouteTarget['kind']): boolean => kind === '*' || sameKind(kind, POD);

/** The API server binds a pod through either. */
export const bindingRequests = (viewKind: ViewKind): RouteTarget[] => [
  requestTo(POD, 'binding', 'CREATE', viewKind),
  requestTo(BINDING, '', 'CREATE', viewKind),
];

/** The requests that one rule's `match` describes, from which each of its capabilities takes its routes. */
export class Requests {
  constructor(
    readonly match: RequestMatch,
    private readonly reads: readonly RecordedRead[],
    private readonly bindings: KindBindings,
    private readonly context: Context,
  ) {}

  /** Those that `match` names, with the subresources through which the same change can be made. `written` counts as read. */
  matched(equivalents = ALL_EQUIVALENTS, written?: FieldSet): RouteTarget[] {
    const { kinds, subresources = [''], podTemplates } = this.match;
    const targets = (kinds === '*' ? (['*'] as const) : kinds).flatMap((kind) =>
      subresources.flatMap((subresource) =>
        this.operationsOn(subresource).flatMap((operation) =>
          subresource === ''
            ? this.withEquivalents(kind, operation, equivalents, written)
            : [requestTo(kind, subresource, operation)],
        ),
      ),
    );
    return podTemplates ? [...targets, ...templatesOf(targets, podTemplates)] : targets;
  }

  /** Writes that count for the rule whoever makes them, whether or not `match` has them judged. */
  counted(kinds: readonly KindRef[], operations: readonly Operation[]): RouteTarget[] {
    return kinds
      .flatMap((kind) =>
        operations.flatMap((operation) => this.withEquivalents(kind, operation, ALL_EQUIVALENTS)),
      )
      .map((target) => ({ ...target, isJudged: false }));
  }

  warn(message: string): void {
    this.context.warn(message);
  }

  /** Kinds that are unknown or missing have been reported, and whatever was said of their requests would mislead. */
  error(message: string): void {
    if (this.match.kinds.length > 0) this.context.error(message);
  }

  /** Says so when `match` describes requests that the API server never sends. */
  check(): void {
    const { kinds, subresources = [''] } = this.match;
    for (const kind of kinds === '*' ? [] : kinds) {
      const known = this.bindings.resourceOf(kind)?.subresources;
      for (const subresource of subresources.filter(
        (name) => name !== '' && known && !known.includes(name),
      )) {
        this.context.warn(
          `${groupKind(kind)} has no subresource "${subresource}"${suggestion(subresource, known ?? [])}`,
        );
      }
    }
    if (subresources.every((subresource) => this.operationsOn(subresource).length === 0)) {
      const possible = [...new Set(subresources.flatMap(possibleOperations))].join(', ');
      this.error(
        `no request fits these operations and subresources; the possible operations are ${possible}`,
      );
    }
  }

  private operationsOn(subresource: string): readonly Operation[] {
    const { operations, defaultOperations } = this.match;
    const possible = possibleOperations(subresource);
    const wanted = operations ?? (subresource === '' ? defaultOperations : possible);
    return wanted.filter((operation) => possible.includes(operation));
  }

  private withEquivalents(
    kind: RouteTarget['kind'],
    operation: Operation,
    equivalents: readonly Equivalent[],
    written?: FieldSet,
  ): RouteTarget[] {
    if (kind !== '*' && sameKind(kind, BINDING))
      return operation === 'CREATE' ? bindingRequests('object') : [];
    const follows = (equivalent: Equivalent, by: Operation): boolean =>
      operation === by && equivalents.includes(equivalent);
    const fields = operation === 'UPDATE' ? this.metadataJudged(kind, written) : [];
    return [
      requestTo(kind, '', operation),
      ...(follows('pod edits', 'UPDATE') && mayBePod(kind) && this.match.followPodEdits !== false
        ? POD_EDITS.map((edit) => requestTo(POD, edit, operation))
        : []),
      ...(follows('scale', 'UPDATE') && this.followsScale(kind)
        ? [requestTo(kind, 'scale', operation, 'scale')]
        : []),
      ...(follows('status', 'UPDATE') ? onlyIfChanged(fields, this.statusRequests(kind)) : []),
      ...(follows('binding', 'UPDATE') && mayBePod(kind)
        ? onlyIfChanged(
            fields.filter((field) => BINDING_FIELDS.includes(field)),
            bindingRequests('bound'),
          )
        : []),
      ...(follows('eviction', 'DELETE') && mayBePod(kind) && this.match.followEviction
        ? [requestTo(POD, 'eviction', 'CREATE', 'eviction')]
        : []),
    ];
  }

  private followsScale(kind: RouteTarget['kind']): boolean {
    const { followScale, isAboutRequester } = this.match;
    if (kind === '*' || followScale === false) return false;
    const resource = this.bindings.resourceOf(kind);
    if (resource?.subresources.includes('scale') === false) return false;
    return (
      reaches(fieldsOf(this.reads, 'object'), replicasFieldOf(resource)) ||
      (isAboutRequester && followScale === true)
    );
  }

  private metadataJudged(kind: RouteTarget['kind'], written?: FieldSet): readonly MetadataField[] {
    if (this.match.followStatus === false) return [];
    if (this.match.isAboutRequester) return METADATA_FIELDS;
    // A Namespace is its own `namespaceObject`.
    const roots = [
      'object',
      'oldObject',
      ...(kind !== '*' && sameKind(kind, NAMESPACE) ? ['namespaceObject'] : []),
    ];
    const fields = unionOf(unionOfAll(roots.map((root) => fieldsOf(this.reads, root))), written);
    return METADATA_FIELDS.filter((field) => reaches(fields, ['metadata', field]));
  }

  /** One that `match` names is judged whatever it changes. */
  private statusRequests(kind: RouteTarget['kind']): RouteTarget[] {
    const has = (name: string): boolean =>
      kind === '*' ||
      (isBuiltin(kind) && this.bindings.resourceOf(kind)?.subresources.includes(name) === true);
    return ['status', 'finalize']
      .filter((name) => has(name) && !this.match.subresources?.includes(name))
      .map((name) => requestTo(kind, name, 'UPDATE'));
  }
}

const onlyIfChanged = (fields: readonly MetadataField[], targets: readonly RouteTarget[]): RouteTarget[] =>
  fields.length > 0 ? targets.map((target) => ({ ...target, onlyIfChanged: fields })) : [];

/** The writes of workloads that lead to these requests for pods. */
function templatesOf(targets: readonly RouteTarget[], viewKind: ViewKind): RouteTarget[] {
  const onPods = targets
    .filter(({ kind, subresource }) => subresource === '' && kind !== '*' && sameKind(kind, POD))
    .map(({ operation }) => operation);
  // To change a template is to create pods, so a rule on their CREATE needs the workload's UPDATE too.
  const making = onPods.includes('CREATE')
    ? (['CREATE', 'UPDATE'] as const)
    : onPods.filter((operation) => operation === 'UPDATE');
  const operations = viewKind === 'written' ? onPods : making;
  return WORKLOADS.flatMap(({ group, kind }) =>
    operations.map((operation) => requestTo({ group, kind }, '', operation, viewKind)),
  );
}

/** Whether the body of the request is the object that the rule is about, with its labels. */
export const carriesObject = ({ kind, subresource }: RouteTarget): boolean =>
  WHOLE_OBJECT_SUBRESOURCES.includes(subresource) && (kind === '*' || !sameKind(kind, BINDING));
