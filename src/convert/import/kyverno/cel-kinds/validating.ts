import { z } from 'zod';
import { own, type JsonObject } from '../../../../util/json.js';
import { judgesDeletes, judgesNamespaces } from '../../admission-policy/match-resources.js';
import { forEachMatch, strongestAction } from '../../admission-policy/policy-layout.js';
import { Translation } from '../../admission-policy/translation.js';
import { convertValidations, validationsSchema } from '../../admission-policy/validations.js';
import { parseField, type Conversion, type Skipped } from '../../conversion.js';
import { controllersFor, readingTemplates } from './autogen.js';
import { celPolicySchema, SourcePolicy } from './source-policy.js';

const schema = celPolicySchema.extend({
  validations: validationsSchema,
  validationActions: z.array(z.enum(['Deny', 'Warn', 'Audit'])).default([]),
});

const moves = (field: string, inner: string): boolean =>
  field === 'spec' || (field === 'metadata' && inner !== 'namespace');

export function convertValidatingPolicy(
  object: JsonObject,
  input: readonly JsonObject[],
): Conversion | Skipped {
  const spec = parseField(schema, own(object, 'spec'), ['spec']);
  const { admission, background } = spec.evaluation;
  if (!admission.enabled && !background.enabled)
    return { skippedBecause: 'it runs neither at admission nor in the background' };
  const source = new SourcePolicy(object, spec, input);
  const controllers = controllersFor(
    spec.matchConstraints,
    spec.autogen?.podControllers?.controllers,
    source.notes,
  );
  const matches = source.matches(controllers);

  const translation = new Translation(spec.variables, (expression, path, self) =>
    source.dialect(readingTemplates(expression, controllers, moves, self), path, self),
  );
  if (judgesNamespaces(matches)) translation.expectNamespaces();
  const fields = convertValidations(
    { ...spec, judgesDeletes: judgesDeletes(matches), path: ['spec'], input },
    translation,
  );
  const action = spec.validationActions.length > 0 ? strongestAction(spec.validationActions) : 'Deny';
  source.notes.push(...translation.notes);
  if (action === 'Deny' && spec.failurePolicy === 'Ignore')
    source.notes.push(
      "under failurePolicy: Ignore, a validation that can't be evaluated admits the request, where Kyverno refuses it",
    );
  return source.conversion({
    action,
    runAt:
      admission.enabled === background.enabled ? undefined : [admission.enabled ? 'Admission' : 'Background'],
    existingViolations: 'Deny',
    rules: forEachMatch([{ name: 'validations', ...fields }], matches),
  });
}
