# A Prometheus rule file, which the chart can also wrap in a PrometheusRule. It expects job="tallygate".
groups:
  - name: tallygate
    rules:
      # Only webhook replicas have a certificate, so a lone audit pod doesn't hide this.
      - alert: TallygateDown
        expr: absent(tallygate_certificate_expiry_timestamp_seconds{job="tallygate"} > 0)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Tallygate webhook replica is up.
          description: Writes that a policy covers are refused, unless its failurePolicy is Ignore.

      - alert: TallygateUnreachable
        expr: |
          sum(rate(apiserver_admission_webhook_rejection_count{name=~".*tallygate.dev", error_type="calling_webhook_error"}[5m])) > 0
        for: 6m
        labels: { severity: critical }
        annotations:
          summary: The API server's calls to Tallygate are failing.
          description: Check the firewall, the NetworkPolicy and the certificate. A refused write's error gives the cause.

      - alert: TallygateReplicaDown
        expr: up{job="tallygate"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Tallygate at {{ $labels.instance }} can't be scraped.
          description: Look for a crash loop or an OOMKilled container.

      - alert: TallygateCannotDecide
        expr: |
          sum by (policy, rule) (rate(tallygate_rule_errors_total{job="tallygate", reason="unavailable"}[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.policy }}/{{ $labels.rule }} lacks the data to decide.'
          description: A watch is stale or the ledger is unreachable. Requests get a 429, or pass unjudged under Ignore.

      - alert: TallygateRuleErrors
        expr: |
          sum by (policy, rule) (rate(tallygate_rule_errors_total{job="tallygate", reason="evaluation"}[10m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.policy }}/{{ $labels.rule }} fails on some objects.'
          description: The log has the error. The usual cause is a missing field with no default.

      - alert: TallygatePolicyNotEnforced
        expr: min by (policy) (tallygate_policy_enforced{job="tallygate"}) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: GatePolicy {{ $labels.policy }} is not enforced as written.
          description: Its conditions say why; run kubectl describe gatepolicy {{ $labels.policy }}.

      - alert: TallygateSlow
        expr: |
          histogram_quantile(0.99, sum by (le, webhook) (rate(tallygate_admission_duration_seconds_bucket{job="tallygate"}[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One {{ $labels.webhook }} call in a hundred takes over half a second.
          description: Look at ledger conflicts, live lookups, and whether the pods are short of CPU.

      - alert: TallygateWatchStale
        expr: max by (instance, kind) (tallygate_watch_staleness_seconds{job="tallygate"}) > 15
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has lost its watch on {{ $labels.kind }}.'
          description: Rules that need this kind follow their failurePolicy. Check RBAC and the API server.

      - alert: TallygateLedgerFailing
        expr: sum(rate(tallygate_ledger_writes_total{job="tallygate", result="error"}[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Tallygate can't write its GateLedger.
          description: Exact limit and unique rules can't admit anything that counts. Check RBAC and etcd.

      - alert: TallygateNoLeader
        expr: max(tallygate_leader{job="tallygate"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No Tallygate replica is the leader.
          description: Status and the webhook configurations are not being updated. Check access to Leases.

      - alert: TallygateCertificateExpiring
        expr: min(tallygate_certificate_expiry_timestamp_seconds{job="tallygate"} > 0) - time() < 7 * 86400
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Tallygate's certificate expires in {{ $value | humanizeDuration }}.
          description: Renewal is overdue. Once it expires, the API server can't call the webhook.

      # Silent until a scan has succeeded once, since audit may be turned off.
      - alert: TallygateAuditStale
        expr: time() - max(tallygate_audit_last_success_timestamp_seconds{job="tallygate"} > 0) > 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: No audit has finished for {{ $value | humanizeDuration }}.
          description: Reports and violation counts are out of date. The log has the error.

      - alert: TallygateLimitNearlyFull
        expr: |
          max by (policy, rule, group) (tallygate_limit_usage{job="tallygate"} / (tallygate_limit_max{job="tallygate"} > 0)) >= 0.9
        for: 15m
        labels: { severity: info }
        annotations:
          summary: '{{ $labels.group }} is at {{ $value | humanizePercentage }} of {{ $labels.policy }}/{{ $labels.rule }}.'
          description: Run tallygate usage to see every group.
