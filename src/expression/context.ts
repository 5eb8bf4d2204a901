import { EACH } from '../k8s/field-set.js';
import { SyntaxProblem, type FieldPath } from '../util/errors.js';
import type { Json, Value } from '../util/json.js';
import { BYTES, MAX_POLICY_BYTES, TooCostlyError } from './compile-cost.js';
import type { Read, RecordedRead } from './reads.js';
import { COMPUTED_ROOTS, CONTAINER_ROOTS, isComputedRoot } from './pod-roots.js';
import type { Scope, Variable } from './scope.js';

export interface Diagnostic {
  readonly severity: 'error' | 'warning';
  readonly place: FieldPath;
  readonly message: string;
  /** Characters into the string at `place`. */
  readonly offset?: number;
  /** Whether the key at `place` is at fault, rather than its value. */
  readonly atKey?: boolean;
}

/** Where a bound name's value comes from. Nothing more precise can be said below an `opaque` origin. */
export interface Origin extends Read {
  readonly opaque?: boolean;
}

interface Binding {
  readonly slot: number;
  readonly origins: readonly Origin[];
}

/** Policies that bind one of these names were valid before it was a root, and so they hide it. */
export const HIDEABLE_ROOTS = [...Object.keys(COMPUTED_ROOTS), 'now', 'authorizer'];

export const ROOTS = [
  'object',
  'oldObject',
  'request',
  'namespace',
  'namespaceObject',
  'params',
  'variables',
  ...Object.keys(CONTAINER_ROOTS),
  ...HIDEABLE_ROOTS,
];

/** The `forEach` element: the root that variables record for it, and the slot that it is bound in. */
export const ELEMENT = '@element';
export const ELEMENT_SLOT = 0;

interface Collector {
  readonly reads: RecordedRead[];
  readonly seen: Set<RecordedRead>;
}

const collectorOf = (reads: RecordedRead[]): Collector => ({ reads, seen: new Set(reads) });

interface State {
  readonly place: FieldPath;
  readonly params: Json;
  readonly bindings: ReadonlyMap<string, Binding>;
  readonly nextSlot: number;
  readonly getNode?: (scope: Scope) => Value;
  readonly variables: ReadonlyMap<string, Variable>;
  readonly diagnostics: Diagnostic[];
  readonly collectors: readonly Collector[];
  readonly cost: { bytes: number; isFinal: boolean };
}

type ReadDetail = Omit<RecordedRead, 'root' | 'steps' | 'place'>;

/**
 * Where the compiler is in a policy, and what is in scope there. It collects problems instead of throwing, so
 * that an author sees them all at once, and it records every read, from which projections are derived.
 */
export class Context {
  private constructor(private readonly state: State) {}

  static start(params: Json, diagnostics: Diagnostic[]): Context {
    const empty = {
      bindings: new Map(),
      variables: new Map(),
      collectors: [],
      cost: { bytes: 0, isFinal: false },
    };
    return new Context({ ...empty, place: [], params, nextSlot: ELEMENT_SLOT + 1, diagnostics });
  }

  get place(): FieldPath {
    return this.state.place;
  }

  get params(): Json {
    return this.state.params;
  }

  get variables(): ReadonlyMap<string, Variable> {
    return this.state.variables;
  }

  /** Every name that a path may start with. */
  get names(): string[] {
    const bound = [...this.state.bindings.keys()].filter((name) => name !== ELEMENT);
    return [...ROOTS, ...(this.getNode ? ['node'] : []), ...bound];
  }

  /** Present where `node` is a root. */
  get getNode(): State['getNode'] {
    return this.state.getNode;
  }

  withNode(getNode: State['getNode']): Context {
    return this.with({ getNode });
  }

  /** Counts memory that the compiled policy will take, before it is taken. Throws a TooCostlyError past the bound. */
  spend(bytes: number): void {
    const { cost } = this.state;
    if (cost.isFinal) return;
    cost.bytes += bytes;
    if (cost.bytes > MAX_POLICY_BYTES) throw new TooCostlyError();
  }

  /** Ends the count, and returns it. What is compiled later, for a request, is that request's cost. */
  finish(): number {
    this.state.cost.isFinal = true;
    return this.state.cost.bytes;
  }

  at(...steps: FieldPath): Context {
    this.spend(BYTES.place);
    return this.with({ place: [...this.place, ...steps] });
  }

  /** The same scope at another place in the policy. */
  movedTo(place: FieldPath): Context {
    return this.with({ place });
  }

  /** Also adds what is read from here on to `reads`. */
  recordingInto(reads: RecordedRead[]): Context {
    return this.with({ collectors: [...this.state.collectors, collectorOf(reads)] });
  }

