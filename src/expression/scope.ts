import type { ClusterView } from '../inventory/cluster-view.js';
import type { TemplateListers } from '../inventory/watched-listers.js';
import { NO_FIELDS } from '../k8s/field-set.js';
import { groupKind, type KindRef } from '../k8s/kinds.js';
import { labelsOf, nameOf, namespaceOf, objectKey, type KubeObject } from '../k8s/kube-object.js';
import { EvaluationError, UnavailableError, type FieldPath } from '../util/errors.js';
import { textAt, type Json, type JsonObject, type Value } from '../util/json.js';
import { quote } from '../util/text.js';
import { CelValue } from './cel/index.js';
import type { RecordedRead } from './reads.js';
import type { Searches } from './regex.js';
import { SUSPENDED } from './suspension.js';
import { COMPUTED_ROOTS, containersIn, type ComputedRootName, type ContainerRoot } from './pod-roots.js';

/** Where a policy's expressions get the cluster from, and how long they may take. */
export interface EvalEnv {
  readonly view: ClusterView;
  /** Milliseconds since 1970. Absent for an index. */
  readonly now?: number;
  /** For the pod that a template will make. Absent where files are judged as they are written. */
  readonly listers?: TemplateListers;
  /** Asked now and then during a long evaluation. Absent for an index, whose result must not depend on time. */
  isOverdue?(): boolean;
}

export interface SubjectParts {
  readonly object: KubeObject;
  readonly oldObject?: KubeObject;
  readonly request?: JsonObject;
  /** For a body that has no metadata, such as the options of an exec. */
  readonly name?: string;
  readonly namespace?: string;
  readonly isNamespaceAssumed?: boolean;
  /** For the body of a subresource, such as an Eviction: the kind of the object that it is sent to. */
  readonly parentKind?: KindRef;
  /** Given when it is known; otherwise it is found when first read. */
  readonly namespaceObject?: KubeObject;
  /** For an index: the Node that the pod is filed by, or null if that goes by its name alone. */
  readonly node?: KubeObject | null;
}

export const isNamespace = (object: KubeObject): boolean =>
  textAt(object, 'kind') === 'Namespace' && textAt(object, 'apiVersion') === 'v1';

/** What is being judged: the roots that are the same for every policy. */
export class Subject {
  readonly object: KubeObject;
  readonly oldObject?: KubeObject;
  readonly request?: JsonObject;
  readonly name?: string;
  /** A Namespace is in itself, and any other cluster-scoped object is in `''`. */
  readonly namespace: string;
  readonly isNamespaceAssumed?: boolean;
  readonly parentKind?: KindRef;
  readonly node?: KubeObject | null;
  private knownNamespace?: KubeObject;
  private containerLists?: Partial<Record<ContainerRoot, readonly Json[]>>;
  private computedRoots?: Partial<Record<ComputedRootName, Json>>;

  constructor(
    parts: SubjectParts,
    readonly env: EvalEnv,
  ) {
    this.object = parts.object;
    this.oldObject = parts.oldObject;
    this.request = parts.request;
    this.name = parts.name;
    this.isNamespaceAssumed = parts.isNamespaceAssumed;
    this.parentKind = parts.parentKind;
    this.node = parts.node;
    const namespace = parts.namespace || namespaceOf(parts.object);
    const isItself = isNamespace(parts.object);
    this.namespace = isItself ? nameOf(parts.object) : namespace;
    this.knownNamespace = isItself ? parts.object : parts.namespaceObject;
  }

  get namespaceObject(): KubeObject | undefined {
    if (this.namespace) this.knownNamespace ??= this.env.view.namespace(this.namespace);
    return this.knownNamespace;
  }

  /** What a selector tests. A body's own labels are the requester's, so it has those of its object, if that exists. */
  get labels(): JsonObject | undefined {
    const object = this.parentKind ? this.parent(this.parentKind) : this.object;
    return object && labelsOf(object);
  }

  /** The object that a subresource belongs to, as the API server has it now. An inventory that lacks it is an error. */
  parent(kind: KindRef): KubeObject | undefined {
    const parent = this.findParent(kind);
    if (parent || this.env.view.canFetch) return parent;
    throw new EvaluationError(
      `${groupKind(kind)} ${objectKey(this.namespace, this.parentName)} is not in the inventory`,
    );
  }

  findParent(kind: KindRef): KubeObject | undefined {
    // The rules that read it have said which of its fields are to be kept.
    const requirement = { source: { kind, namespace: '' }, fields: NO_FIELDS, live: true };
    return this.env.view.find(requirement, this.namespace, this.parentName);
  }

  private get parentName(): string {
    return this.name || nameOf(this.object);
  }

  containers(root: ContainerRoot): readonly Json[] {
    this.containerLists ??= {};
    return (this.containerLists[root] ??= containersIn(this.object, root));
  }

  computed(root: ComputedRootName): Json {
    this.computedRoots ??= {};
    return (this.computedRoots[root] ??= COMPUTED_ROOTS[root].compute(this.object));
  }

  /** The same request about another version of the object. */
  about(object: KubeObject): Subject {
    const { oldObject, request, name, namespace, isNamespaceAssumed, parentKind, knownNamespace } = this;
    return new Subject(
      {
        object,
        oldObject,
        request,
        name,
        namespace,
        isNamespaceAssumed,
        parentKind,
        namespaceObject: knownNamespace,
      },
      this.env,
    );
  }
}

