import { z } from 'zod';
import { kindOf } from '../../../../k8s/kinds.js';
import { nameOf } from '../../../../k8s/kube-object.js';
import { own, type Json } from '../../../../util/json.js';
import { conditional, runtimeError, TRUE } from '../../../cel-printer.js';
import { parseField } from '../../conversion.js';
import { expressionTerm, substituted } from '../expressions/jmespath.js';
import type { Names } from '../expressions/names.js';
import { assumed, certain, chosen, fieldTerm, uncertain, onlyIf, type Term } from '../expressions/term.js';
import { apiCallSchema, type ContextEntry } from '../schema.js';
import { answerTerm, parseApiPath } from './api-calls.js';

const through = (jmesPath: string | undefined, current: Term, names: Names, isStrict = true): Term =>
  jmesPath ? expressionTerm(jmesPath, names.at('jmesPath'), { current, isStrict }) : current;

/** `result` where `found` is not null, and else the default, or an error. */
function ifFound(found: Term, result: Term, fallback: Json | undefined, why: string, names: Names): Term {
  if (fallback !== undefined)
    return chosen(found.present, result, substituted(fallback, names.at('default')));
  if (found.present === TRUE) return result;
  const value = conditional(found.present, result.value, runtimeError(why));
  const { shapes, hasNullItems, isPlain, options } = result;
  const more = { hasNullItems, isPlain, options, valid: found.present };
  return result.present === TRUE ? certain(value, shapes, more) : uncertain(value, shapes, more);
}

function callTerm(call: z.infer<typeof apiCallSchema>, name: string, names: Names): Term {
  if (call.service !== undefined) throw names.at('service').refusal('Tallygate calls no other service');
  if (call.method !== undefined && call.method !== 'GET')
    throw names.at('method').refusal('only a GET is translated; for an access review, use authorizer in CEL');
  return answerTerm(parseApiPath(call.urlPath ?? '', names.at('urlPath')), names.at('urlPath'), (answer) =>
    ifFound(
      answer,
      through(call.jmesPath, assumed(answer), names),
      call.default,
      `the object of ${name} does not exist`,
      names,
    ),
  );
}

const globalEntrySchema = z.object({
  apiCall: apiCallSchema.optional(),
  kubernetesResource: z
    .object({
      group: z.string().default(''),
      version: z.string(),
      resource: z.string(),
      namespace: z.string().optional(),
    })
    .optional(),
});

function globalTerm(reference: string, names: Names): Term {
  const entry = names.parts.input.find(
    (one) => kindOf(one).kind === 'GlobalContextEntry' && nameOf(one) === reference,
  );
  if (!entry) throw names.refusal(`the GlobalContextEntry ${reference} is not among the input; give it too`);
  const { apiCall = {}, kubernetesResource: resource } = parseField(
    globalEntrySchema,
    own(entry, 'spec'),
    names.place,
  );
  if (!resource) return callTerm(apiCall, reference, names);
  const { group, version, resource: plural, namespace } = resource;
  const path = {
    group,
    version,
    plural,
    namespace: namespace || undefined,
    query: new URLSearchParams(),
    holes: [],
  };
  return answerTerm(path, names, (answer) => fieldTerm(answer, 'items'));
}

function entryValue(entry: ContextEntry, names: Names): Term {
  const { name, configMap, apiCall, variable, globalReference } = entry;
  if (apiCall) return callTerm(apiCall, name, names.at('apiCall'));
  if (configMap) {
    const urlPath = `/api/v1/namespaces/${configMap.namespace || 'default'}/configmaps/${configMap.name}`;
    return callTerm({ urlPath }, name, names.at('configMap'));
  }
  if (globalReference) {
    const here = names.at('globalReference');
    return through(globalReference.jmesPath, globalTerm(globalReference.name, here), here);
  }
  if (!variable) throw names.at('imageRegistry').refusal('Tallygate asks no image registry');
  const here = names.at('variable');
  const isStrict = variable.default === undefined;
  const given =
    variable.value === undefined ? undefined : substituted(variable.value, here.at('value'), isStrict);
  const result = here.shortened(
    given
      ? through(variable.jmesPath, given, here, isStrict)
      : expressionTerm(variable.jmesPath ?? '', here.at('jmesPath'), { isStrict }),
    name,
  );
  const usable = isStrict ? result : onlyIf(result.valid ?? TRUE, result);
  return ifFound(usable, assumed(usable), variable.default, `${name} is null`, here);
}

/** Each entry can use those before it. */
export const withContext = (outer: Names, entries: readonly ContextEntry[] = []): Names =>
  entries.reduce(
    (names, entry, at) =>
      names.defining(entry.name, () => names.named(entryValue(entry, names.at('context', at)), entry.name)),
    outer,
  );
