import type { KindCatalog } from '../k8s/kinds.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { compilePolicy, describeDiagnostic } from '../policy/compile.js';
import { compileException } from '../policy/exception.js';
import { exemptWarnings } from '../policy/warnings/exempt.js';
import { deepEqual, own } from '../util/json.js';
import { asMessage, asWarnings, type AdmissionResponse } from './response.js';

/** Refuses a GatePolicy or GateException that doesn't compile, when it is written. */
export function reviewPolicy(
  { kind, object, oldObject }: AdmissionRequest,
  catalog: KindCatalog,
  exemptNamespaces: readonly string[] = [],
): AdmissionResponse {
  // One that got in broken can still be labelled, or lose a finalizer.
  if (oldObject && deepEqual(own(object, 'spec'), own(oldObject, 'spec'))) return { allowed: true };
  const { value, diagnostics } = (kind.kind === 'GateException' ? compileException : compilePolicy)(
    object,
    catalog,
  );
  const ofInstallation = value && 'rules' in value ? exemptWarnings(value, exemptNamespaces) : [];
  const lines = (wanted: string): string[] =>
    [...diagnostics, ...ofInstallation].filter(({ severity }) => severity === wanted).map(describeDiagnostic);
  return {
    allowed: value !== undefined,
    status: value ? undefined : { code: 400, reason: 'BadRequest', message: asMessage(lines('error')) },
    warnings: asWarnings(lines('warning')),
  };
}
