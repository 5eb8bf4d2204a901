{{- include "tallygate.settleValues" . -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tallygate.metadata" (list . "tallygate") | nindent 2 }}
spec:
  {{- with .Values.replicas }}
  replicas: {{ . }}
  {{- end }}
  strategy:
    type: RollingUpdate
    {{- if .Values.hostNetwork }}
    {{- /* An extra pod may find no node with the ports free. */}}
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{- include "tallygate.selector" "webhook" | nindent 6 }}
  template: {{- include "tallygate.pod" (list . "webhook" .Values.resources) | nindent 4 }}
{{- if .Values.audit.separate }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tallygate.metadata" (list . "tallygate-audit") | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "tallygate.selector" "audit" | nindent 6 }}
  template: {{- include "tallygate.pod" (list . "audit" .Values.audit.resources) | nindent 4 }}
{{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tallygate.metadata" (list . "tallygate") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tallygate.selector" "webhook" | nindent 6 }}
{{- end }}
{{- if hasPrefix "system-" .Values.priorityClassName }}
---
# Some clusters, GKE among them, admit a system priority class only where a quota covers it.
apiVersion: v1
kind: ResourceQuota
metadata: {{- include "tallygate.metadata" (list . "tallygate-critical-pods") | nindent 2 }}
spec:
  hard:
    pods: "100"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName | quote }}]}
{{- end }}
