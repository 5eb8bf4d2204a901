import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { VALIDATING } from '../admissions.js';
import { eventually } from '../eventually.js';
import { configMap } from '../fixtures/objects.js';
import { ok } from '../plane/raw-api.js';

/**
 * Another team's webhook, which refuses every CREATE in a namespace. The API server calls it beside Tallygate's, so
 * what Tallygate admits there is never stored. Returns what removes it.
 */
export async function refuseAfterTallygate(plane, namespace: string) {
  const [cert, key] = ['crt', 'key'].map((end) => readFileSync(join(plane.directory, `apiserver.${end}`)));
  const server = createServer({ cert, key }, async (call, reply) => {
    const { request, ...review } = (await json(call)) as { request: { uid: string } };
    const response = { uid: request.uid, allowed: false, status: { message: 'refused' } };
    reply.setHeader('content-type', 'application/json');
    reply.end(JSON.stringify({ ...review, response }));
  }).listen(0, '127.0.0.1');
  await once(server.unref(), 'listening');

  const webhook = {
    name: 'refuse.example.com',
    clientConfig: { url: `https://127.0.0.1:${server.address().port}/`, caBundle: cert.toString('base64') },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE'] }],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    timeoutSeconds: 30,
  };
  const configuration = { ...VALIDATING, metadata: { name: `refuse-${namespace}` }, webhooks: [webhook] };
  const isRefused = async () =>
    (await plane.api.create(configMap(namespace, 'a'), { dryRun: true })).status !== 201;
  await ok(plane.api.create(configuration));
  await eventually(isRefused);
  return async () => {
    await ok(plane.api.delete(configuration));
    await eventually(async () => !(await isRefused()));
    server.closeAllConnections();
    server.close();
  };
}
