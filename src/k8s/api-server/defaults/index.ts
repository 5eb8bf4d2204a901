import type { ObjectEdit } from '../edit.js';
import { CORE_DEFAULTS } from './core.js';
import { GROUP_DEFAULTS } from './groups.js';
import { POD_DEFAULTS } from './pods.js';
import { WORKLOAD_DEFAULTS } from './workloads.js';

/** By the name of a type. Each is given a struct without its zero values, whose parts have their defaults already. */
export const DEFAULTS: ReadonlyMap<string, ObjectEdit> = new Map(
  Object.entries({ ...POD_DEFAULTS, ...CORE_DEFAULTS, ...WORKLOAD_DEFAULTS, ...GROUP_DEFAULTS }),
);
