// Runs cases from the Gatekeeper library through import and check.
// Usage: tsx test/conformance/gatekeeper-library.ts CASES.json [LIBRARY]
// CASES.json is a list of {id, constraint, object, inventory, denied}. LIBRARY is the library/ folder of a copy of
// open-policy-agent/gatekeeper-library. With it, each template must be known as unchanged, and its Rego is run too.
import { readFileSync } from 'node:fs';
import { kindDefinedBy, templateFor } from '../../src/convert/import/gatekeeper/templates/template.js';
import { digestsOf, likenessOf } from '../../src/convert/import/gatekeeper/templates/unchanged.js';
import { readDocuments } from '../../src/files/documents.js';
import { messageOf } from '../../src/util/errors.js';
import { importAndCheck, imported, importedWithoutRecipes } from '../support/gatekeeper.js';

const [file, library] = process.argv.slice(2);
if (!file) {
  console.error('Give the path of a file of cases.');
  process.exit(2);
}
const cases = JSON.parse(readFileSync(file, 'utf8'));

async function disagreement({ constraint, object, inventory, denied }, templates, importing) {
  try {
    const own = templates.filter((template) => kindDefinedBy(template) === constraint.kind);
    const { violations } = await importAndCheck([...own, constraint], object, inventory, importing);
    if (violations.length > 0 === denied) return undefined;
    return denied ? 'no violation was found' : violations.map(({ message }) => message).join('; ');
  } catch (error) {
    return messageOf(error);
  }
}

async function runAll(how, templates, importing) {
  let agreed = 0;
  for (const one of cases) {
    const why = await disagreement(one, templates, importing);
    if (why === undefined) agreed++;
    else console.error(`${one.id}: ${why}`);
  }
  console.log(`${agreed} of ${cases.length} cases get Gatekeeper's verdict${how}`);
  if (agreed === 0 || agreed < cases.length) process.exitCode = 1;
}

await runAll('', [], imported);

if (library) {
  const templates = [];
  for await (const { value } of readDocuments([library])) if (kindDefinedBy(value)) templates.push(value);
  for (const object of templates) {
    const [kind, template] = [kindDefinedBy(object), templateFor(kindDefinedBy(object), [object])];
    if (likenessOf(kind, template).isUnchanged) continue;
    console.error(
      `${kind} is not the template that its recipe follows. Its digests are ${digestsOf(template).join(' ')}`,
    );
    process.exitCode = 1;
  }
  await runAll(` from the Rego of ${templates.length} templates`, templates, importedWithoutRecipes);
}
