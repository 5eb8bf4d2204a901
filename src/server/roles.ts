import { BackgroundAudit } from '../controllers/audit/background-audit.js';
import type { EventRecorder } from '../controllers/events/event-recorder.js';
import { expiryAnnouncer, onExpiry } from '../controllers/exception-expiry.js';
import { Generator } from '../controllers/generate/generator.js';
import { leaseCollector } from '../controllers/lease-collector.js';
import { manageControllers, newEachTerm } from '../controllers/manager.js';
import { Registrations } from '../controllers/registration/registrations.js';
import type { WebhookConfigurations } from '../controllers/registration/webhook-configurations.js';
import type { WebhookEndpoint } from '../controllers/registration/webhook-entries.js';
import { ProgressBoard } from '../controllers/status/progress.js';
import { registerProgressMetrics } from '../controllers/status/progress-metrics.js';
import { StatusWriter } from '../controllers/status/status-writer.js';
import { NodeLabeller } from '../controllers/steering/node-labeller.js';
import { UsageWriter } from '../controllers/usage/usage-writer.js';
import type { Installation } from '../replica/installation.js';
import { MEMORY_SHARES } from '../replica/memory-shares.js';
import type { Replica } from '../replica/replica.js';
import type { Observable } from '../util/emitter.js';
import type { Metrics } from '../webhook/metrics.js';
import type { Settings } from './settings.js';

interface WebhookRoleParts {
  readonly configurations: WebhookConfigurations;
  readonly endpoint: () => WebhookEndpoint;
  readonly endpointChanged: Observable;
  readonly metrics: Metrics;
  readonly deletionGracePeriod: number;
  readonly showsUsage: boolean;
  /** Absent if Events are turned off. */
  readonly recorder?: EventRecorder;
}

/** What the elected webhook replica does. The result says on any replica how the webhook configurations stand. */
export function manageWebhookRole(
  installation: Installation,
  replica: Replica,
  { metrics, deletionGracePeriod, showsUsage, recorder, ...webhook }: WebhookRoleParts,
): Registrations {
  const { catalog, inventory, inventoryChanged, reader, sources, loader, membership } = replica;
  const election = replica.elections.webhook;
  const { isElected } = election;
  const board = new ProgressBoard(installation.clock);
  registerProgressMetrics(metrics.registry, board);
  const parts = {
    catalog,
    inventory,
    inventoryChanged,
    reader,
    sources,
    loader,
    membership,
    board,
    isElected,
  };
  const registrations = new Registrations(installation, { ...parts, ...webhook });
  manageControllers(installation, election, {
    registration: registrations,
    status: newEachTerm(() => new StatusWriter(installation, { ...parts, registrations })),
    generate: newEachTerm(() => new Generator(installation, { ...parts, metrics, deletionGracePeriod })),
    steering: newEachTerm(() => new NodeLabeller(installation, parts)),
    usage: newEachTerm(
      () =>
        new UsageWriter(installation, {
          ...parts,
          showsUsage,
          written: (result) => metrics.usageWrites.inc({ result }),
        }),
    ),
    expiry: expiryAnnouncer(installation, loader, recorder),
    lease: leaseCollector(installation, parts),
  });
  return registrations;
}

/** What the elected audit replica does. */
export function manageAuditRole(
  installation: Installation,
  { catalog, loader, elections }: Replica,
  { role, auditInterval }: Settings,
  { registry }: Metrics,
  switchedOn: Observable,
): void {
  const audit = new BackgroundAudit({
    ...installation,
    catalog,
    registry,
    policies: () => loader.accepted,
    intervalMs: auditInterval,
    // A replica that only audits keeps no inventory, so the audit has that share too.
    memoryBytes: () => MEMORY_SHARES.audit + (role === 'audit' ? MEMORY_SHARES.inventory : 0),
  });
  const auditSoon = (): void => audit.policiesChanged();
  for (const cause of [loader.acceptedChanged, switchedOn]) cause.subscribe(auditSoon);
  manageControllers(installation, elections.audit, {
    audit,
    expiry: onExpiry(installation, loader, 0, auditSoon),
  });
}
