import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { eventually } from '../eventually.js';
import { configMap } from '../fixtures/objects.js';
import { ok } from '../plane/raw-api.js';

/** A mutating and a validating webhook that admit every CREATE, and keep what they were sent. */
export async function startRecordingWebhook(plane) {
  const [cert, key] = ['crt', 'key'].map((end) => readFileSync(join(plane.directory, `apiserver.${end}`)));
  const received = { Mutating: [], Validating: [] };
  const server = createServer({ cert, key }, async (call, reply) => {
    const { request, ...review } = (await json(call)) as { request: { uid: string; object: object } };
    received[call.url.replace(/\W|timeout.*/g, '')].push(request.object);
    reply.setHeader('content-type', 'application/json');
    reply.end(JSON.stringify({ ...review, response: { uid: request.uid, allowed: true } }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  for (const phase of Object.keys(received)) {
    const webhook = {
      name: 'record.example.com',
      clientConfig: {
        url: `https://127.0.0.1:${server.address().port}/${phase}`,
        caBundle: cert.toString('base64'),
      },
      rules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE'] }],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
      timeoutSeconds: 30,
    };
    await ok(
      plane.api.create({
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: `${phase}WebhookConfiguration`,
        metadata: { name: 'record' },
        webhooks: [webhook],
      }),
    );
    await eventually(async () => {
      await ok(plane.api.create(configMap('default', 'first'), { dryRun: true }));
      return received[phase].length > 0;
    });
  }
  return {
    received,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
