import { compilePolicy, describeDiagnostic } from '../engine/compile.js';
import { compileException } from '../engine/exception.js';
import { deepEqual, own } from '../model/json.js';
import type { KindCatalog } from '../model/kinds.js';
import type { AdmissionRequest } from '../model/review.js';
import { asMessage, asWarnings, type AdmissionResponse } from './response.js';

/** Refuses a GatePolicy or GateException that doesn't compile, when it is written. */
export function reviewPolicy(
  { kind, object, oldObject }: AdmissionRequest,
  catalog: KindCatalog,
): AdmissionResponse {
  // One that got in broken can still be labelled, or lose a finalizer.
  if (oldObject && deepEqual(own(object, 'spec'), own(oldObject, 'spec'))) return { allowed: true };
  const { value, diagnostics } = (kind.kind === 'GateException' ? compileException : compilePolicy)(
    object,
    catalog,
  );
  const lines = (wanted: string): string[] =>
    diagnostics.filter(({ severity }) => severity === wanted).map(describeDiagnostic);
  return {
    allowed: value !== undefined,
    status: value ? undefined : { code: 400, reason: 'BadRequest', message: asMessage(lines('error')) },
    warnings: asWarnings(lines('warning')),
  };
}
