import type { JsonObject } from '../../../../util/json.js';
import { Unconvertible, type Conversion, type ExceptionConversion } from '../../conversion.js';

/** Converts an object of the group `policies.kyverno.io`. */
export function convertCelKind(_object: JsonObject, _input: readonly JsonObject[]): Conversion | ExceptionConversion {
  throw new Unconvertible('Tallygate has nothing like it');
}
