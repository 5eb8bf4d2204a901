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
{{- $suffix := regexFind "([KMGTPE]i|[numkMGTPE])$" (toString .) }}
{{- $decimal := dict "n" 1e-9 "u" 1e-6 "m" 1e-3 "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 }}
{{- $binary := dict "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 }}
{{- $bytes := mulf (toString . | trimSuffix $suffix | float64) (get (merge $decimal $binary) $suffix) }}
{{- $mebibytes := divf $bytes 0x1p20 }}
{{- if lt $mebibytes 32.0 }}
{{- fail (printf "A memory limit of %v is too small to start Node. Write it with a unit, such as 512Mi or 1G." .) }}
{{- end -}}
{{ mulf $mebibytes 0.75 | floor | int64 }}
{{- end }}
