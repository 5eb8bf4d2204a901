import { Counter, Gauge, type Registry } from 'prom-client';
import type { RegistrationState } from '../../controllers/registration/registrations.js';
import type { SourceState } from '../../inventory/inventory.js';
import type { Exception } from '../../policy/exception.js';
import { sleep, systemClock } from '../../util/clock.js';
import { grouped } from '../../util/iterables.js';
import { truncate } from '../../util/text.js';
import type { ServerState } from '../server-state.js';
import { fullestGroups, type Fullness } from './fullest-groups.js';
import { Rationed } from './rationed.js';

type Sample = [labels: Record<string, string>, value: number];

/** Policies decide how many there are of some. Those that an alert looks for are put first. */
const MOST_SERIES = 5000;
const LONGEST_LABEL = 253;
const RANKING_WAIT_MS = 1000;

const shortened = (labels: Sample[0]): Sample[0] =>
  Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, truncate(value, LONGEST_LABEL)]));

/** A file and a custom resource may have one name, and two labels one shortened form. The first sample stands. */
const seriesOf = (samples: readonly Sample[]): Sample[] =>
  grouped(
    samples.slice(0, MOST_SERIES).map(([labels, value]): Sample => [shortened(labels), value]),
    ([labels]) => JSON.stringify(labels),
  ).map(([first]) => first);

/** Tenants decide how many groups there are, so a scrape waits only so long before it takes the last ranking. */
function rankingOf(state: ServerState): () => Promise<Fullness[]> {
  let latest: Fullness[] = [];
  const rank = async (): Promise<void> => {
    latest = await fullestGroups(state.policies().rules, state.inventory());
  };
  const ranking = new Rationed(systemClock, rank, Infinity);
  return async () => {
    const waiting = new AbortController();
    await Promise.race([ranking.run(), sleep(systemClock, RANKING_WAIT_MS, waiting.signal)]);
    waiting.abort();
    return latest;
  };
}

function sumByKind(state: ServerState, amountOf: (source: SourceState) => number): Sample[] {
  const counts = new Map<string, number>();
  for (const source of state.inventory().sources()) {
    const [kind = source.name] = source.name.split(' ');
    counts.set(kind, (counts.get(kind) ?? 0) + amountOf(source));
  }
  return [...counts].map(([kind, count]) => [{ kind }, count]);
}

/** Gauges that are read from the server when they are scraped, so that no series outlives what it describes. */
export function registerStateMetrics(registry: Registry, state: ServerState): void {
  const gauge = (
    name: string,
    help: string,
    labelNames: readonly string[],
    samples: () => Sample[] | Promise<Sample[]>,
  ): void => {
    registry.registerMetric(
      new Gauge({
        name: `tallygate_${name}`,
        help,
        labelNames,
        registers: [],
        async collect() {
          const found = await samples();
          this.reset();
          for (const [labels, value] of seriesOf(found)) this.set(labels, value);
        },
      }),
    );
  };
  const groups = rankingOf(state);
  const groupLabels = ['policy', 'rule', 'group'];
  gauge('limit_usage', "The totals of each limit's fullest groups.", groupLabels, async () =>
    (await groups()).map(({ labels, total }) => [labels, total]),
  );
  gauge('limit_max', 'The maximums of those groups.', groupLabels, async () =>
    (await groups()).filter(({ max }) => !Number.isNaN(max)).map(({ labels, max }) => [labels, max]),
  );
  gauge('index_objects', 'Objects in the inventory.', ['kind'], () =>
    sumByKind(state, ({ objects }) => objects),
  );
  gauge('index_bytes', 'The estimated heap that those objects and their indexes take.', ['kind'], () =>
    sumByKind(state, ({ bytes }) => bytes),
  );
  gauge('index_limit_bytes', 'The most that they may take together; NaN without a limit.', [], () => {
    const { totalBytes } = state.inventory().memory;
    return [[{}, Number.isFinite(totalBytes) ? totalBytes : NaN]];
  });
  gauge('index_incomplete_namespaces', 'Namespaces with objects that there is no room for.', ['kind'], () =>
    sumByKind(state, ({ incompleteNamespaces }) => incompleteNamespaces.length),
  );
  gauge(
    'watch_staleness_seconds',
    'Time since a watch was last known to be sound; 0 while it is.',
    ['kind'],
    () =>
      [...state.staleness()]
        .sort(([, left], [, right]) => right - left)
        .map(([kind, seconds]) => [{ kind }, seconds]),
  );
  gauge('policy_enforced', "1 if a policy's newest generation is in force on this replica.", ['policy'], () =>
    state
      .policyStates()
      .sort((left, right) => Number(left.enforced) - Number(right.enforced))
      .map(({ name, enforced }) => [{ policy: name }, Number(enforced)]),
  );
  const expiring = (): Exception[] =>
    state
      .policies()
      .exceptions.filter(({ expiresAt }) => expiresAt < Infinity)
      .sort((left, right) => left.expiresAt - right.expiresAt);
  gauge('exception_expiry_timestamp_seconds', 'When an exception expires, if it does.', ['exception'], () =>
    expiring().map(({ name, expiresAt }) => [{ exception: name }, expiresAt / 1000]),
  );
  gauge('exception_expired', '1 once such an exception has expired.', ['exception'], () =>
    expiring().map(({ name, expiresAt }) => [{ exception: name }, Number(expiresAt <= systemClock.now())]),
  );
  const ofWebhooks = (read: (state: RegistrationState) => number | boolean) => (): Sample[] =>
    state.registrations().map((one) => [{ webhook: one.webhook }, Number(read(one))]);
  gauge(
    'webhook_configured',
    '1 while the webhook configuration exists and is filled in.',
    ['webhook'],
    ofWebhooks(({ isFilledIn }) => isFilledIn),
  );
  gauge(
    'webhook_contested',
    '1 on the leader while something else keeps changing the webhook configuration.',
    ['webhook'],
    ofWebhooks(({ isContested }) => isContested),
  );
  gauge(
    'webhook_rejected_rules',
    'On the leader, the operations on resources for which the cluster allows no webhook rule.',
    ['webhook'],
    ofWebhooks(({ rejectedCalls }) => rejectedCalls),
  );
  new Counter({
    name: 'tallygate_webhook_foreign_edits_total',
    help: 'Times that the leader found the webhook configuration edited or deleted.',
    labelNames: ['webhook'],
    registers: [registry],
    collect() {
      this.reset();
      for (const { webhook, foreignEdits } of state.registrations()) this.inc({ webhook }, foreignEdits);
    },
  });
  gauge('ready', '1 while this replica can decide.', [], () => [
    [{}, Number(state.whyNotReady() === undefined)],
  ]);
  gauge('holds', 'Admitted writes that the watches do not show yet.', [], () => [[{}, state.holds()]]);
  gauge('allowances', 'Groups in which this replica admits without a write of the ledger.', [], () => [
    [{}, state.allowances()],
  ]);
  gauge('leader', '1 on the replica that writes status and the webhook configurations.', [], () => [
    [{}, Number(state.isLeader())],
  ]);
  gauge('certificate_expiry_timestamp_seconds', 'When the serving certificate expires.', [], () => [
    [{}, (state.certificateExpiry() ?? NaN) / 1000],
  ]);
}
