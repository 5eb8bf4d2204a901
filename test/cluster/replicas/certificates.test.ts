import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { connect } from 'node:tls';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { issueAuthority, issueLeaf } from '../../../src/certs/issue.js';
import {
  admissionsOn,
  labelPolicy,
  MUTATING,
  PATIENT,
  SECRET,
  VALIDATING,
} from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { clientAuthority } from '../../support/plane/credentials.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const DENIED = 'denied by guarded/label';
const unlabelled = configMap('guarded', 'bare');
const serialOf = (pem: string) => new X509Certificate(pem).serialNumber;

/** The certificate that a new connection gets, verified against `ca`. */
async function servedSerial(port: number, ca: string, credentials = {}) {
  const socket = connect({ host: '127.0.0.1', port, ca, ...credentials });
  try {
    await once(socket, 'secureConnect');
    return socket.getPeerX509Certificate().serialNumber;
  } finally {
    socket.destroy();
  }
}

/** Has the API server present a client certificate to webhooks that ask for one. */
function writeAdmissionConfiguration(directory: string, { cert, key }) {
  const kubeConfigFile = join(directory, 'webhooks.kubeconfig');
  const user = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
  writeFileSync(
    kubeConfigFile,
    JSON.stringify({ apiVersion: 'v1', kind: 'Config', users: [{ name: '*', user }] }),
  );
  const apiVersion = 'apiserver.config.k8s.io/v1';
  const configuration = { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile };
  const plugins = ['Validating', 'Mutating'].map((type) => ({
    name: `${type}AdmissionWebhook`,
    configuration,
  }));
  const path = join(directory, 'admission.json');
  writeFileSync(path, JSON.stringify({ apiVersion, kind: 'AdmissionConfiguration', plugins }));
  return path;
}

