import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { apiVersionOf } from '../../../src/k8s/kinds.js';
import { loadSuites } from '../../../src/offline/suite.js';
import { deepEqual } from '../../../src/util/json.js';
import { completed } from '../../support/fixtures/complete.js';
import { pod } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { VapBench } from '../../support/vap-bench.js';

// The API server compiles every policy twice.
jest.setTimeout(600_000);

const FEWEST_COMPARED = 175;
const FEWEST_VIOLATING = 90;

describeCluster('the bundled suites, with their policies exported', () => {
  const plane = useControlPlane();
  const bench = new VapBench(plane);
  const plays = [];

  beforeAll(async () => {
    await bench.start();
    const installed = new Map();
    for (const suite of await loadSuites(['policies/...'])) {
      for (const one of suite.cases) {
        const key = JSON.stringify([
          one.policies.policies.map(({ hash }) => hash),
          one.policies.exceptions.map(({ spec }) => spec),
          one.now,
        ]);
        if (!installed.has(key)) installed.set(key, await bench.install(one.policies, one.catalog, one.now));
        if (installed.get(key).exported > 0)
          plays.push({ ...one, name: `${suite.name}: ${one.name}`, installed: installed.get(key) });
      }
    }
    await bench.settle();
  });
  afterAll(() => bench.stop());

  /** The object that must exist for a request to be made. */
  function priorOf({ request, inventory }) {
    const { operation, subresource, oldObject, name, namespace, kind } = request;
    if (operation === 'CREATE' && !subresource) return undefined;
    if (oldObject && kind.kind !== 'Scale') return oldObject;
    return inventory.find(({ metadata }) => metadata.name === name) ?? pod(namespace, name);
  }

  async function play(one) {
    const { request, inventory, catalog } = one;
    const resource = catalog.find(request.kind);
    if (!request.subresource && apiVersionOf(request.kind) !== (resource && apiVersionOf(resource)))
      return { refusal: 'the API server does not serve this version' };
    const namespace = inventory.find(
      ({ kind, metadata }) => kind === 'Namespace' && metadata.name === request.namespace,
    );
    if (request.namespace) await bench.useNamespace(request.namespace, namespace?.metadata);

    const prior = priorOf(one);
    const created = prior && (await plane.api.apply(completed(prior)));
    if (created && created.status > 299) return { refusal: created.body.message };
    const { operation, subresource, username, groups } = request;
    const object = completed(request.object);
    const answer = await bench.ask(one.installed, {
      object,
      stored: created?.body,
      operation,
      subresource,
      userInfo: { username, groups },
    });
    if (created?.status === 201) await plane.api.delete(created.body);
    return answer;
  }

  test('give the same verdicts on the API server as in Tallygate', async () => {
    const refused = [];
    const disagreements = [];
    const compared = [];
    for (const one of plays) {
      const { refusal, kubernetes, tallygate, messages } = await play(one);
      (refusal === undefined ? compared : refused).push({ name: one.name, refusal, tallygate });
      if (!deepEqual(kubernetes, tallygate)) disagreements.push({ name: one.name, tallygate, messages });
    }
    const violating = compared.filter(({ tallygate }) => tallygate.length > 0);
    expect(disagreements).toEqual([]);
    // What Kubernetes' own validation refuses never reaches admission. The list is there to be shown on failure.
    expect(compared.length >= FEWEST_COMPARED ? [] : refused).toEqual([]);
    expect(compared.length).toBeGreaterThanOrEqual(FEWEST_COMPARED);
    expect(violating.length).toBeGreaterThanOrEqual(FEWEST_VIOLATING);
  });
});
