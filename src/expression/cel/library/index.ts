import { REGO } from '../rego/index.js';
import { ADDRESSES } from './addresses.js';
import { AUTHORIZER } from './authorizer.js';
import { CONVERSIONS } from './conversions.js';
import { DOCUMENTS } from './documents.js';
import { TEXT_ENCODINGS } from './encodings.js';
import { FORMAT } from './format.js';
import { LISTS } from './lists.js';
import { MATH } from './math.js';
import { NAMED_FORMATS } from './named-formats.js';
import { OPERATOR_OVERLOADS } from './operators.js';
import { OPTIONALS } from './optionals.js';
import type { Overload } from './overload.js';
import { PATTERNS } from './patterns.js';
import { QUANTITIES } from './quantities.js';
import { SEMVER } from './semver.js';
import { STRINGS } from './strings.js';
import { TIME } from './time.js';
import { URLS } from './urls.js';
import { IMAGES } from './images.js';

const ALL = [
  OPERATOR_OVERLOADS,
  CONVERSIONS,
  STRINGS,
  FORMAT,
  TEXT_ENCODINGS,
  PATTERNS,
  MATH,
  SEMVER,
  NAMED_FORMATS,
  AUTHORIZER,
  LISTS,
  OPTIONALS,
  QUANTITIES,
  TIME,
  URLS,
  ADDRESSES,
  IMAGES,
  DOCUMENTS,
  REGO,
].flat();

/** Every overload, by name. */
export const LIBRARY: ReadonlyMap<string, readonly Overload[]> = new Map(
  ALL.map(({ name }) => [name, ALL.filter((overload) => overload.name === name)]),
);
