import { beforeAll, expect, test } from '@jest/globals';
import { CEL_DIFFERENCES, CEL_TABLE, outcomeOf } from '../../support/fixtures/cel-table.js';
import { askAbout, type CelAnswer } from '../../support/plane/cel-oracle.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { kubernetesVersion } from '../../support/plane/tools.js';

const minor = Number(kubernetesVersion().split('.')[1]);
const ROWS = [
  ...CEL_TABLE.filter(({ since }) => since <= minor).map(({ expression, outcome }) => [
    expression,
    outcome,
    outcome,
  ]),
  ...CEL_DIFFERENCES,
].map(([expression, kubernetes, tallygate]) => ({
  expression,
  kubernetes,
  tallygate,
}));

describeCluster('CEL beside a ValidatingAdmissionPolicy', () => {
  const plane = useControlPlane();
  let answers: CelAnswer[];

  beforeAll(async () => {
    answers = await askAbout(
      plane,
      ROWS.map(({ expression }) => expression),
    );
  });

  for (const [at, { expression, ...expected }] of ROWS.entries()) {
    test(`${expression}: ${expected.kubernetes} there, ${expected.tallygate} here`, () => {
      const { outcome: kubernetes, message } = answers[at];
      // The message is compared with itself so that a failure shows it.
      expect({ kubernetes, tallygate: outcomeOf(expression), message }).toEqual({ ...expected, message });
    });
  }
});
