import { expect, test } from '@jest/globals';
import { exportVap } from '../../../../src/convert/export/export-vap.js';
import { loadGate } from '../../../../src/index.js';
import { loadSuites } from '../../../../src/offline/suite.js';
import { grouped } from '../../../../src/util/iterables.js';
import { fromVap } from '../../../support/fixtures/vap.js';

const FEWEST_COMPARED = 150;
const FEWEST_VIOLATING = 70;

test('the bundled policies judge their suites alike once they are exported and imported', async () => {
  const cases = (await loadSuites(['policies/...'])).flatMap((suite) => suite.cases);
  const differences = [];
  let [compared, violating] = [0, 0];
  const sources = ({ policies }) =>
    [...policies.policies, ...policies.exceptions].map(({ name, spec }) => ({ name, spec }));
  for (const alike of grouped(cases, (one) => JSON.stringify([sources(one), one.now]))) {
    const [{ policies: set, catalog, now = Date.now() }] = alike;
    const { objects, remarks } = exportVap(set, { catalog, exemptNamespaces: [], now });
    if (objects.length === 0 || remarks.some(({ type }) => type === 'omission')) continue;
    const { policies, failures } = fromVap(...objects);
    expect(failures).toEqual([]);
    const document =
      (kind) =>
      ({ name, spec }) => ({ apiVersion: 'tallygate.dev/v1alpha1', kind, metadata: { name }, spec });
    const originals = [
      ...set.policies.map(document('GatePolicy')),
      ...set.exceptions.map(document('GateException')),
    ];
    for (const { name, request, inventory } of alike) {
      const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: request.raw };
      const objectsTo = async (documents) => {
        const { violations, errors } = await (
          await loadGate({ policies: documents, inventory, now: new Date(now) })
        ).check(review);
        return violations.length + errors.length > 0;
      };
      const before = await objectsTo(originals);
      if (before !== (await objectsTo(policies))) differences.push(`${set.policies[0].name}: ${name}`);
      compared++;
      if (before) violating++;
    }
  }
  expect(differences).toEqual([]);
  expect(compared).toBeGreaterThanOrEqual(FEWEST_COMPARED);
  expect(violating).toBeGreaterThanOrEqual(FEWEST_VIOLATING);
}, 240_000);
