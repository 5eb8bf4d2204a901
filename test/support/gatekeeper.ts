import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { convertDocuments } from '../../src/convert/import/driver.js';
import { compilingImporter, gatekeeperImporter } from '../../src/convert/import/gatekeeper/importer.js';
import { toYaml } from '../../src/util/yaml-output.js';
import { parseDocuments } from '../../src/files/documents.js';
import { checkManifests } from '../../src/offline/check.js';

/** The fields of a YAML flow mapping, written without its braces. */
export const fields = (text = '') => parseDocuments(`all: {${text}}`, 'inline.yaml')[0].value.all;

export const constraint = (kind, spec = {}, name = 'example') => ({
  apiVersion: 'constraints.gatekeeper.sh/v1beta1',
  kind,
  metadata: { name },
  spec,
});

export const review = (operation, object, more = {}) => ({
  apiVersion: 'admission.k8s.io/v1beta1',
  kind: 'AdmissionReview',
  request: { operation, object, ...more },
});

export const imported = (...objects) =>
  convertDocuments(gatekeeperImporter, parseDocuments(toYaml(objects), 'gatekeeper.yaml'));

export const importedWithoutRecipes = (...objects) =>
  convertDocuments(compilingImporter, parseDocuments(toYaml(objects), 'gatekeeper.yaml'));

/** What `import gatekeeper` and then `check` make of one object. It goes through files, as the commands do. */
export async function importAndCheck(source, object, inventory = [], importing = imported) {
  const { policies, failures } = importing(...[source].flat());
  if (failures.length > 0) throw new Error(failures.join('\n'));
  const directory = mkdtempSync(join(tmpdir(), 'tallygate-import-'));
  const saved = (name, values) => {
    writeFileSync(join(directory, name), toYaml(values));
    return [join(directory, name)];
  };
  try {
    const { results } = await checkManifests(saved('object.yaml', [object]), {
      serverDefaults: false,
      policies: saved('policies.yaml', policies),
      inventory: inventory.length > 0 ? saved('inventory.yaml', inventory) : [],
      warn: () => undefined,
    });
    const [outcome] = results;
    // A denial for the wrong reason must not pass for the right one.
    if (outcome.errors.length > 0) throw new Error(outcome.errors.map(({ message }) => message).join('\n'));
    return outcome;
  } finally {
    rmSync(directory, { recursive: true });
  }
}

/** A ConstraintTemplate and a Constraint of it. `kinds` are written as `Pod` or `apps/Deployment`; without them it matches any. */
export function regoConstraint({ rego, libs, schema, kinds = [], parameters, spec }, name = 'example') {
  const crd = { spec: { names: { kind: 'Example' }, validation: schema && { openAPIV3Schema: schema } } };
  const template = {
    apiVersion: 'templates.gatekeeper.sh/v1',
    kind: 'ConstraintTemplate',
    metadata: { name: 'example' },
    spec: { crd, targets: [{ target: 'admission.k8s.gatekeeper.sh', rego, libs }] },
  };
  const entries = kinds.map((kind) => ({
    apiGroups: [kind.split('/').at(-2) ?? ''],
    kinds: [kind.split('/').at(-1)],
  }));
  return JSON.parse(
    JSON.stringify([
      template,
      constraint('Example', { match: { kinds: entries }, parameters, ...spec }, name),
    ]),
  );
}
