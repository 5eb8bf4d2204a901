import type { Context } from '../expression/context.js';
import { fieldsOf, type RecordedRead } from '../expression/reads.js';
import { childOf } from '../k8s/field-set.js';
import { BINDING, groupKind, POD, sameKind, type KindRef } from '../k8s/kinds.js';
import type { Operation } from '../k8s/review.js';
import { WORKLOADS } from '../k8s/workloads.js';
import { suggestion } from '../util/suggest.js';
import type { KindBindings } from './kind-bindings.js';

/** What a rule sees of a request: its object, or a pod or workload that is derived from it. */
export type ViewKind = 'object' | 'template' | 'scale' | 'binding';

/** One sort of request. */
export interface RouteTarget {
  readonly kind: KindRef | '*';
  readonly subresource: string;
  readonly operation: Operation;
  readonly viewKind: ViewKind;
  /** False for a write that the rule only counts. */
  readonly isJudged: boolean;
}

/** A rule's `match`, as far as it says which requests are meant. */
export interface RequestMatch {
  readonly kinds: readonly KindRef[] | '*';
  readonly subresources?: readonly string[];
  readonly operations?: readonly Operation[];
  readonly defaultOperations: readonly Operation[];
  readonly podTemplates: boolean;
  readonly followScale: boolean;
}

/** Subresources that change an object without an UPDATE of the object itself. */
type Equivalent = 'pod edits' | 'scale';

const ALL_EQUIVALENTS: readonly Equivalent[] = ['pod edits', 'scale'];
const POD_EDITS = ['ephemeralcontainers', 'resize'];
const CONNECTIONS = ['exec', 'attach', 'portforward', 'proxy'];
const CREATED_SUBRESOURCES = ['binding', 'eviction', 'token'];

function possibleOperations(subresource: string): readonly Operation[] {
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

  /** Those that `match` names, with the subresources through which the same change can be made. */
  matched(equivalents = ALL_EQUIVALENTS): RouteTarget[] {
    const { kinds, subresources = [''], podTemplates } = this.match;
    const targets = (kinds === '*' ? (['*'] as const) : kinds).flatMap((kind) =>
      subresources.flatMap((subresource) =>
        this.operationsOn(subresource).flatMap((operation) =>
          subresource === ''
            ? this.withEquivalentSubresources(kind, operation, equivalents)
            : [requestTo(kind, subresource, operation)],
        ),
      ),
    );
    return podTemplates ? [...targets, ...templatesOf(targets)] : targets;
  }

  /** Writes that count for the rule whoever makes them, whether or not `match` has them judged. */
  counted(kinds: readonly KindRef[], operations: readonly Operation[]): RouteTarget[] {
    return kinds
      .flatMap((kind) =>
        operations.flatMap((operation) => this.withEquivalentSubresources(kind, operation, ALL_EQUIVALENTS)),
      )
      .map((target) => ({ ...target, isJudged: false }));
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

  private withEquivalentSubresources(
    kind: RouteTarget['kind'],
    operation: Operation,
    equivalents: readonly Equivalent[],
  ): RouteTarget[] {
    if (kind !== '*' && sameKind(kind, BINDING))
      return operation === 'CREATE' ? bindingRequests('object') : [];
    const direct = requestTo(kind, '', operation);
    if (operation !== 'UPDATE') return [direct];
    if (kind === '*' || sameKind(kind, POD)) {
      const edits = equivalents.includes('pod edits') ? POD_EDITS : [];
      return [direct, ...edits.map((edit) => requestTo(POD, edit, operation))];
    }
    return equivalents.includes('scale') && this.isChangedByScale(kind)
      ? [direct, requestTo(kind, 'scale', operation, 'scale')]
      : [direct];
  }

  private isChangedByScale(kind: KindRef): boolean {
    if (!this.match.followScale || this.bindings.resourceOf(kind)?.subresources.includes('scale') === false)
      return false;
    const spec = childOf(fieldsOf(this.reads, 'object'), 'spec');
    return spec !== undefined && childOf(spec, 'replicas') !== undefined;
  }
}

/** The writes of workloads that lead to these requests for pods. */
function templatesOf(targets: readonly RouteTarget[]): RouteTarget[] {
  const onPods = targets
    .filter(({ kind, subresource }) => subresource === '' && kind !== '*' && sameKind(kind, POD))
    .map(({ operation }) => operation);
  // To change a template is to create pods, so a rule on their CREATE needs the workload's UPDATE too.
  const operations = onPods.includes('CREATE')
    ? (['CREATE', 'UPDATE'] as const)
    : onPods.filter((operation) => operation === 'UPDATE');
  return WORKLOADS.flatMap(({ group, kind }) =>
    operations.map((operation) => requestTo({ group, kind }, '', operation, 'template')),
  );
}