  /** Records into `reads` alone: for what is read only if something else is. */
  recordingOnlyInto(reads: RecordedRead[]): Context {
    return this.with({ collectors: [collectorOf(reads)] });
  }

  /** Neither reports problems nor records reads. */
  silenced(): Context {
    return this.with({ diagnostics: [], collectors: [] });
  }

  withVariable(variable: Variable): Context {
    return this.with({ variables: new Map(this.variables).set(variable.name, variable) });
  }

  withVariablesOf(other: Context): Context {
    return this.with({ variables: other.variables });
  }

  bind(name: string, origins: readonly Origin[] = []): [context: Context, slot: number] {
    const slot = this.state.nextSlot;
    return [
      this.with({ bindings: new Map(this.state.bindings).set(name, { slot, origins }), nextSlot: slot + 1 }),
      slot,
    ];
  }

  bindElement(name: string, origins: readonly Origin[]): Context {
    const binding = { slot: ELEMENT_SLOT, origins };
    return this.with({ bindings: new Map(this.state.bindings).set(name, binding).set(ELEMENT, binding) });
  }

  slotOf(name: string): number | undefined {
    return this.state.bindings.get(name)?.slot;
  }

  /** Restates a read in terms of the real roots. */
  resolve({ root, steps, opaque }: Origin): Origin[] {
    const binding = this.state.bindings.get(root);
    if (binding) {
      return binding.origins.map((from) =>
        from.opaque ? from : { ...from, steps: [...from.steps, ...steps], opaque },
      );
    }
    // It answers for the requester, so whatever holds for a rule that reads who that is holds for it too.
    if (root === 'authorizer')
      return [
        { root, steps: [], opaque: true },
        { root: 'request', steps: ['userInfo'], opaque: true, isImplied: true },
      ];
    const sources = isComputedRoot(root)
      ? COMPUTED_ROOTS[root].sources(steps)
      : root === 'node' && [['spec', 'nodeName']];
    if (sources) {
      const implied = sources.map((from) => ({ root: 'object', steps: from, opaque: true, isImplied: true }));
      return [{ root, steps, opaque }, ...implied];
    }
    if (root !== 'containers' && root !== 'workloadContainers') return [{ root, steps, opaque }];
    const inList = steps.length === 0 ? [] : ([EACH, ...steps.slice(1)] as const);
    return CONTAINER_ROOTS[root].map((list) => ({
      root: 'object',
      steps: ['spec', list, ...inList],
      opaque,
    }));
  }

  record(read: Origin, detail: ReadDetail = {}): void {
    for (const { root, steps, opaque, isImplied } of this.resolve(read)) {
      this.spend(BYTES.read);
      this.collect({
        root,
        steps,
        place: this.place,
        ...(!opaque && detail),
        ...(isImplied && { isImplied }),
      });
      if (root === 'variables') this.recordVariables(steps[0]);
    }
  }

  error(message: string, offset?: number): void {
    this.spend(BYTES.diagnostic);
    this.state.diagnostics.push({ severity: 'error', place: this.place, message, offset });
  }

  warn(message: string): void {
    this.spend(BYTES.diagnostic);
    this.state.diagnostics.push({ severity: 'warning', place: this.place, message });
  }

  /** Runs a parser, turning its SyntaxProblem into an error here. */
  attempt<Result>(parse: () => Result): Result | undefined {
    try {
      return parse();
    } catch (problem) {
      if (!(problem instanceof SyntaxProblem)) throw problem;
      this.error(problem.message, problem.offset);
      return undefined;
    }
  }

  /** Reading a variable reads whatever it does. */
  private recordVariables(name: Read['steps'][number] | undefined): void {
    for (const variable of this.variables.values()) {
      if (typeof name === 'string' && name !== variable.name) continue;
      if (variable.perElement && !this.state.bindings.has(ELEMENT)) {
        this.error(`variables.${variable.name} reads the forEach element, which is not bound yet here`);
        continue;
      }
      for (const read of variable.reads) {
        const isUnresolved = read.root === ELEMENT && this.resolve(read)[0]?.root !== ELEMENT;
        if (isUnresolved)
          this.movedTo(read.place).record(read, { shallow: read.shallow, presence: read.presence });
        else this.collect(read);
      }
    }
  }

  private collect(read: RecordedRead): void {
    this.spend(BYTES.reuse);
    // Variables that read each other would otherwise double the list at every level.
    for (const { reads, seen } of this.state.collectors) {
      if (!seen.has(read)) reads.push(read);
      seen.add(read);
    }
  }

  private with(changes: Partial<State>): Context {
    return new Context({ ...this.state, ...changes });
  }
}
