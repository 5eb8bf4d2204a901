type Query = readonly [legend: string, expr: string];

interface Panel {
  title: string;
  unit?: string;
  queries: Query[];
}

const of = (metric: string) => `${metric}{job="$job"}`;
const rate = (metric: string) => `rate(${of(metric)}[$__rate_interval])`;
const legendOf = (labels: string[]) => labels.map((label) => `{{${label}}}`).join(' ');

const rateBy = (metric: string, ...labels: string[]): Query => [
  legendOf(labels),
  `sum by (${labels.join(', ')}) (${rate(metric)})`,
];

// Replicas each index the whole cluster, so adding their gauges would count everything twice.
const maxBy = (expr: string, ...labels: string[]): Query => [
  legendOf(labels),
  `max by (${labels.join(', ')}) (${expr})`,
];

const latency = (quantile: number, by: string) =>
  `histogram_quantile(${quantile}, sum by (le, ${by}) (${rate('tallygate_admission_duration_seconds_bucket')}))`;

const stat = (title: string, expr: string, unit?: string): Panel => ({
  title,
  unit,
  queries: [[title, expr]],
});
const graph = (title: string, unit: string, ...queries: Query[]): Panel => ({ title, unit, queries });

const STATS = [
  stat('Pods ready', `sum(${of('tallygate_ready')})`),
  stat('Policies not enforced', `sum(1 - min by (policy) (${of('tallygate_policy_enforced')}))`),
  stat(
    'Certificate expires in',
    `min(${of('tallygate_certificate_expiry_timestamp_seconds')} > 0) - time()`,
    's',
  ),
  stat(
    'Since the last audit',
    `time() - max(${of('tallygate_audit_last_success_timestamp_seconds')} > 0)`,
    's',
  ),
];

const fullness = `${of('tallygate_limit_usage')} / (${of('tallygate_limit_max')} > 0)`;

const ROWS: Record<string, Panel[]> = {
  Admission: [
    graph(
      'Latency',
      's',
      ['{{webhook}} p50', latency(0.5, 'webhook')],
      ['{{webhook}} p99', latency(0.99, 'webhook')],
    ),
    graph('p99 by kind', 's', ['{{kind}}', latency(0.99, 'kind')]),
    graph('Decisions', 'reqps', rateBy('tallygate_admission_requests_total', 'webhook', 'decision')),
  ],
  Rules: [
    graph(
      'Denials and other violations',
      'ops',
      rateBy('tallygate_violations_total', 'action', 'policy', 'rule'),
    ),
    graph('Rule errors', 'ops', rateBy('tallygate_rule_errors_total', 'reason', 'policy', 'rule')),
    graph('Fullest limits', 'percentunit', [
      '{{policy}}/{{rule}} {{group}}',
      `topk(10, max by (policy, rule, group) (${fullness}))`,
    ]),
  ],
  Watches: [
    graph('Staleness', 's', maxBy(of('tallygate_watch_staleness_seconds'), 'kind')),
    graph('Restarts', 'ops', rateBy('tallygate_watch_restarts_total', 'kind')),
    graph('Indexed objects', 'short', maxBy(of('tallygate_index_objects'), 'kind')),
    graph('Memory of the indexes', 'bytes', maxBy(of('tallygate_index_bytes'), 'kind'), [
      'limit',
      `min(${of('tallygate_index_limit_bytes')})`,
    ]),
  ],
  Ledger: [
    graph('Writes', 'ops', rateBy('tallygate_ledger_writes_total', 'result')),
    graph('Holds', 'short', maxBy(of('tallygate_holds'), 'instance')),
  ],
  'Webhook configurations': [
    graph('Filled in', 'short', maxBy(of('tallygate_webhook_configured'), 'webhook')),
    graph('Edits by others', 'ops', rateBy('tallygate_webhook_foreign_edits_total', 'webhook')),
    graph(
      'Rules that the cluster rejects',
      'short',
      maxBy(of('tallygate_webhook_rejected_rules'), 'webhook'),
    ),
  ],
  'Generation and steering': [
    graph('Objects', 'short', ['{{state}}', `sum by (state) (${of('tallygate_managed_objects')})`]),
  ],
  Audit: [
    graph('Violations', 'short', maxBy(of('tallygate_audit_violations'), 'policy')),
    graph('Scan time', 's', maxBy(of('tallygate_audit_duration_seconds'), 'instance')),
  ],
  Process: [
    graph('Resident memory', 'bytes', maxBy(of('process_resident_memory_bytes'), 'instance')),
    graph('CPU cores', 'short', rateBy('process_cpu_seconds_total', 'instance')),
    graph('Event loop delay, p99', 's', maxBy(of('nodejs_eventloop_lag_p99_seconds'), 'instance')),
  ],
};

const GRID_WIDTH = 24;
const STAT_HEIGHT = 4;
const GRAPH_HEIGHT = 8;
const datasource = { type: 'prometheus', uid: '${datasource}' };

const sideBySide = (type: string, panels: Panel[], y: number, h: number) =>
  panels.map(({ title, unit = 'short', queries }, column) => ({
    type,
    title,
    datasource,
    gridPos: { x: (column * GRID_WIDTH) / panels.length, y, w: GRID_WIDTH / panels.length, h },
    fieldConfig: { defaults: { unit, min: 0, color: { mode: 'palette-classic' } }, overrides: [] },
    targets: queries.map(([legendFormat, expr], index) => ({ refId: 'ABC'[index], expr, legendFormat })),
  }));

function panels() {
  const rows = Object.entries(ROWS).flatMap(([title, graphs], index) => {
    const y = STAT_HEIGHT + index * (1 + GRAPH_HEIGHT);
    const heading = { type: 'row', title, gridPos: { x: 0, y, w: GRID_WIDTH, h: 1 } };
    return [heading, ...sideBySide('timeseries', graphs, y + 1, GRAPH_HEIGHT)];
  });
  const all = [...sideBySide('stat', STATS, 0, STAT_HEIGHT), ...rows];
  return all.map((panel, index) => ({ id: index + 1, ...panel }));
}

export function dashboardFiles() {
  const jobs = 'label_values(tallygate_leader, job)';
  const dashboard = {
    uid: 'tallygate',
    title: 'Tallygate',
    schemaVersion: 39,
    refresh: '30s',
    time: { from: 'now-1h', to: 'now' },
    templating: {
      list: [
        { name: 'datasource', label: 'Data source', type: 'datasource', query: 'prometheus' },
        { name: 'job', label: 'Job', type: 'query', datasource, query: jobs, refresh: 2 },
      ],
    },
    panels: panels(),
  };
  return [['manifests/chart/monitoring/dashboard.json', `${JSON.stringify(dashboard, null, 2)}\n`] as const];
}
