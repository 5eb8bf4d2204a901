import { builtinCatalog } from '../../k8s/builtins.js';
import { withCustomKinds } from '../../k8s/custom-kinds.js';
import type { KindCatalog } from '../../k8s/kinds.js';
import type { JsonObject } from '../../util/json.js';

const catalogs = new WeakMap<readonly JsonObject[], KindCatalog>();

/** The built-in kinds, and those of the CRDs in an import's input. Made once, since every object asks. */
export function kindsInInput(input: readonly JsonObject[]): KindCatalog {
  const catalog = catalogs.get(input) ?? withCustomKinds(builtinCatalog, input);
  catalogs.set(input, catalog);
  return catalog;
}
