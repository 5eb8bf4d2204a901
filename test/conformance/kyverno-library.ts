// Runs cases from Kyverno's library through import and check.
// Usage: tsx test/conformance/kyverno-library.ts CASES.json [PATTERN], with {policies, cases}. PATTERN picks folders.
import { readFileSync } from 'node:fs';
import { loadGate } from '../../src/index.js';
import { NAMESPACE_NAME_LABEL } from '../../src/k8s/kube-object.js';
import { messageOf } from '../../src/util/errors.js';
import { grouped } from '../../src/util/iterables.js';
import { diffPatch } from '../../src/util/json-diff.js';
import { fromKyverno, withoutEmpty } from '../support/fixtures/kyverno.js';

const LEAST = { converted: 0.95, agreed: 0.995 };

async function disagreement(gate, { object, oldObject, operation, userInfo, expect, byError, patched }) {
  const outcome = await gate.check(object, { operation, oldObject, userInfo });
  const errors = outcome.errors.map(({ message }) => message).join('; ');
  // A denial for the wrong reason must not pass for the right one.
  if (errors && !(expect === 'violates' && (byError || outcome.violations.length > 0)))
    return `error: ${errors}`;
  if ((outcome.violations.length > 0 || errors !== '') !== (expect === 'violates'))
    return outcome.violations.map(({ message }) => message).join('; ') || 'no violation was found';
  // As by the API server, a manifest is given a namespace, and a Namespace a label with its name.
  const placed = (one) =>
    withoutEmpty({
      ...one,
      metadata: {
        ...one.metadata,
        namespace: undefined,
        labels: { ...one.metadata.labels, [NAMESPACE_NAME_LABEL]: undefined },
      },
    });
  const differences = patched ? diffPatch(placed(outcome.object), placed(patched)) : [];
  return differences.length > 0 ? `the mutation lacks ${JSON.stringify(differences)}` : undefined;
}

const [file, pattern = ''] = process.argv.slice(2);
if (!file) {
  console.error('Give the path of a file of cases.');
  process.exit(2);
}
const { policies, cases } = JSON.parse(readFileSync(file, 'utf8'));
const byFolder = grouped(
  cases.filter(({ policy }) => new RegExp(pattern).test(policy)),
  ({ policy }) => policy,
);
const totals = { converted: 0, cases: 0, agreed: 0 };
for (const ofFolder of byFolder) {
  const [{ policy: folder }] = ofFolder;
  const imported = fromKyverno(...policies[folder]);
  for (const failure of imported.failures) console.error(`${folder}: not converted: ${failure}`);
  if (imported.failures.length > 0) continue;
  totals.converted++;
  const wrong: string[] = [];
  for (const alike of grouped(ofFolder, ({ inventory }) => JSON.stringify(inventory))) {
    const gate = await loadGate({ policies: imported.policies, inventory: alike[0].inventory });
    for (const one of alike) {
      const why = await disagreement(gate, one).catch(messageOf);
      if (why !== undefined) wrong.push(`${one.id}: ${why}`);
    }
  }
  totals.cases += ofFolder.length;
  totals.agreed += ofFolder.length - wrong.length;
  if (wrong.length > 0) console.error(`${wrong.length} of ${ofFolder.length} differ, such as ${wrong[0]}`);
}
console.log(`${totals.converted} of ${byFolder.length} of Kyverno's policies convert`);
console.log(`${totals.agreed} of their ${totals.cases} cases get Kyverno's verdict and object`);
const isEnough =
  totals.converted >= LEAST.converted * byFolder.length && totals.agreed >= LEAST.agreed * totals.cases;
process.exitCode = isEnough && totals.cases > 0 ? 0 : 1;
