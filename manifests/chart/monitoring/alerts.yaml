# A Prometheus rule file, which the chart can also wrap in a PrometheusRule. It expects job="tallygate".
#
# A counter's series first appears at 1, which increase() takes for no change. So an alert on a single error also
# looks for a series that was not there 10 minutes ago.
groups:
  - name: tallygate
    rules:
      # Only webhook replicas have a certificate, so a lone audit pod doesn't hide this.
      - alert: TallygateDown
        expr: |
          absent(tallygate_certificate_expiry_timestamp_seconds{job="tallygate"} > 0 unless tallygate_ready{job="tallygate"} == 0)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Tallygate webhook replica is ready.
          description: Writes that a policy covers are refused, unless its failurePolicy is Ignore.

      - alert: TallygateSwitchedOff
        expr: max by (webhook) (tallygate_webhook_configured{job="tallygate"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Tallygate's {{ $labels.webhook }} webhook configuration is missing or empty.
          description: The API server does not call it. To switch it back on, run your helm upgrade or kubectl apply again.

      - alert: TallygateContested
        expr: max by (webhook) (tallygate_webhook_contested{job="tallygate"}) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Something else keeps changing Tallygate's {{ $labels.webhook }} webhook configuration.
          description: Requests may go unjudged. The configuration's managedFields say who writes it.

      - alert: TallygateUnreachable
        expr: |
          sum(rate(apiserver_admission_webhook_rejection_count{name=~".*tallygate.dev", error_type="calling_webhook_error"}[5m])) > 0
          or sum(rate(apiserver_admission_webhook_fail_open_count{name=~".*tallygate.dev"}[5m])) > 0
        for: 6m
        labels: { severity: critical }
        annotations:
          summary: The API server's calls to Tallygate are failing.
          description: Check the firewall, the NetworkPolicy and the certificate. A refused write's error gives the cause.

      # The probe is left out, since it fails for a moment in every first installation.
      - alert: TallygateUnreachable
        expr: |
          sum (
            increase(apiserver_admission_webhook_rejection_count{name=~"(validate|mutate).*.tallygate.dev", error_type="calling_webhook_error"}[10m]) > 0
            or (apiserver_admission_webhook_rejection_count{name=~"(validate|mutate).*.tallygate.dev", error_type="calling_webhook_error"} > 0
              unless last_over_time(apiserver_admission_webhook_rejection_count{name=~"(validate|mutate).*.tallygate.dev", error_type="calling_webhook_error"}[1h] offset 10m))
          )
          or
          sum (
            increase(apiserver_admission_webhook_fail_open_count{name=~"(validate|mutate).*.tallygate.dev"}[10m]) > 0
            or (apiserver_admission_webhook_fail_open_count{name=~"(validate|mutate).*.tallygate.dev"} > 0
              unless last_over_time(apiserver_admission_webhook_fail_open_count{name=~"(validate|mutate).*.tallygate.dev"}[1h] offset 10m))
          )
        labels: { severity: warning }
        annotations:
          summary: A call from the API server to Tallygate failed in the last 10 minutes.
          description: The request was refused, or passed unjudged under Ignore. The API server's log has the cause.

      - alert: TallygateReplicaDown
        expr: up{job="tallygate"} == 0 or tallygate_ready{job="tallygate"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Tallygate at {{ $labels.instance }} is not ready, or can't be scraped.
          description: Read its /readyz, or look for a crash loop or an OOMKilled container.

      - alert: TallygateCannotDecide
        expr: |
          sum by (policy, rule) (rate(tallygate_rule_errors_total{job="tallygate", reason="unavailable"}[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.policy }}/{{ $labels.rule }} lacks the data to decide.'
          description: A watch is stale or the ledger is unreachable. Requests get a 429, or pass unjudged under Ignore.

      - alert: TallygateCannotDecide
        expr: |
          sum by (policy, rule) (
            increase(tallygate_rule_errors_total{job="tallygate", reason="unavailable"}[10m]) > 0
            or (tallygate_rule_errors_total{job="tallygate", reason="unavailable"} > 0
              unless last_over_time(tallygate_rule_errors_total{job="tallygate", reason="unavailable"}[1h] offset 10m))
          )
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.policy }}/{{ $labels.rule }} lacked the data to decide in the last 10 minutes.'
          description: The request got a 429, or passed unjudged under Ignore. The log has the cause.

      - alert: TallygateRuleErrors
        expr: |
          sum by (policy, rule) (
            increase(tallygate_rule_errors_total{job="tallygate", reason="evaluation"}[10m]) > 0
            or (tallygate_rule_errors_total{job="tallygate", reason="evaluation"} > 0
              unless last_over_time(tallygate_rule_errors_total{job="tallygate", reason="evaluation"}[1h] offset 10m))
          )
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

      - alert: TallygateIndexIncomplete
        expr: max by (kind) (tallygate_index_incomplete_namespaces{job="tallygate"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Some namespaces have more of {{ $labels.kind }} than Tallygate has room for.
          description: Requests that need those objects follow their failurePolicy. The log and /configz name the namespaces.

      - alert: TallygateIndexNearlyFull
        expr: |
          max(sum without (kind) (tallygate_index_bytes{job="tallygate"}) / tallygate_index_limit_bytes{job="tallygate"}) > 0.8
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Tallygate's indexes take {{ $value | humanizePercentage }} of the memory that they may.
          description: Raise resources.limits.memory, or a policy that does not fit will not be put in force.

      - alert: TallygateLedgerFailing
        expr: |
          sum (
            increase(tallygate_ledger_writes_total{job="tallygate", result="error"}[10m]) > 0
            or (tallygate_ledger_writes_total{job="tallygate", result="error"} > 0
              unless last_over_time(tallygate_ledger_writes_total{job="tallygate", result="error"}[1h] offset 10m))
          )
        labels: { severity: warning }
        annotations:
          summary: A write of Tallygate's GateLedger failed in the last 10 minutes.
          description: While that lasts, exact limit and unique rules can't admit anything that counts. Check RBAC and etcd.

      - alert: TallygateWritesFailing
        expr: max by (policy, rule) (tallygate_managed_objects{job="tallygate", state="failed"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }}/{{ $labels.rule }} can't generate or label {{ $value }} of its objects."
          description: The policy's status.rules and the log say which, and why.

      - alert: TallygateDeletionHeld
        expr: max by (policy, rule) (tallygate_managed_objects{job="tallygate", state="held"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.policy }}/{{ $labels.rule }} no longer wants {{ $value }} objects that it generated.'
          description: They are kept. Mend the policy, or approve the deletion with the command in its status or the log.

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

      - alert: TallygateExceptionExpiring
        expr: (min by (exception) (tallygate_exception_expiry_timestamp_seconds{job="tallygate"}) - time() > 0) < 3 * 86400
        for: 15m
        labels: { severity: info }
        annotations:
          summary: The exception {{ $labels.exception }} expires in {{ $value | humanizeDuration }}.
          description: What it covers is then judged again. Mend that, or extend spec.expires.

      - alert: TallygateLimitNearlyFull
        expr: |
          max by (policy, rule, group) (tallygate_limit_usage{job="tallygate"} / (tallygate_limit_max{job="tallygate"} > 0)) >= 0.9
        for: 15m
        labels: { severity: info }
        annotations:
          summary: '{{ $labels.group }} is at {{ $value | humanizePercentage }} of {{ $labels.policy }}/{{ $labels.rule }}.'
          description: Run tallygate usage to see every group.
