import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { pino } from 'pino';
import { sameKind, type KindRef } from '../k8s/kinds.js';
import { subresourceBodyNamed } from '../k8s/subresource-bodies.js';
import { sleep, systemClock } from '../util/clock.js';
import { InputError, messageOf } from '../util/errors.js';
import type { Logger } from '../util/logger.js';
import { AdmissionServer, CONNECTION_LIMITS } from '../webhook/admission-server.js';
import { Metrics } from '../webhook/metrics.js';
import { Reviewer } from '../webhook/reviewer.js';
import { readClientCa } from './client-ca.js';
import { clusterMode } from './cluster-mode.js';
import { fileMode } from './file-mode.js';
import { tuneGarbageCollector } from './garbage-collector.js';
import { batchedOutput } from './log-output.js';
import { createOpsServer } from './metrics/ops-server.js';
import { registerStateMetrics } from './metrics/state-metrics.js';
import type { Mode } from './mode.js';
import { settingsFrom, type ServeFlags, type Settings } from './settings.js';

function createLogger({ logLevel, replicaName }: Settings): Logger {
  const options = {
    level: logLevel,
    base: { replica: replicaName },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
  };
  return pino(options, batchedOutput());
}

async function listen(server: Server, host: string | undefined, port: number, flag: string): Promise<number> {
  try {
    // A connection that finds the backlog full is tried again only after a second, and Node's default is 511.
    await once(server.listen({ host, port, backlog: CONNECTION_LIMITS.most }), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    throw new InputError(`can't listen: ${messageOf(error)}; choose another ${flag} or --host`);
  }
}

function isKnownKind({ backend, state }: Mode, { group, kind }: KindRef): boolean {
  if (backend.catalog().find({ group, kind }) ?? subresourceBodyNamed(kind)) return true;
  return state
    .policies()
    .rules.some(({ kinds }) => kinds !== '*' && kinds.some((named) => sameKind(named, { group, kind })));
}

const termination = (): Promise<string> =>
  new Promise((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, resolve);
  });

/** Runs until a signal, then drains: unready first, so that no new caller is sent here by the time it stops listening. */
export async function serve(flags: ServeFlags): Promise<void> {
  const settings = settingsFrom(flags);
  tuneGarbageCollector();
  const { cluster, host, role } = settings;
  const logger = createLogger(settings);
  const clientCa = settings.clientCa === undefined ? undefined : await readClientCa(settings.clientCa);
  const metrics: Metrics = new Metrics((kind) => isKnownKind(mode, kind));
  let webhook: AdmissionServer | undefined;
  const parts = {
    settings,
    logger,
    metrics,
    onCertificates: () => webhook?.useCertificates(mode.certificates()),
  };
  const mode: Mode = cluster ? await clusterMode(cluster, parts) : fileMode(parts);
  const { backend, state } = mode;
  metrics.collectProcessMetrics();
  registerStateMetrics(metrics.registry, state);

  let phase: 'starting' | 'draining' | undefined = 'starting';
  const identity = { replica: settings.replicaName, mode: cluster ? 'cluster' : 'file', role };
  const whyNotReady = (): string | undefined => state.whyNotReady() ?? (phase && `it is ${phase}`);
  const ops = createOpsServer({ state, registry: metrics.registry, identity, whyNotReady });
  const signal = termination();
  try {
    const metricsPort = await listen(ops, host, settings.metricsPort, '--metrics-port');
    if ((await Promise.race([mode.start(), signal])) !== undefined) return;
    if (role !== 'audit') {
      webhook = new AdmissionServer({
        reviewer: new Reviewer(backend, metrics, logger),
        metrics,
        logger,
        clientCa,
        certificates: mode.certificates(),
      });
    }
    const port = webhook && (await listen(webhook.server, host, settings.port, '--port'));
    mode.open();
    phase = undefined;
    logger.info(
      { mode: identity.mode, role, host, port, metricsPort, certDir: settings.certDir },
      'listening',
    );

    logger.info({ signal: await signal }, 'draining');
    phase = 'draining';
    webhook?.beginDrain();
    await sleep(systemClock, settings.shutdownDelay);
    await webhook?.close();
  } finally {
    await mode.stop();
    ops.close().closeAllConnections();
  }
}
