import { BackgroundAudit } from '../controllers/audit/background-audit.js';
import type { Registrations } from '../controllers/registration/registrations.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { nameOf } from '../k8s/kube-object.js';
import { connect, type ClusterSource } from '../kube/connect.js';
import { discover } from '../kube/discovery.js';
import { withOldestKinds } from '../kube/oldest-kinds.js';
import { Restores } from '../kube/watch/restores.js';
import type { Policy } from '../policy/policy.js';
import { MEMORY_SHARES } from '../replica/memory-shares.js';
import { errorsOf } from '../replica/policies/installed-policies.js';
import type { Rollout } from '../replica/policies/rollout.js';
import { Replica } from '../replica/replica.js';
import { systemClock } from '../util/clock.js';
import { isObject } from '../util/json.js';
import type { Backend, PolicyState } from '../webhook/backend.js';
import type { Mode, ModeParts } from './mode.js';
import { loadPolicyFiles, Reloading } from './reloading.js';

function stateOf(
  { object, isFromFile, latest, active, obstacle }: Rollout<Policy>,
  fileError: string | undefined,
  registrations: Registrations,
): PolicyState {
  const error = (latest.value ? undefined : errorsOf(latest)) ?? (isFromFile ? fileError : undefined);
  const isRegistered = active !== undefined && registrations.reachOf(active).isRegistered;
  return {
    name: nameOf(object),
    source: isFromFile ? 'file' : 'cluster',
    generation: active?.generation,
    hash: active?.hash,
    enforced: active === latest.value && !obstacle && error === undefined && isRegistered,
    obstacle,
    error,
  };
}

export async function clusterMode(
  source: ClusterSource,
  { settings, logger, metrics, onCertificates }: ModeParts,
): Promise<Mode> {
  const { namespace, exemptNamespaces, url, role } = settings;
  const client = await connect(source);
  const restores = new Restores(logger);
  const installation = { client, restores, namespace, exemptNamespaces, clock: systemClock, logger };
  const replica: Replica = new Replica(installation, {
    name: settings.replicaName,
    role,
    address:
      url === undefined ? { service: settings.serviceName, namespace, port: settings.servicePort } : { url },
    directory: settings.certDir,
    validityMs: settings.certificateValidity,
    timeoutSeconds: Math.ceil(settings.webhookTimeout / 1000),
    events: {
      changed() {
        if (replica.credentials.isLoaded) onCertificates();
        steerAudit();
      },
      ledgerWritten: (result) => metrics.ledgerWrites.inc({ result }),
      watchRestarted: (kind) => metrics.watchRestarts.inc({ kind }),
      generationFailed: (policy, rule) => metrics.ruleErrors.inc({ policy, rule, reason: 'evaluation' }),
    },
  });

  const audit = new BackgroundAudit({
    ...installation,
    catalog: replica.catalog,
    policies: () => replica.loader.accepted,
    intervalMs: settings.auditInterval,
    registry: metrics.registry,
    memoryBytes: () => MEMORY_SHARES.audit + (role === 'audit' ? MEMORY_SHARES.inventory : 0),
  });
  let audited = replica.loader.accepted;
  function steerAudit(): void {
    if (audited !== replica.loader.accepted) audit.policiesChanged();
    audited = replica.loader.accepted;
    if (replica.isDeciding && replica.membership.isElected('audit')) audit.start();
    else audit.stop();
  }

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

  const { registrations } = replica.leadership;
  const backend: Backend = {
    engine: () => replica.engine,
    policies: () => replica.loader.active,
    catalog: replica.catalog,
    inventory: () => replica.inventory,
    isDeciding: () => replica.isDeciding,
    whyNotReady: () => replica.whyNotReady(),
    accepts: (token) => replica.credentials.accepts(token),
    policyStates: () =>
      role === 'audit'
        ? []
        : [...replica.loader.policies.values()].map((rollout) =>
            stateOf(rollout, files.error, registrations),
          ),
    registrations: () => (role === 'audit' ? [] : registrations.states()),
    staleness: () => replica.feeds.staleness(),
    holds: () => replica.holds.ledger.outstanding,
    isLeader: () => replica.membership.isElected('webhook'),
    certificateExpiry: () =>
      replica.credentials.isLoaded ? replica.credentials.current().expiresAt : undefined,
  };
  return {
    backend,
    async start() {
      await files.start();
      await replica.start();
    },
    open: () => replica.open(),
    async stop() {
      files.stop();
      audit.stop();
      await replica.stop();
      client.close();
    },
    certificates: () => replica.credentials.current(),
  };
}
