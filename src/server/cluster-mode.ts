import { ServingCredentials } from '../certs/serving-credentials.js';
import { EventRecorder, type EventResult } from '../controllers/events/event-recorder.js';
import { WorkloadEvents } from '../controllers/events/workload-events.js';
import type { Registrations } from '../controllers/registration/registrations.js';
import { WebhookConfigurations } from '../controllers/registration/webhook-configurations.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { nameOf } from '../k8s/kube-object.js';
import { connect, type ClusterSource } from '../kube/connect.js';
import { discover } from '../kube/discovery.js';
import { withOldestKinds } from '../kube/oldest-kinds.js';
import { Restores } from '../kube/watch/restores.js';
import type { Policy } from '../policy/policy.js';
import { NAMES } from '../replica/installation.js';
import type { Rollout } from '../replica/policies/rollout.js';
import { Replica } from '../replica/replica.js';
import { systemClock } from '../util/clock.js';
import { isObject } from '../util/json.js';
import type { Backend } from '../webhook/backend.js';
import { hostNamesOf } from '../webhook/url.js';
import type { Mode, ModeParts } from './mode.js';
import { loadPolicyFiles, Reloading } from './reloading.js';
import { manageAuditRole, manageWebhookRole } from './roles.js';
import type { PolicyState, ServerState } from './server-state.js';

function stateOf(
  { object, isFromFile, latest, active, notReady, error: ownError }: Rollout<Policy>,
  fileError: string | undefined,
  registrations: Registrations,
): PolicyState {
  const error = ownError ?? (isFromFile ? fileError : undefined);
  const isRegistered = active !== undefined && registrations.reachOf(active).isRegistered;
  return {
    name: nameOf(object),
    source: isFromFile ? 'file' : 'cluster',
    generation: active?.generation,
    hash: active?.hash,
    enforced: active === latest.value && !notReady && error === undefined && isRegistered,
    obstacle: notReady,
    error,
  };
}

/** Assembles a replica, its credentials, and the controllers that it runs when elected. */
export async function clusterMode(
  source: ClusterSource,
  { settings, logger, metrics, onCertificates }: ModeParts,
): Promise<Mode> {
  const { namespace, exemptNamespaces, url, role } = settings;
  const client = await connect(source);
  const restores = new Restores(logger);
  const installation = { client, restores, namespace, exemptNamespaces, clock: systemClock, logger };
  const replica = new Replica(installation, settings.replicaName, role);
  const { gate, loader } = replica;
  replica.ledgerStore.written.subscribe((result) => metrics.ledgerWrites.inc({ result }));
  replica.rateStore.written.subscribe((result) => metrics.rateWrites.inc({ result }));
  replica.feeds.restarted.subscribe((kind) => metrics.watchRestarts.inc({ kind }));

  const address =
    url === undefined ? { service: settings.serviceName, namespace, port: settings.servicePort } : { url };
  const configurations = new WebhookConfigurations(installation);
  const credentials = new ServingCredentials({
    ...installation,
    name: NAMES.secret,
    hosts: hostNamesOf(address),
    directory: settings.certDir,
    validityMs: settings.certificateValidity,
    published: configurations,
  });
  credentials.changed.subscribe(onCertificates);

  const counted = (result: EventResult): void => metrics.eventWrites.inc({ result });
  const recorder =
    settings.events === 'on'
      ? new EventRecorder({ ...installation, replica: settings.replicaName, counted })
      : undefined;
  const events =
    recorder && new WorkloadEvents({ ...installation, catalog: replica.catalog, recorder, counted });

  // A replica is never elected in a role that is not its own.
  manageAuditRole(installation, replica, settings, metrics, configurations.switchedOn);
  const registrations = manageWebhookRole(installation, replica, {
    configurations,
    metrics,
    deletionGracePeriod: settings.deletionGracePeriod,
    showsUsage: settings.gateUsage === 'on',
    recorder,
    endpointChanged: credentials.changed,
    endpoint: () => ({
      address,
      namespace,
      exemptNamespaces,
      timeoutSeconds: Math.ceil(settings.webhookTimeout / 1000),
      caBundle: credentials.current().caBundle,
      token: credentials.token(),
    }),
  });

  // Compiled here only to refuse bad files with their positions; the loader compiles them again as kinds come and go.
  const loadFiles = async (): Promise<void> => {
    if (settings.policies.length === 0) return;
    const catalog = await discover(client)
      .then((found) => withOldestKinds(client, found.catalog))
      .catch(() => builtinCatalog);
    const { documents } = await loadPolicyFiles(settings.policies, catalog.assuming(catalog.oldest), logger);
    replica.sources.setFiles(documents.map(({ value }) => value).filter(isObject));
  };
  const files = new Reloading(settings.policies, loadFiles, logger);

  const backend: Backend = {
    engine: () => replica.engine,
    catalog: replica.catalog,
    exemptNamespaces,
    whyNotDeciding: () => (gate.isDeciding ? undefined : (gate.whyNotReady() ?? 'it is starting')),
    accepts: (token) => credentials.accepts(token),
    decided: events?.decided,
  };
  const state: ServerState = {
    whyNotReady: () => gate.whyNotReady(),
    policies: () => loader.active,
    inventory: () => replica.inventory,
    policyStates: () =>
      role === 'audit'
        ? []
        : [...loader.policies.values()].map((rollout) => stateOf(rollout, files.error, registrations)),
    registrations: () => (role === 'audit' ? [] : registrations.states()),
    staleness: () => replica.feeds.staleness(),
    holds: () => replica.ledgerStore.ledger.outstanding,
    allowances: () => replica.ledgerStore.ledger.allowances,
    isLeader: replica.elections.webhook.isElected,
    certificateExpiry: () => (credentials.isLoaded ? credentials.current().expiresAt : undefined),
  };
  return {
    backend,
    state,
    async start() {
      await files.start();
      replica.start();
      configurations.start();
      if (role !== 'audit') await credentials.start();
    },
    open: () => gate.markListening(),
    async stop() {
      for (const part of [files, credentials, configurations, events, recorder]) part?.stop();
      await replica.stop();
      client.close();
    },
    certificates: () => credentials.current(),
  };
}
