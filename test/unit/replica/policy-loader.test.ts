import { expect, test } from '@jest/globals';
import { Engine } from '../../../src/engine/engine.js';
import { Inventory } from '../../../src/inventory/inventory.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { Permissions } from '../../../src/replica/policies/permissions.js';
import { PolicyLoader } from '../../../src/replica/policies/policy-loader.js';
import { silentLogger } from '../../../src/util/logger.js';
import { eventually } from '../../support/eventually.js';
import { requestFor } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { make, policyOf, said } from '../engine/helpers.js';

/** A loader and its engine in an empty cluster. Reads from the API server wait until the test answers them. */
function startLoader() {
  const runtime = { clock: new Timeline(), logger: silentLogger };
  const catalog = () => builtinCatalog;
  const reads = [];
  let files = [];
  const inventory = new Inventory((_, __, sink) => {
    setImmediate(() => {
      Array.from(sink.endList());
      loader.reload();
    });
    return { isStale: () => false, whyNotReady: () => undefined, stop: () => undefined };
  });
  const loader = new PolicyLoader(runtime, {
    catalog,
    inventory,
    permissions: new Permissions(runtime, catalog),
    documents: () => ({ resources: [], files }),
    phases: ['admission'],
  });
  const engine = new Engine({
    ...runtime,
    catalog,
    inventory,
    policies: () => loader.active,
    retain: loader.retain,
    reader: () => new Promise((answer) => reads.push(answer)),
  });
  async function load(...policies) {
    const before = loader.active;
    files = policies;
    loader.reload();
    await eventually(() => loader.active !== before);
  }
  return { engine, load, reads, watched: () => inventory.sources().map(({ name }) => name) };
}

test('requests under way keep the indexes of a policy that is removed, and the last one lets them go', async () => {
  const { engine, load, reads, watched } = startLoader();
  await load(policyOf('{limit: {per: [namespaceObject.metadata.labels.project], max: 0}, message: full}'));
  const verdicts = ['one', 'two'].map((name) => engine.validate(requestFor(make('Pod', `new/${name}`))));
  await eventually(() => reads.length === 2);

  await load();
  for (const [at, verdict] of verdicts.entries()) {
    await eventually(() => watched().includes('Pod'));
    reads[at]([make('Namespace', 'new', '{labels: {project: shop}}')]);
    expect(said(await verdict)).toEqual(['full']);
  }
  await eventually(() => expect(watched()).toEqual([]));
});
