import { textAt, type Json } from '../util/json.js';

/** The control plane's own namespaces. GKE calls a webhook unsafe if it can be sent requests from either. */
export const DEFAULT_EXEMPT_NAMESPACES: readonly string[] = ['kube-system', 'kube-node-lease'];

/** Where the chart and `serve` put Tallygate unless they are told otherwise. */
export const DEFAULT_NAMESPACE = 'tallygate-system';

/** What an installation with no settings exempts. */
export const USUALLY_EXEMPT: readonly string[] = [...DEFAULT_EXEMPT_NAMESPACES, DEFAULT_NAMESPACE];

const isGlob = (name: string): boolean => /[*?]/.test(name);

/** The exemptions that a label selector can state. */
export const exemptNames = (exempt: readonly string[]): string[] => exempt.filter((name) => !isGlob(name));

const WILDCARDS: Record<string, string> = { '*': '[^:]*', '?': '[^:]' };

/** RE2 for any of these names and globs. It stops at a colon, as a namespace does in a ServiceAccount's user name. */
export function namespacePattern(exempt: readonly string[]): string {
  const sources = exempt.map((name) =>
    name.replace(/[\\^$.*+?()[\]{}|]/g, (sign) => WILDCARDS[sign] ?? `\\${sign}`),
  );
  return `(${sources.join('|')})`;
}

/** An entry of `matchConditions`: the API server goes on only with a request for which it is true. */
export type MatchCondition = Readonly<Record<'name' | 'expression', string>>;

const NOT_EXEMPT = 'not-in-an-exempt-namespace';

/** For the exemptions that a label selector can't state. A request about a Namespace counts as being in it. */
export function outsideExemptGlobs(exempt: readonly string[]): MatchCondition[] {
  const globs = exempt.filter(isGlob);
  if (globs.length === 0) return [];
  const pattern = JSON.stringify(`^${namespacePattern(globs)}$`);
  const expression = `!(has(request.namespace) && request.namespace.matches(${pattern}))`;
  return [{ name: NOT_EXEMPT, expression }];
}

/** The globs that `outsideExemptGlobs` has written into these conditions. */
export function exemptGlobsIn(conditions: readonly Json[]): string[] {
  const condition = conditions.find((one) => textAt(one, 'name') === NOT_EXEMPT);
  const sources = /"\^\((.+)\)\$"/.exec(textAt(condition, 'expression') ?? '')?.[1]?.split('|') ?? [];
  return sources.map((source) =>
    source.replaceAll('[^:]*', '*').replaceAll('[^:]', '?').replaceAll('\\', ''),
  );
}
