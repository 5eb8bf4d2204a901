{{- include "tallygate.settleValues" . -}}
{{- with .Values.monitoring }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "tallygate.metadata" (list $ "tallygate" .serviceMonitor.labels) | nindent 2 }}
spec:
  # The dashboard and the alerts expect job="tallygate".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "tallygate.selector" "metrics" | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .serviceMonitor.interval }}}
{{- end }}
{{- if .alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "tallygate.metadata" (list $ "tallygate" .alerts.labels) | nindent 2 }}
spec: {{- $.Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tallygate.metadata" (list $ "tallygate-dashboard" .dashboard.labels) | nindent 2 }}
data:
  tallygate.json: {{ $.Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- end }}
