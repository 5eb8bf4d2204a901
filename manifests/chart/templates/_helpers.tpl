{{/* Names are fixed: a cluster has one Tallygate, and it finds its own objects by name. */}}

{{- define "tallygate.labels" -}}
app.kubernetes.io/name: tallygate
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes the component: webhook or audit. */}}
{{- define "tallygate.selector" -}}
app.kubernetes.io/name: tallygate
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* These two take (list $ name), and optionally a map of more labels. */}}
{{- define "tallygate.clusterMetadata" -}}
name: {{ index . 1 }}
labels:
  {{- include "tallygate.labels" (first .) | nindent 2 }}
  {{- if gt (len .) 2 }}
  {{- with last . }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- end }}
{{- end }}

{{- define "tallygate.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "tallygate.clusterMetadata" . }}
{{- end }}

{{- define "tallygate.subjects" -}}
subjects:
  - kind: ServiceAccount
    namespace: {{ .Release.Namespace | quote }}
    name: tallygate
{{- end }}

{{- define "tallygate.image" -}}
{{- if .Values.image.digest -}}
{{ .Values.image.repository }}@{{ .Values.image.digest }}
{{- else -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}
{{- end }}

{{/* Takes a memory limit. The quarter left over is for code, buffers and the young generation. */}}
{{- define "tallygate.heapMebibytes" -}}
{{- $mebibytes := mul (regexFind "^[0-9]+" . | atoi) (hasSuffix "Gi" . | ternary 1024 1) -}}
{{ div (mul $mebibytes 3) 4 }}
{{- end }}
