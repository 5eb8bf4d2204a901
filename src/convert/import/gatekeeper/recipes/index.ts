import { CLUSTER_STATE_RECIPES } from './cluster-state.js';
import { GENERAL_RECIPES } from './general.js';
import { POD_SECURITY_RECIPES } from './pod-security.js';
import type { Recipe } from './recipe.js';
import { RESOURCE_RECIPES } from './resources.js';

/** By Constraint kind. */
export const RECIPES: ReadonlyMap<string, Recipe> = new Map(
  Object.entries({
    ...GENERAL_RECIPES,
    ...RESOURCE_RECIPES,
    ...CLUSTER_STATE_RECIPES,
    ...POD_SECURITY_RECIPES,
  }),
);
