// What imported Rego needs where CEL's own functions mean something else. Each has the name of its built-in.
import type { Overload } from '../library/overload.js';
import { REGO_COLLECTIONS } from './collections.js';
import { REGO_ENCODINGS } from './encodings.js';
import { REGO_NUMBERS } from './numbers.js';
import { REGO_PARSERS } from './parsers.js';
import { REGO_PATCH } from './patch.js';
import { REGO_POINTERS } from './pointers.js';
import { REGO_TEXT } from './text.js';
import { REGO_TIMES } from './times.js';

export const REGO: readonly Overload[] = [
  ...REGO_COLLECTIONS,
  ...REGO_NUMBERS,
  ...REGO_TEXT,
  ...REGO_PARSERS,
  ...REGO_ENCODINGS,
  ...REGO_TIMES,
  ...REGO_POINTERS,
  REGO_PATCH,
];
