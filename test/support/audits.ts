import { Auditor } from '../../src/audit/auditor.js';
import { scanCluster } from '../../src/audit/cluster-scan.js';
import { scanFiles } from '../../src/audit/file-scan.js';
import { builtinCatalog } from '../../src/k8s/builtins.js';
import { systemClock } from '../../src/util/clock.js';
import { policySet } from './policies.js';

async function collect(auditor, scan, afterBatch = async () => undefined) {
  const results = [];
  for await (const batch of scan) {
    results.push(...batch);
    await afterBatch();
  }
  const found = results.map(
    ({ policy, rule, resource }) =>
      `${policy}/${rule} ${resource.kind} ${[resource.namespace, resource.name].filter(Boolean).join('/')}`,
  );
  return { results, found: found.sort(), ...auditor.coverage };
}

/** Audits objects as if they were read from a file. `found` has `policy/rule Kind namespace/name`, sorted. */
export function auditObjects(policies, objects, clock = systemClock) {
  const locate = () => ({ file: 'objects.yaml', line: 1, column: 1 });
  async function* documents() {
    for (const value of objects) yield { value, file: 'objects.yaml', named: true, locate };
  }
  const auditor = new Auditor({ policies: policySet(policies), clock });
  return collect(auditor, scanFiles(auditor, { documents: documents(), catalog: builtinCatalog }));
}

export function auditCluster(policies, cluster, afterBatch?, settings = {}) {
  const auditor = new Auditor({ policies: policySet(policies), clock: systemClock, ...settings });
  return collect(auditor, scanCluster(auditor, { catalog: builtinCatalog, ...cluster }), afterBatch);
}

/** The same client, noting each list as `{resource, metadataOnly}`, each page's limit, and each write as `METHOD path`. */
export function observed(client) {
  const calls = { lists: [], limits: [], writes: [] };
  const observer = Object.assign(Object.create(client), {
    stream(path, options) {
      const metadataOnly = Boolean(options.accept?.includes('PartialObjectMetadata'));
      if (!options.query.continue) calls.lists.push({ resource: path.split('/').at(-1), metadataOnly });
      calls.limits.push(options.query.limit);
      return client.stream(path, options);
    },
    request(method, path, options) {
      if (method !== 'GET') calls.writes.push(`${method} ${path}`);
      return client.request(method, path, options);
    },
  });
  return { client: observer, ...calls };
}
