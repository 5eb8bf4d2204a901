// The variables that a suite's values set for one policy, rule and resource.
import { formatLocation } from '../../../../files/documents.js';
import { nameOf, type KubeObject } from '../../../../k8s/kube-object.js';
import type { FieldPath } from '../../../../util/errors.js';
import { isObject, type Json, type JsonObject } from '../../../../util/json.js';
import { Unconvertible } from '../../conversion.js';
import { namesOfRule } from './subject.js';
import type { SuiteFiles } from './suite-files.js';

export interface MockedValue {
  /** The variable's name, and then the fields within it. */
  readonly steps: readonly string[];
  readonly value: Json;
  readonly isForEach: boolean;
  refusal(why: string): Unconvertible;
}

/** A step that has dots is written in quotes. */
export const stepsOfKey = (key: string): string[] =>
  Array.from(key.matchAll(/"([^"]*)"|[^."]+/g), ([plain, quoted]) => quoted ?? plain);

const leavesOf = (steps: readonly string[], value: Json): Pick<MockedValue, 'steps' | 'value'>[] =>
  isObject(value) && Object.keys(value).length > 0
    ? Object.entries(value).flatMap(([key, inner]) => leavesOf([...steps, key], inner ?? null))
    : [{ steps, value }];

/** A later one overrides an earlier one. `blamed` is the place in the suite that a refusal points at. */
export function mocksFor(
  { values, valuesDocument }: SuiteFiles,
  policy: JsonObject,
  rule: JsonObject | undefined,
  resource: KubeObject,
  blamed: FieldPath,
): MockedValue[] {
  const mocksIn = (map: JsonObject = {}, ...place: FieldPath): MockedValue[] =>
    Object.entries(map).flatMap(([key, value]) => {
      const refusal = (why: string): Unconvertible => {
        const where = formatLocation(valuesDocument.locate([...place, key], { key: true }));
        return new Unconvertible(`${nameOf(resource)}: the value of ${key} at ${where} ${why}`, blamed);
      };
      const isForEach = place.at(-1) === 'foreachValues';
      return leavesOf(stepsOfKey(key), value ?? null).map((leaf) => ({ ...leaf, isForEach, refusal }));
    });
  const ofPolicy = (values.policies ?? []).flatMap(({ name, resources = [], rules = [] }, at) => {
    if (name !== nameOf(policy)) return [];
    return [
      ...resources.flatMap((one, index) =>
        one.name === nameOf(resource)
          ? mocksIn(one.values, 'policies', at, 'resources', index, 'values')
          : [],
      ),
      ...rules.flatMap((one, index) =>
        rule && namesOfRule(rule).includes(one.name)
          ? (['values', 'foreachValues'] as const).flatMap((field) =>
              mocksIn(one[field], 'policies', at, 'rules', index, field),
            )
          : [],
      ),
    ];
  });
  return [...mocksIn(values.globalValues, 'globalValues'), ...ofPolicy];
}
