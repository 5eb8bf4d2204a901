// An ExpansionTemplate has Gatekeeper judge what an object would make, as well as the object.
import { z } from 'zod';
import type { ObjectDocument } from '../../../../files/object-files.js';
import { groupKind, kindOf, POD, sameKind } from '../../../../k8s/kinds.js';
import { nameOf, namespaceOf, ownersOf, type KubeObject } from '../../../../k8s/kube-object.js';
import { workloadOf } from '../../../../k8s/workloads.js';
import { InputError } from '../../../../util/errors.js';
import { dig, isObject, objectAt, own } from '../../../../util/json.js';
import { parseField, Unconvertible } from '../../conversion.js';
import { messageAbout } from '../../driver.js';

const names = z.array(z.string()).default([]);
const expansionSchema = z.object({
  applyTo: z.array(z.object({ groups: names, versions: names, kinds: names })).min(1),
  templateSource: z.string().min(1),
  generatedGVK: z.object({ group: z.string().default(''), version: z.string(), kind: z.string() }),
});

export interface Expansion extends z.infer<typeof expansionSchema> {
  readonly name: string;
}

const NO_COUNTERPART =
  'match.podTemplates, which takes its place, judges only the pods of built-in workloads';

function parseExpansion(value: KubeObject): Expansion {
  if (!sameKind(kindOf(value), { group: 'expansion.gatekeeper.sh', kind: 'ExpansionTemplate' }))
    throw new Unconvertible('it is not an ExpansionTemplate');
  const spec = parseField(expansionSchema, own(value, 'spec'), ['spec']);
  if (!sameKind(spec.generatedGVK, POD))
    throw new Unconvertible(`it makes a ${groupKind(spec.generatedGVK)}; ${NO_COUNTERPART}`, [
      'spec',
      'generatedGVK',
    ]);
  for (const [index, { groups, kinds }] of spec.applyTo.entries()) {
    // An entry pairs each of its groups with each of its kinds, so some pairs name nothing.
    const hasPodsThere = (kind: string): boolean =>
      groups.some((group) => workloadOf({ group, kind })?.templateAt.join('.') === spec.templateSource);
    const other = kinds.find((kind) => !hasPodsThere(kind));
    if (other !== undefined)
      throw new Unconvertible(`it expands ${spec.templateSource} of ${other}; ${NO_COUNTERPART}`, [
        'spec',
        'applyTo',
        index,
      ]);
  }
  return { ...spec, name: nameOf(value) };
}

/** Throws an InputError unless a GatePolicy can do the same. */
export function readExpansion(document: ObjectDocument): Expansion {
  try {
    return parseExpansion(document.value);
  } catch (error) {
    if (!(error instanceof Unconvertible)) throw error;
    throw new InputError(`not converted: ${messageAbout(document, error.message, error.path)}`);
  }
}

/** The pod that Gatekeeper makes of the object, if the expansion applies to it. Throws an InputError. */
export function expandedPod(
  object: KubeObject,
  { applyTo, templateSource }: Expansion,
): KubeObject | undefined {
  const { group, version, kind } = kindOf(object);
  const applies = applyTo.some(
    ({ groups, versions, kinds }) =>
      groups.includes(group) && versions.includes(version) && kinds.includes(kind),
  );
  if (!applies) return undefined;
  const template = dig(object, ...templateSource.split('.'));
  if (!isObject(template)) throw new InputError(`the ${kind} has no ${templateSource} to expand`);
  const name = nameOf(object);
  const metadata = {
    ...objectAt(template, 'metadata'),
    name: `${name}-pod`.toLowerCase(),
    namespace: namespaceOf(object) || undefined,
    ownerReferences: [...ownersOf(template), { apiVersion: object.apiVersion, kind, name, uid: '' }],
  };
  return { ...template, apiVersion: 'v1', kind: 'Pod', metadata };
}
