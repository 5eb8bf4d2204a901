import type { Context } from '../expression/context.js';
import { builtinCatalog } from '../model/builtins.js';
import { groupKind, type KindCatalog, type KindRef } from '../model/kinds.js';
import { nearest } from '../model/suggest.js';

const VERSION = /^v\d+((alpha|beta)\d+)?$/;
const SYNTAX = /^[A-Z][A-Za-z\d]*(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;

function likelyKind(name: string, catalog: KindCatalog): string | undefined {
  const resources = [...builtinCatalog.preferred, ...catalog.preferred];
  const [first = ''] = name.toLowerCase().split('.');
  const byPlural = resources.find(({ plural }) => plural === first);
  if (byPlural) return groupKind(byPlural);
  return nearest(name, resources.map(name.includes('.') ? groupKind : ({ kind }) => kind));
}

function resolveBare(kind: string, catalog: KindCatalog, context: Context): KindRef | undefined {
  const named = (source: KindCatalog): KindRef[] =>
    source.preferred.filter((resource) => resource.kind === kind);
  const builtins = named(builtinCatalog);
  const builtin = builtins.find(({ group }) => group === '') ?? builtins[0];
  const [found, other] = builtin ? [builtin] : named(catalog);
  if (found && !other) return { group: found.group, kind };

  const likely = likelyKind(kind, catalog);
  if (found)
    context.error(`"${kind}" is ambiguous; write one of: ${named(catalog).map(groupKind).join(', ')}`);
  else if (likely)
    context.error(
      `unknown kind "${kind}"; did you mean "${likely}"? A custom kind can be written with its group`,
    );
  else context.error(`unknown kind "${kind}"; write a custom kind with its group, as in ${kind}.example.com`);
  return undefined;
}

/** Reads `Pod`, `Deployment.apps` or `HorizontalPodAutoscaler.v1.autoscaling`. */
export function resolveKind(name: string, catalog: KindCatalog, context: Context): KindRef | undefined {
  if (!SYNTAX.test(name)) {
    const likely = likelyKind(name, catalog);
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
    const likely = likelyKind(groupKind(ref), builtinCatalog);
    if (
      likely !== undefined &&
      likely !== groupKind(ref) &&
      (!ref.group.includes('.') || ref.group.endsWith('k8s.io'))
    ) {
      context.warn(`${name} is not served; did you mean "${likely}"?`);
    } else if (!ref.group.includes('.')) {
      context.warn(`${name} is not served, so this matches nothing`);
    }
  }
  return ref;
}

export const resolveKinds = (names: readonly string[], catalog: KindCatalog, context: Context): KindRef[] =>
  names.flatMap((name, index) => resolveKind(name, catalog, context.at(index)) ?? []);
