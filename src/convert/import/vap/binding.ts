import { groupKind, kindOf } from '../../../k8s/kinds.js';
import { keyOf } from '../../../k8s/kube-object.js';
import type { RuleSpec } from '../../../policy/schema.js';
import type { JsonObject } from '../../../util/json.js';
import {
  convertResourceRules,
  convertSelectors,
  judgesDeletes,
  judgesNamespaces,
} from '../admission-policy/match-resources.js';
import { parameterSearch, type ParameterSearch } from '../admission-policy/parameters.js';
import { forEachMatch, strongestAction } from '../admission-policy/policy-layout.js';
import { Translation } from '../admission-policy/translation.js';
import { convertValidations, withoutNamespaceObject } from '../admission-policy/validations.js';
import { givenParameter } from './given-parameters.js';
import type { VapBinding, VapSpec } from './schema.js';

export interface BoundRules {
  readonly rules: readonly RuleSpec[];
  /** The parameter object, if it is to be copied into the policy. */
  readonly params?: JsonObject;
  readonly notes: readonly string[];
}

/** The API server takes missing parameters for a fault in the binding, and refuses whatever its actions are. */
function parametersRule({ name, paramRef }: VapBinding, search: ParameterSearch): RuleSpec[] {
  const { lookup, followsRequest } = search;
  const found = search.isFound(paramRef?.selector ? 'variables.params[0]' : 'variables.params');
  const hasNamespace = {
    path: 'namespace',
    exists: true,
    message: "its parameters are in the request's namespace, and this request has none",
  };
  const isNeeded = paramRef?.parameterNotFoundAction === 'Deny';
  if (!isNeeded && !followsRequest) return [];
  const check = isNeeded
    ? { variables: [{ name: 'params', lookup }], require: [found] }
    : { require: [hasNamespace] };
  return [{ name: `${name}-parameters`, action: 'Deny', ...check }];
}

/** A policy's rules under one of its bindings. `paramsAt` is how they read a parameter object that is copied. */
export function convertBinding(
  spec: VapSpec,
  binding: VapBinding,
  paramsAt: string,
  input: readonly JsonObject[],
): BoundRules {
  const { paramKind, failurePolicy } = spec;
  const { name, paramRef, matchResources } = binding;
  const { matches, notes: matchNotes } = convertResourceRules(spec.matchConstraints, matchResources, input);
  if (matches.length === 0)
    return { rules: [], notes: [...matchNotes, `no request fits both it and its binding ${name}`] };

  const notes = [...matchNotes];
  const params = givenParameter(paramKind, paramRef, input);
  const search =
    paramKind && paramRef && !params ? parameterSearch(paramKind, paramRef, input, []) : undefined;
  if (params)
    notes.push(
      `${groupKind(kindOf(params))} ${keyOf(params)} is copied into params; edit it there from now on`,
    );
  if (search)
    notes.push(
      `its parameters are looked up, so keep their ${groupKind(search.kind)} objects in the cluster`,
    );

  const translation = new Translation(spec.variables);
  if (params) translation.redirect('params', () => paramsAt);
  if (judgesNamespaces(matches)) translation.expectNamespaces();
  const { variables, forEach, when, require } = convertValidations(
    {
      ...spec,
      matchConditions: withoutNamespaceObject(spec.matchConditions, notes),
      paramKind: params ? undefined : paramKind,
      paramRef: paramRef && { ...paramRef, parameterNotFoundAction: 'Allow' },
      judgesDeletes: judgesDeletes(matches),
      path: ['spec'],
      input,
    },
    translation,
  );

  const action = strongestAction(binding.validationActions);
  // An error ends a rule, and unless it refuses the request it must not hide what a later validation finds.
  const isOneRule = require.length === 1 || (action === 'Deny' && failurePolicy === 'Fail');
  const rules = (isOneRule ? [require] : require.map((one) => [one])).map((conditions, index): RuleSpec => ({
    name: isOneRule ? name : `${name}-${index + 1}`,
    action,
    variables,
    forEach,
    when,
    require: conditions,
  }));
  const guards = search && failurePolicy === 'Fail' ? parametersRule(binding, search) : [];
  const selectors = convertSelectors(matchResources);
  return {
    rules: forEachMatch(
      [...guards, ...rules],
      matches.map((match) => ({ ...match, ...selectors })),
    ),
    params,
    notes,
  };
}
