import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect, createSecureContext, type TLSSocket } from 'node:tls';
import { DirectoryCertificates } from '../../src/certs/directory-certificates.js';
import { systemClock as clock } from '../../src/util/clock.js';
import { silentLogger } from '../../src/util/logger.js';
import { AdmissionServer, CONNECTION_LIMITS } from '../../src/webhook/admission-server.js';
import { Metrics } from '../../src/webhook/metrics.js';
import { Reviewer } from '../../src/webhook/reviewer.js';
import { reviewOf } from './file-mode.js';

async function issueCertificates() {
  const directory = mkdtempSync(join(tmpdir(), 'tallygate-webhook-'));
  const options = { directory, hosts: ['127.0.0.1'], clock, logger: silentLogger, onChange() {} };
  const source = new DirectoryCertificates(options);
  await source.start();
  source.stop();
  rmSync(directory, { recursive: true });
  return source.current();
}
let issued: ReturnType<typeof issueCertificates> | undefined;

/** The webhook's server in this process, in front of any engine. */
export async function startAdmissionServer(
  engine,
  { limits = {}, logger = silentLogger, reviewClock = clock } = {},
) {
  const certificates = await (issued ??= issueCertificates());
  const backend = { engine: () => engine, whyNotDeciding: () => undefined, accepts: () => true };
  const metrics = new Metrics(() => true);
  const webhook = new AdmissionServer({
    reviewer: new Reviewer(backend as never, metrics, logger, reviewClock),
    clock: reviewClock,
    metrics,
    logger,
    certificates,
    limits: { ...CONNECTION_LIMITS, ...limits },
  });
  await once(webhook.server.listen(0, '127.0.0.1'), 'listening');
  const { port } = webhook.server.address() as AddressInfo;
  const tls = { host: '127.0.0.1', port, ca: certificates.caBundle };
  const secureContext = createSecureContext({ ca: tls.ca, maxVersion: 'TLSv1.2' });
  let session: Buffer | undefined;

  /** A resumed session of TLS 1.2 needs no key exchange, so that a test can afford a thousand. */
  async function openConnection() {
    const socket = connect({ host: tls.host, port, secureContext, session });
    await once(socket, 'secureConnect');
    session ??= socket.getSession();
    return socket;
  }

  return {
    webhook,
    tls,
    openConnection,
    async post(object, connection?: TLSSocket) {
      const socket = connection ?? (await openConnection());
      const call = request({ createConnection: () => socket, method: 'POST', path: '/validate?timeout=30s' });
      const [response] = await once(call.end(JSON.stringify(reviewOf(object))), 'response');
      return { status: response.resume().statusCode, retryAfter: response.headers['retry-after'] };
    },
  };
}
