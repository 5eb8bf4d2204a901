import { shapeOf } from '../../../k8s/builtins.js';
import { kindOf } from '../../../k8s/kinds.js';
import type { RuleSpec } from '../../../policy/schema.js';
import { objectAt, textAt, type JsonObject } from '../../../util/json.js';
import { toText } from '../../../util/text.js';
import { binary, NULL, or, raw, stringLiteral } from '../../cel-printer.js';
import { ALWAYS, type Test } from '../builders/tests.js';
import type { Names } from './expressions/names.js';
import { kindAtVersion } from './match/kinds.js';
import { fieldsTemplate, valueTree } from './mutate/patch-tree.js';
import type { KyvernoRule } from './schema.js';

type Generation = NonNullable<KyvernoRule['generate']>;

/** What is copied of the source: its contents, labels and annotations. */
function copiedFields(kind: ReturnType<typeof kindOf>, source: string, names: Names): { from: string } {
  const shape = shapeOf(kind);
  const own = shape?.type === 'object' ? [...shape.fields.keys()] : ['spec'];
  const fields = own.filter(
    (field) => !['apiVersion', 'kind', 'metadata', 'status', 'stringData'].includes(field),
  );
  const entries = (root: string, list: readonly string[]): string =>
    `{${list.map((field) => `?'${field}': ${root}.?${field}`).join(', ')}}`;
  const copy = names.variable('copy', {
    cel: `${entries(source, fields)}.merge({'metadata': ${entries(`${source}.metadata`, ['labels', 'annotations'])}})`,
  });
  return { from: `{{ ${copy.text} }}` };
}

/** Tallygate generates for stored objects, so those that are older than the policy must be left out by their age. */
export function isNewerThan(policyCreated: string | undefined, names: Names): Test {
  if (policyCreated)
    return {
      cel: or(
        raw('!has(object.metadata.creationTimestamp)'),
        binary(raw('object.metadata.creationTimestamp'), '>=', stringLiteral(policyCreated)),
      ),
    };
  names.parts.notes.push(
    'unlike Kyverno without generateExisting, Tallygate also generates for the objects that exist already',
  );
  return ALWAYS;
}

export function generatePart(
  generation: Generation,
  names: Names,
): { when?: Test; generate: NonNullable<RuleSpec['generate']> } {
  const {
    apiVersion,
    kind,
    name,
    namespace,
    data,
    clone,
    cloneList,
    foreach,
    synchronize = false,
  } = generation;
  if (foreach?.length)
    throw names.at('foreach').refusal('a rule generates one object for each trigger; make a rule for each');
  if (cloneList && Object.keys(cloneList).length > 0)
    throw names
      .at('cloneList')
      .refusal('a rule generates one object for each trigger; make a rule with clone for each');
  if (!apiVersion || !kind || !name) throw names.refusal('it needs apiVersion, kind and name');

  const template = (value: JsonObject, field: string): JsonObject =>
    fieldsTemplate(valueTree(value, names.at(field)), names);
  const body = data ? template(data, 'data') : {};
  const metadata = {
    ...objectAt(body, 'metadata'),
    ...template({ name, ...(namespace && { namespace }) }, 'name'),
  };
  const object = {
    apiVersion,
    kind,
    metadata,
    ...Object.fromEntries(
      Object.entries(body).filter(([field]) => !['apiVersion', 'kind', 'metadata'].includes(field)),
    ),
  };
  const isRetained = synchronize && (generation.orphanDownstreamOnPolicyDelete === true || !data);
  const lifecycle = {
    synchronize: synchronize ? undefined : false,
    whenRuleRemoved: isRetained ? ('Retain' as const) : undefined,
  };
  if (!clone?.name) return { generate: { object, ...lifecycle } };

  const place = template(
    { name: clone.name, ...(clone.namespace && { namespace: clone.namespace }) },
    'clone',
  );
  const lookup = {
    kind: kindAtVersion(kindOf(object), names.parts.input),
    name: toText(place.name),
    namespace: textAt(place, 'namespace'),
  };
  const source = names.variable('source', { lookup });
  const when = { cel: binary(source, '!=', NULL), spec: { path: source.text, exists: true } };
  return { when, generate: { ...copiedFields(kindOf(object), source.text, names), object, ...lifecycle } };
}
