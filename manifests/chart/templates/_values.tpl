{{/*
Every template starts with this. It changes .Values in place, so that a null is an absent key and what a template
can't do without has its default. Helm takes a null to mean that the key is removed from values.yaml, which templates
can't read, so those defaults are repeated here.
*/}}
{{- define "tallygate.settleValues" -}}
{{- include "tallygate.dropNulls" .Values }}
{{- include "tallygate.fillIn" (list .Values (include "tallygate.defaults" . | fromYaml)) }}
{{- end }}

{{- define "tallygate.defaults" -}}
image: {pullPolicy: IfNotPresent}
exemptNamespaces: [kube-system, kube-node-lease]
webhookTimeoutSeconds: 5
logLevel: info
deletionGracePeriod: 1m
audit: {interval: 5m, separate: false}
gateUsage: {enabled: true}
events: {enabled: true}
crds: {install: true}
rbac: {}
certManager: {}
clientCA: {}
networkPolicy: {}
flowControl: {enabled: true, concurrencyShares: 30}
podDisruptionBudget: {enabled: true}
monitoring: {serviceMonitor: {interval: 30s}, alerts: {}, dashboard: {}}
priorityClassName: ""
ports: {webhook: 8443, metrics: 9090}
podSecurityContext: {}
podLabels: {}
extraVolumes: []
extraVolumeMounts: []
{{- end }}

{{- define "tallygate.dropNulls" -}}
{{- range $key, $value := . }}
{{- if kindIs "invalid" $value }}{{ $_ := unset $ $key }}
{{- else if and (kindIs "map" $value) (ne $key "global") }}{{ include "tallygate.dropNulls" $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes (list values defaults). Helm's `merge` would take a false or an empty list for absent too. */}}
{{- define "tallygate.fillIn" -}}
{{- $values := first . }}
{{- range $key, $default := last . }}
{{- if not (hasKey $values $key) }}{{ $_ := set $values $key $default }}
{{- else if kindIs "map" $default }}{{ include "tallygate.fillIn" (list (get $values $key) $default) }}
{{- end }}
{{- end }}
{{- end }}
