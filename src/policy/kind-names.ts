import { BYTES } from '../expression/compile-cost.js';
import type { Context } from '../expression/context.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { groupKind, type KindCatalog, type KindGroups, type KindRef } from '../k8s/kinds.js';
import { objectAt, type Value } from '../util/json.js';
import { nearest } from '../util/suggest.js';

const VERSION = /^v\d+((alpha|beta)\d+)?$/;
const SYNTAX = /^[A-Z][A-Za-z\d]*(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;

function likelyKind(name: string, catalog: KindCatalog, context: Context): string | undefined {
  const resources = [...builtinCatalog.preferred, ...catalog.preferred];
  context.spend(BYTES.comparison * resources.length);
  const [first = ''] = name.toLowerCase().split('.');
  const byPlural = resources.find(({ plural }) => plural === first);
  if (byPlural) return groupKind(byPlural);
  return nearest(name, resources.map(name.includes('.') ? groupKind : ({ kind }) => kind));
}

const named = (kind: string, catalog: KindCatalog): KindRef[] =>
  catalog.named(kind).filter(({ preferred }) => preferred);

function resolveAssumed(meant: KindRef, catalog: KindCatalog, context: Context): KindRef {
  const others = named(meant.kind, catalog).filter(({ group }) => group !== meant.group);
  if (others.length > 0) {
    context.warn(
      `"${meant.kind}" still means ${groupKind(meant)}, and not ${others.map(groupKind).sort().join(' or ')}, ` +
        `which the cluster serves; name the group by writing ${groupKind(meant)}`,
    );
  }
  return meant;
}

function resolveBare(kind: string, catalog: KindCatalog, context: Context): KindRef | undefined {
  const assumed = catalog.assumedGroup(kind);
  if (assumed !== undefined) return resolveAssumed({ group: assumed, kind }, catalog, context);

  const builtins = named(kind, builtinCatalog);
  const builtin = builtins.find(({ group }) => group === '') ?? builtins[0];
  const [found, other] = builtin ? [builtin] : named(kind, catalog);
  if (found && !other) return { group: found.group, kind };

  const likely = likelyKind(kind, catalog, context);
  if (found)
    context.error(`"${kind}" is ambiguous; write one of: ${named(kind, catalog).map(groupKind).join(', ')}`);
  else if (likely)
    context.error(
      `unknown kind "${kind}"; did you mean "${likely}"? A custom kind can be written with its group`,
    );
  else context.error(`unknown kind "${kind}"; write a custom kind with its group, as in ${kind}.example.com`);
  return undefined;
}

function resolve(name: string, catalog: KindCatalog, context: Context): KindRef | undefined {
  if (!SYNTAX.test(name)) {
    const likely = likelyKind(name, catalog, context);
    context.error(
      `"${name}" is not a kind; ${likely ? `did you mean "${likely}"?` : 'write Kind, Kind.group or Kind.v1.group'}`,
    );
    return undefined;
  }
  const [kind = '', ...rest] = name.split('.');
  if (rest.length === 0) return resolveBare(kind, catalog, context);

  const version = VERSION.test(rest[0] ?? '') ? rest.shift() : undefined;
  const ref = { group: rest.join('.'), kind, ...(version && { version }) };
  if (!catalog.find({ group: ref.group, kind })) {
    // Custom groups have a dot, and their CRD may be on its way. Anything near a known kind is more likely a typo.
    const mayBeBuiltin = !ref.group.includes('.') || ref.group.endsWith('k8s.io');
    const likely = mayBeBuiltin ? likelyKind(groupKind(ref), builtinCatalog, context) : undefined;
    if (likely !== undefined && likely !== groupKind(ref)) {
      context.warn(`${name} is not served; did you mean "${likely}"?`);
    } else if (!ref.group.includes('.')) {
      context.warn(`${name} is not served, so this matches nothing`);
    }
  }
  return ref;
}

/** Reads `Pod`, `Deployment.apps` or `HorizontalPodAutoscaler.v1.autoscaling`. */
export function resolveKind(name: string, catalog: KindCatalog, context: Context): KindRef | undefined {
  const kind = resolve(name, catalog, context);
  context.recordKind(name, kind);
  return kind;
}

export const resolveKinds = (names: readonly string[], catalog: KindCatalog, context: Context): KindRef[] =>
  names.flatMap((name, index) => resolveKind(name, catalog, context.at(index)) ?? []);

/** What the bare names of custom kinds were found to mean. Only those can change with the cluster. */
export const bareKindsIn = ({ kinds }: Context): KindGroups =>
  Object.fromEntries(
    [...kinds].flatMap(([name, kind]) =>
      name === kind?.kind && !builtinCatalog.find(kind) ? [[name, kind.group]] : [],
    ),
  );

/** What the status of a policy or exception says that its bare names mean. */
export const recordedKinds = (document: Value): KindGroups =>
  Object.fromEntries(
    Object.entries(objectAt(document, 'status', 'kinds')).flatMap(([name, group]) =>
      typeof group === 'string' ? [[name, group]] : [],
    ),
  );
