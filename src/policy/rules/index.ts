import { generate } from './generate.js';
import { limit } from './limit/limit.js';
import { mutate } from './mutate/mutate.js';
import { placement } from './placement.js';
import { rate } from './rate.js';
import { reference } from './reference/reference.js';
import { require } from './require.js';
import { unique } from './unique/unique.js';

/** By the field that a rule has for each. */
export const RULE_TYPES = { require, limit, unique, rate, reference, placement, mutate, generate };

export type RuleTypeName = keyof typeof RULE_TYPES;
export const RULE_TYPE_NAMES = Object.keys(RULE_TYPES) as RuleTypeName[];