export interface Variable {
  readonly name: string;
  /** As the policy has it. */
  readonly definition: Json;
  readonly reads: readonly RecordedRead[];
  /** Whether it reads the `forEach` element, and so is computed again for each. */
  readonly perElement: boolean;
  compute(scope: Scope): Value | CelValue;
}

/** A value with its place in `object`, if it is from there. */
export interface Located {
  readonly value: Value;
  readonly place?: FieldPath;
}

// Enough for many passes over 10,000 containers, and too little for comparing each with each.
const MAX_STEPS = 2_000_000;
/** For going past an item or a key, which takes less than a value that is yielded or tested. */
export const STEPS_PER_GLANCE = 1 / 4;
/** Saying what is wrong goes over the same ground up to three times more. */
const PASSES_TO_EXPLAIN = 3;
const STEPS_BETWEEN_CLOCK_READS = 1024;

/** One policy's evaluation of one subject: its variables, bound names and budget. */
export class Scope {
  /** Values of the names in scope, by the slot that the compiler gave each. */
  readonly bound: Value[] = [];
  /** Their places; kept only while a failure is described. */
  readonly boundPlaces: (FieldPath | undefined)[] = [];
  /** Set by `--explain`, to collect what the evaluation saw. */
  notes?: string[];
  /** Objects that lookups pass over. */
  hides?: (object: KubeObject) => boolean;
  private computed?: Map<Variable, Value | CelValue>;
  /** Looking ahead would otherwise compute variables that read each other twice as often at every level. */
  private suspended?: Set<Variable>;
  private searched?: Searches;
  private steps = 0;
  private mostSteps = MAX_STEPS;
  private nextClockRead = STEPS_BETWEEN_CLOCK_READS;

  constructor(readonly subject: Subject) {}

  get view(): ClusterView {
    return this.subject.env.view;
  }

  get searches(): Searches {
    return (this.searched ??= new Map());
  }

  variable(variable: Variable): Value | CelValue {
    this.computed ??= new Map();
    if (this.computed.has(variable)) return this.computed.get(variable);
    const value = this.compute(variable);
    this.computed.set(variable, value);
    this.notes?.push(
      `variables.${variable.name} is ${quote(value instanceof CelValue ? value.toJson() : value)}`,
    );
    return value;
  }

  bind(slot: number, { value, place }: Located): void {
    this.bound[slot] = value;
    this.boundPlaces[slot] = place;
  }

  /** Moves on to a `forEach` element. */
  enter(slot: number, element: Located): void {
    this.bind(slot, element);
    this.suspended = undefined;
    for (const variable of this.computed?.keys() ?? [])
      if (variable.perElement) this.computed?.delete(variable);
  }

  /** The same evaluation of another version of the object; variables are computed afresh. */
  about(object: KubeObject): Scope {
    const scope = new Scope(this.subject.about(object));
    scope.notes = this.notes;
    scope.searched = this.searched;
    scope.steps = this.steps;
    scope.mostSteps = this.mostSteps;
    scope.nextClockRead = this.nextClockRead;
    return scope;
  }

  /** Charges work whose amount the object decides, so that no object can stall the server. */
  spend(steps: number): void {
    this.steps += steps;
    if (this.steps < this.nextClockRead) return;
    if (this.steps > this.mostSteps || this.subject.env.isOverdue?.()) {
      throw new EvaluationError('the object is too large for this rule to finish in time');
    }
    this.nextClockRead = this.steps + STEPS_BETWEEN_CLOCK_READS;
  }

  /** To be called when a condition has failed: a violation that was found must not be lost while it is put in words. */
  allowForExplaining(): void {
    this.mostSteps = MAX_STEPS + PASSES_TO_EXPLAIN * Math.min(this.steps, MAX_STEPS);
  }

  /**
   * Works out notes that take more evaluation than the verdict did. That must not change the verdict, so it has a budget
   * of its own, and says nothing if it fails or needs what has not been read.
   */
  aside(describe: () => string | readonly string[] | undefined): readonly string[] {
    const { notes, steps, mostSteps, nextClockRead, searched, suspended } = this;
    this.notes = undefined;
    this.resetBudget();
    try {
      return [describe() ?? []].flat();
    } catch (error) {
      if (error === SUSPENDED || error instanceof EvaluationError || error instanceof UnavailableError)
        return [];
      throw error;
    } finally {
      Object.assign(this, { notes, steps, mostSteps, nextClockRead, searched, suspended });
    }
  }

  /** Gives the next rule a full budget. */
  resetBudget(): void {
    this.steps = 0;
    this.mostSteps = MAX_STEPS;
    this.searched = undefined;
    this.suspended = undefined;
    this.nextClockRead = STEPS_BETWEEN_CLOCK_READS;
  }

  private compute(variable: Variable): Value | CelValue {
    if (this.suspended?.has(variable)) throw SUSPENDED;
    try {
      return variable.compute(this);
    } catch (error) {
      if (error === SUSPENDED) (this.suspended ??= new Set()).add(variable);
      throw error;
    }
  }
}
