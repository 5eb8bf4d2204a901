import type { Context, Diagnostic } from '../expression/context.js';
import { builtinCatalog } from '../k8s/builtins.js';
import {
  groupKind,
  kindName,
  POD,
  type ApiResource,
  type KindCatalog,
  type KindGroups,
  type KindRef,
} from '../k8s/kinds.js';
import { objectAt, type Value } from '../util/json.js';
import { nearest } from '../util/suggest.js';

/** What one name in a policy means in one cluster. */
interface Binding {
  /** Absent if the name means nothing, which is an error. */
  readonly kind?: KindRef;
  readonly problem?: Pick<Diagnostic, 'severity' | 'message'>;
}

/** The kind that a misspelt name may stand for. */
type Guess = (name: string, among: KindCatalog) => string | undefined;

const VERSION = /^v\d+((alpha|beta)\d+)?$/;
const SYNTAX = /^[A-Z][A-Za-z\d]*(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;
const PLURAL_SYNTAX = /^([a-z][a-z\d-]*)\.(?:(v\d+(?:(?:alpha|beta)\d+)?)\.)?([a-z\d][a-z\d.-]*)$/;
/** A guess compares a name with every kind, and a policy shows only its first 200 errors anyway. */
const MAX_GUESSES = 200;

const error = (message: string): Binding => ({ problem: { severity: 'error', message } });
const warned = (kind: KindRef, message: string): Binding => ({
  kind,
  problem: { severity: 'warning', message },
});

const likelyKind: Guess = (name, catalog) => {
  const resources = [...builtinCatalog.preferred, ...catalog.preferred];
  const [first = ''] = name.toLowerCase().split('.');
  const byPlural = resources.find(({ plural }) => plural === first);
  if (byPlural) return groupKind(byPlural);
  return nearest(name, resources.map(name.includes('.') ? groupKind : ({ kind }) => kind));
};

const named = (kind: string, catalog: KindCatalog): KindRef[] =>
  catalog.named(kind).filter(({ preferred }) => preferred);

function bindAssumed(meant: KindRef, catalog: KindCatalog): Binding {
  const others = named(meant.kind, catalog).filter(({ group }) => group !== meant.group);
  if (others.length === 0) return { kind: meant };
  return warned(
    meant,
    `"${meant.kind}" still means ${groupKind(meant)}, and not ${others.map(groupKind).sort().join(' or ')}, ` +
      `which the cluster serves; name the group by writing ${groupKind(meant)}`,
  );
}

function bindBare(kind: string, catalog: KindCatalog, guess: Guess): Binding {
  const assumed = catalog.assumedGroup(kind);
  if (assumed !== undefined) return bindAssumed({ group: assumed, kind }, catalog);

  const builtins = named(kind, builtinCatalog);
  const builtin = builtins.find(({ group }) => group === '') ?? builtins[0];
  const [found, other] = builtin ? [builtin] : named(kind, catalog);
  if (found && !other) return { kind: { group: found.group, kind } };
  if (found)
    return error(`"${kind}" is ambiguous; write one of: ${named(kind, catalog).map(groupKind).join(', ')}`);

  const likely = guess(kind, catalog);
  return likely
    ? error(`unknown kind "${kind}"; did you mean "${likely}"? A custom kind can be written with its group`)
    : error(`unknown kind "${kind}"; write a custom kind with its group, as in ${kind}.example.com`);
}

/** A custom kind by the name of its CRD, with or without a version. Until that is installed, the plural stands in. */
function bindPlural(name: string, catalog: KindCatalog): Binding | undefined {
  const [, plural, version, group] = PLURAL_SYNTAX.exec(name) ?? [];
  if (!plural || !group?.includes('.') || builtinCatalog.findByPlural(group, plural)) return undefined;
  const kind = catalog.findByPlural(group, plural)?.kind ?? plural;
  return { kind: { group, kind, ...(version && { version }) } };
}

/** Reads `Pod`, `Deployment.apps`, `HorizontalPodAutoscaler.v1.autoscaling` or `certificates.cert-manager.io`. */
function bind(name: string, catalog: KindCatalog, guess: Guess): Binding {
  const byPlural = bindPlural(name, catalog);
  if (byPlural) return byPlural;
  if (!SYNTAX.test(name)) {
    const likely = guess(name, catalog);
    return error(
      `"${name}" is not a kind; ${likely ? `did you mean "${likely}"?` : 'write Kind, Kind.group or Kind.v1.group'}`,
    );
  }
  const [kind = '', ...rest] = name.split('.');
  if (rest.length === 0) return bindBare(kind, catalog, guess);

  const version = VERSION.test(rest[0] ?? '') ? rest.shift() : undefined;
  const ref = { group: rest.join('.'), kind, ...(version && { version }) };
  if (catalog.find({ group: ref.group, kind })) return { kind: ref };
  // Custom groups have a dot, and their CRD may be on its way. Anything near a known kind is more likely a typo.
  const mayBeBuiltin = !ref.group.includes('.') || ref.group.endsWith('k8s.io');
  const likely = mayBeBuiltin ? guess(groupKind(ref), builtinCatalog) : undefined;
  if (likely !== undefined && likely !== groupKind(ref))
    return warned(ref, `${name} is not served; did you mean "${likely}"?`);
  return ref.group.includes('.')
    ? { kind: ref }
    : warned(ref, `${name} is not served, so this matches nothing`);
}

/**
 * The kinds that one policy names, bound to those of one cluster. It is all that compiling knows of the cluster, so
 * the same spec and bindings always compile to the same policy.
 */
export class KindBindings {
  private readonly byName = new Map<string, Binding>();
  /** By `kindName`. */
  private readonly resources = new Map<string, ApiResource | undefined>();
  private readonly schemas = new Map<string, Value>();
  private readonly absent = new Set<string>();
  private readonly versions = new Map<string, readonly string[]>();

  constructor(names: Iterable<string>, catalog: KindCatalog) {
    let guesses = 0;
    const guess: Guess = (name, among) => (guesses++ < MAX_GUESSES ? likelyKind(name, among) : undefined);
    for (const name of new Set(names)) this.byName.set(name, bind(name, catalog, guess));
    // A rule may mean pods without naming them.
    for (const { kind } of [{ kind: POD }, ...this.byName.values()])
      if (kind) this.resources.set(kindName(kind), catalog.find(kind));
    for (const kind of [...this.byName.values()].flatMap((binding) => binding.kind ?? [])) {
      if (catalog.lacks(kind)) this.absent.add(kindName(kind));
      this.schemas.set(kindName(kind), catalog.schemaOf(kind));
      this.versions.set(groupKind(kind), catalog.versionsOf(kind));
    }
  }

  get names(): string[] {
    return [...this.byName.keys()];
  }

  get absentKinds(): string[] {
    return [...this.absent];
  }

  /** What the bare names of custom kinds were found to mean. Only those can change with the cluster. */
  get bareKinds(): KindGroups {
    return Object.fromEntries(
      [...this.byName].flatMap(([name, { kind }]) =>
        name === kind?.kind && !builtinCatalog.find(kind) ? [[name, kind.group]] : [],
      ),
    );
  }

  /** Reports what is wrong with the name at `context`. */
  resolve(name: string, context: Context): KindRef | undefined {
    const binding = this.byName.get(name);
    if (!binding) throw new Error(`${name} was not bound; the rule type's kindNames must give it`);
    const { kind, problem } = binding;
    if (problem) context[problem.severity === 'error' ? 'error' : 'warn'](problem.message);
    return kind;
  }

  /** Reports nothing. */
  kindNamed(name: string): KindRef | undefined {
    return this.byName.get(name)?.kind;
  }

  resolveAll(names: readonly string[], context: Context): KindRef[] {
    return names.flatMap((name, index) => this.resolve(name, context.at(index)) ?? []);
  }

  /** Whether the cluster is known not to serve it. Offline, a kind may be served though no CRD is given. */
  isAbsent(kind: KindRef): boolean {
    return this.absent.has(kindName(kind));
  }

  versionsOf(kind: KindRef): readonly string[] {
    return this.versions.get(groupKind(kind)) ?? [];
  }

  /** That of its CRD, if that was read. Only warnings may depend on it, since a replica reads none. */
  schemaOf(kind: KindRef): Value {
    return this.schemas.get(kindName(kind));
  }

  /** Undefined for a kind that the cluster doesn't serve. */
  resourceOf(kind: KindRef): ApiResource | undefined {
    return this.resources.get(kindName(kind));
  }
}

/** What the status of a policy or exception says that its bare names mean. */
export const recordedKinds = (document: Value): KindGroups =>
  Object.fromEntries(
    Object.entries(objectAt(document, 'status', 'kinds')).flatMap(([name, group]) =>
      typeof group === 'string' ? [[name, group]] : [],
    ),
  );
