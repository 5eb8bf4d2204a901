import { formatLocation, type SourceDocument } from '../../../files/documents.js';
import { API_VERSION } from '../../../k8s/api-group.js';
import { builtinCatalog } from '../../../k8s/builtins.js';
import { kindOf } from '../../../k8s/kinds.js';
import { compilePolicy, describeDiagnostic } from '../../../policy/compile.js';
import type { PolicySpec } from '../../../policy/schema.js';
import { formatFieldPath, type FieldPath } from '../../../util/errors.js';
import {
  deepEqual,
  fingerprint,
  isObject,
  listAt,
  own,
  textAt,
  type JsonObject,
} from '../../../util/json.js';
import { convertConstraint } from './constraint.js';
import { Unconvertible, type Conversion } from './conversion.js';
import { KIND_ANNOTATION } from './library.js';
import { convertMutator, MUTATOR_KINDS } from './mutator.js';
import { RECIPES } from './recipes/index.js';

export interface Imported {
  readonly policies: JsonObject[];
  /** Each names an object that was not converted, its place, and why. */
  readonly failures: string[];
  readonly notes: string[];
  /** How many of the documents were Gatekeeper's. */
  readonly recognised: number;
}

const CUSTOM_CODE =
  'is not a kind of the Gatekeeper library, and Rego is not translated; write it as a GatePolicy';

const ADVICE = new Map([
  ['AssignImage', 'write a mutate rule that builds the image in a CEL variable'],
  ['ExpansionTemplate', 'set match.podTemplates on the Pod policies that should judge workloads'],
  ['Provider', 'Tallygate calls no external data provider'],
]);

const isGatekeepers = ({ value }: SourceDocument): boolean => kindOf(value).group.endsWith('.gatekeeper.sh');
const givenName = ({ value }: SourceDocument): string => textAt(value, 'metadata', 'name') ?? '';

function remark(document: SourceDocument, text: string, place: FieldPath = []): string {
  const subject = `${kindOf(document.value).kind || 'the document'} ${givenName(document)}`.trim();
  return [formatLocation(document.locate(place)), subject, formatFieldPath(place), text]
    .filter(Boolean)
    .join(': ');
}

/** A string says why the object needs no conversion. */
function convert(value: JsonObject): Conversion | string {
  const { group, kind } = kindOf(value);
  if (group === 'constraints.gatekeeper.sh') {
    const recipe = RECIPES.get(kind);
    if (!recipe) throw new Unconvertible(`${kind} ${CUSTOM_CODE}`);
    return convertConstraint(kind, value, recipe);
  }
  if (MUTATOR_KINDS.includes(kind)) return convertMutator(kind, value);
  if (kind === 'ConstraintTemplate') {
    const defined = textAt(value, 'spec', 'crd', 'spec', 'names', 'kind') ?? 'its kind';
    if (!RECIPES.has(defined)) throw new Unconvertible(`${defined} ${CUSTOM_CODE}`);
    return `${defined} is built in; any change that was made to this template's code is not carried over`;
  }
  if (kind === 'Config' && listAt(value, 'spec', 'match').length > 0)
    throw new Unconvertible('exempt these namespaces with serve --exempt-namespaces, or a GateException', [
      'spec',
      'match',
    ]);
  if (kind === 'Config' || kind === 'SyncSet') return 'Tallygate derives what to watch from its policies';
  if (group === 'status.gatekeeper.sh') return 'it is only status';
  throw new Unconvertible(ADVICE.get(kind) ?? 'Tallygate has nothing like it');
}

const asName = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^a-z\d.-]+/g, '-')
    .slice(0, 253)
    .replace(/^[.-]+|[.-]+$/g, '');

/** Gatekeeper's names are unique within a kind. All that share one get their kind added, so order doesn't matter. */
function nameFor(document: SourceDocument, all: readonly SourceDocument[]): string {
  const { kind } = kindOf(document.value);
  const given = givenName(document);
  const plain = asName(given);
  const others = all.filter((other) => other !== document).map((other) => asName(givenName(other)));
  if (plain !== '' && !others.includes(plain)) return plain;
  const qualified = asName(`${plain.slice(0, 190)}-${kind}`);
  const isClear = given === plain && plain.length <= 190 && !others.includes(qualified);
  return isClear ? qualified : `${qualified}-${fingerprint(given, 6)}`;
}

/** The document to print, which is known to compile, and the compiler's warnings. */
function finish(name: string, kind: string, spec: PolicySpec): { policy: JsonObject; warnings: string[] } {
  const metadata = { name, annotations: { [KIND_ANNOTATION]: kind } };
  // Through JSON, to lose the fields that are undefined.
  const policy = JSON.parse(
    JSON.stringify({ apiVersion: API_VERSION, kind: 'GatePolicy', metadata, spec }),
  ) as JsonObject;
  const { value, diagnostics } = compilePolicy(policy, builtinCatalog);
  if (!value) {
    const errors = diagnostics.filter(({ severity }) => severity === 'error').map(describeDiagnostic);
    throw new Unconvertible(`its GatePolicy would not compile: ${errors.join('; ')}`);
  }
  // Gatekeeper doesn't judge a scale as its workload.
  if (value.rules.some(({ routes }) => routes.some(({ viewKind }) => viewKind === 'scale')))
    return finish(name, kind, { ...spec, match: { ...spec.match, followScale: false } });
  return { policy, warnings: diagnostics.map(({ message }) => message) };
}

/** Converts what it can, and says what it can't. */
export function importGatekeeper(documents: readonly SourceDocument[]): Imported {
  const imported: Imported = {
    policies: [],
    failures: [],
    notes: [],
    recognised: documents.filter(isGatekeepers).length,
  };
  const attempt = (document: SourceDocument, work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      imported.failures.push(remark(document, error.message, error.place));
    }
  };

  const converted = new Map<string, { document: SourceDocument } & Conversion>();
  for (const document of documents) {
    const { value } = document;
    if (!isObject(value) || !isGatekeepers(document)) {
      if (document.named) imported.notes.push(remark(document, "passed over: it is not one of Gatekeeper's"));
      continue;
    }
    attempt(document, () => {
      const result = convert(value);
      const identity = `${kindOf(value).kind} ${givenName(document)}`;
      const earlier = converted.get(identity)?.document;
      if (typeof result === 'string') imported.notes.push(remark(document, `passed over: ${result}`));
      else if (!earlier) converted.set(identity, { document, ...result });
      else if (!deepEqual(own(earlier.value, 'spec'), own(value, 'spec')))
        throw new Unconvertible(`${formatLocation(earlier.locate([]))} defines it differently; rename one`);
    });
  }

  const sources = [...converted.values()].map(({ document }) => document);
  for (const { document, spec, notes } of converted.values()) {
    attempt(document, () => {
      const name = nameFor(document, sources);
      const { policy, warnings } = finish(name, kindOf(document.value).kind, spec);
      const renamed = name === givenName(document) ? [] : [`its GatePolicy is named ${name}`];
      imported.policies.push(policy);
      imported.notes.push(
        ...[...new Set([...renamed, ...notes, ...warnings])].map((note) => remark(document, note)),
      );
    });
  }
  return imported;
}