describeCluster("the replicas' certificates", () => {
  const apiServerArgs: string[] = [];
  let directory: string;
  let clients: ReturnType<typeof clientAuthority>;
  beforeAll(() => {
    directory = mkdtempSync(join(tmpdir(), 'tallygate-certificates-'));
    clients = clientAuthority();
    const path = writeAdmissionConfiguration(directory, clients.issue('kube-apiserver'));
    apiServerArgs.push(`--admission-control-config-file=${path}`);
  });
  afterAll(() => rmSync(directory, { recursive: true, force: true }));

  const plane = useControlPlane({ apiServerArgs });
  const { addNamespaces, askReplica, dryRun, secretData, underLoad, untilDryRun } = admissionsOn(plane);
  let tallygate: Tallygate;
  beforeAll(() => addNamespaces('guarded'));

  async function publishedBundles() {
    const configurations = await Promise.all([VALIDATING, MUTATING].map((one) => ok(plane.api.get(one))));
    const entries = configurations.flatMap(({ webhooks }) => webhooks);
    return [...new Set(entries.map(({ clientConfig }) => atob(clientConfig.caBundle)))];
  }

  /** The API server's kept connections would hide a certificate that it doesn't trust, so this makes new ones too. */
  async function callAndShakeHands() {
    await delay(100);
    const trusted = async ({ port }) => {
      const [bundle] = await publishedBundles();
      // A bundle read just before a CA was added is out of date, and no fault.
      await servedSerial(port, bundle).catch(async (error) => {
        if ((await publishedBundles())[0] === bundle) throw error;
      });
    };
    await Promise.all(tallygate.replicas.map(trusted));
    return dryRun(unlabelled);
  }

  async function stopReplicas() {
    await Promise.all(tallygate?.replicas.map((replica) => replica.stop()) ?? []);
    await tallygate?.stop();
  }

  describe('shared through a Secret', () => {
    const untilAllServeTheSecret = () =>
      eventually(async () => {
        const data = await secretData();
        expect(await publishedBundles()).toEqual([data['ca.crt']]);
        for (const { port } of tallygate.replicas) {
          expect(await servedSerial(port, data['ca.crt'])).toBe(serialOf(data['tls.crt']));
        }
        return data;
      });

    beforeAll(async () => {
      // A rotation begins after 36 s, and has 24 s to finish.
      tallygate = await startTallygate(plane, {
        values: PATIENT,
        replicas: 3,
        args: ['--certificate-validity=60s'],
      });
      await tallygate.applyPolicy(labelPolicy('guarded', ['ConfigMap']));
    });
    afterAll(stopReplicas);

    test('replicas that start together end up with one winner', async () => {
      await untilAllServeTheSecret();
      const writes = tallygate.replicas.flatMap((replica) => replica.logs());
      expect(writes.filter(({ keys }) => keys?.includes('token'))).toHaveLength(1);
    });

    test('a deleted Secret is restored, and no request fails', async () => {
      const { token } = await secretData();
      const finish = underLoad(callAndShakeHands, 1);
      await ok(plane.api.delete(SECRET));
      const restored = await untilAllServeTheSecret().finally(finish);
      expect(restored.token).toBe(token);
      expect(Object.keys(await finish())).toEqual([DENIED]);
    });

    test('an overwritten caBundle is repaired', async () => {
      const patch = [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: btoa(clients.ca) }];
      for (const one of [VALIDATING, MUTATING]) await ok(plane.api.patch(one, patch, { type: 'json' }));
      await untilAllServeTheSecret();
      await untilDryRun(unlabelled, DENIED);
      await tallygate.waitForCondition('guarded', 'Enforced');
    });

    test('they rotate under load with no failed request', async () => {
      const before = await untilAllServeTheSecret();
      const finish = underLoad(callAndShakeHands, 1);
      const finishOthers = underLoad(() => delay(20).then(() => dryRun(unlabelled)), 2);
      try {
        await eventually(async () => (await secretData())['ca.key'] !== before['ca.key'], {
          timeoutMs: 90_000,
          intervalMs: 250,
        });
        await untilAllServeTheSecret();
      } finally {
        await Promise.all([finish(), finishOthers()]);
      }
      expect(Object.keys({ ...(await finish()), ...(await finishOthers()) })).toEqual([DENIED]);
      tallygate.balancer.disconnect();
      await untilDryRun(unlabelled, DENIED);
    });
  });

  describe('from --cert-dir, with --client-ca', () => {
    let issued: { ca: string; cert: string };

    /** As a kubelet updates the volume of cert-manager's Secret. */
    async function issueIntoDirectory() {
      const authority = await issueAuthority('cert-manager', Date.now(), 86_400_000);
      const { cert, key } = await issueLeaf(authority, ['127.0.0.1'], Date.now());
      const version = mkdtempSync(join(directory, 'version-'));
      const files = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.cert };
      for (const [name, text] of Object.entries(files)) writeFileSync(join(version, name), text);
      symlinkSync(version, join(directory, 'next'));
      renameSync(join(directory, 'next'), join(directory, 'tls'));
      return { ca: authority.cert, cert };
    }

    beforeAll(async () => {
      issued = await issueIntoDirectory();
      writeFileSync(join(directory, 'clients.crt'), clients.ca);
      const args = [`--cert-dir=${join(directory, 'tls')}`, `--client-ca=${join(directory, 'clients.crt')}`];
      tallygate = await startTallygate(plane, { values: PATIENT, replicas: 2, args });
      await tallygate.applyPolicy(labelPolicy('guarded', ['ConfigMap'], 'team'));
    });
    afterAll(stopReplicas);

    test("the directory's CA is published, and the API server gets in with its client certificate", async () => {
      expect((await publishedBundles()).map(serialOf)).toEqual([serialOf(issued.ca)]);
      expect(await dryRun(unlabelled)).toBe(DENIED);
    });

    test('a caller with no certificate, or one from another CA, is refused', async () => {
      const ask = (credentials) =>
        askReplica(tallygate.replicas[0], unlabelled, { ca: issued.ca, ...credentials });
      expect((await ask(clients.issue('someone'))).status.code).toBe(403);
      for (const credentials of [{}, clientAuthority().issue('kube-apiserver')]) {
        await expect(ask(credentials)).rejects.toThrow(
          /certificate required|unknown ca|hang up|ECONNRESET|EPIPE/,
        );
      }
    });

    test('a certificate from a new CA is published and then served', async () => {
      issued = await issueIntoDirectory();
      await eventually(async () => {
        const [bundle] = await publishedBundles();
        for (const { port } of tallygate.replicas) {
          expect(await servedSerial(port, bundle, clients.issue('someone'))).toBe(serialOf(issued.cert));
        }
      });
      tallygate.balancer.disconnect();
      await untilDryRun(unlabelled, DENIED);
    });
  });
});
