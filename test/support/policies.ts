import { PolicySet } from '../../src/engine/policy-set.js';
import { StaticEngine, withDefaults } from '../../src/engine/static-engine.js';
import { parseDocuments } from '../../src/files/documents.js';
import { builtinCatalog } from '../../src/k8s/builtins.js';
import { parseRequest } from '../../src/k8s/review.js';
import { describeDiagnostic, compilePolicy } from '../../src/policy/compile.js';
import { compileException } from '../../src/policy/exception.js';
import { systemClock } from '../../src/util/clock.js';

/** A value, or the YAML for one. */
const parsed = (value) => (typeof value === 'string' ? parseDocuments(value, 'inline.yaml')[0].value : value);

const document = (kind, name, spec) => ({
  apiVersion: 'tallygate.dev/v1alpha1',
  kind,
  metadata: { name },
  spec: parsed(spec),
});
export const gatePolicy = (name, spec) => document('GatePolicy', name, spec);
export const gateException = (name, spec) => document('GateException', name, spec);

const compile = (value) =>
  (value.kind === 'GatePolicy' ? compilePolicy : compileException)(value, builtinCatalog);

/** Each as `severity place: message`. */
export const diagnosticsOf = (value) =>
  compile(value).diagnostics.map((found) => `${found.severity} ${describeDiagnostic(found)}`);

export function policySet(documents) {
  const compiled = (kind) =>
    documents
      .filter((value) => value.kind === kind)
      .map((value) => {
        const result = compile(value).value;
        if (!result) throw new Error(diagnosticsOf(value).join('\n'));
        return result;
      });
  return new PolicySet(compiled('GatePolicy'), compiled('GateException'));
}

export function staticEngineOf(documents, inventory = [], clock = systemClock) {
  const staticEngine = StaticEngine.empty(policySet(documents), builtinCatalog, clock, {
    phases: ['admission', 'audit', 'control'],
  });
  for (const object of inventory) staticEngine.store(object);
  return staticEngine;
}

/** A CREATE, or with `oldObject` an UPDATE. `more` holds any other fields of the review's request. */
export const requestFor = (object, more = {}) =>
  parseRequest({
    operation: more.oldObject ? 'UPDATE' : 'CREATE',
    object: withDefaults(object, builtinCatalog),
    ...more,
  });
