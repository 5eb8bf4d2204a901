{{- include "tallygate.settleValues" . -}}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- if not .webhookFrom }}
{{- fail "networkPolicy.webhookFrom is empty. List where the API server's calls come from, such as [{ipBlock: {cidr: 10.0.0.0/28}}]." }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "tallygate.metadata" (list $ "tallygate") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tallygate
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ $.Values.ports.webhook }}, protocol: TCP}]
      from: {{- toYaml .webhookFrom | nindent 8 }}
    {{- with .metricsFrom }}
    - ports: [{port: {{ $.Values.ports.metrics }}, protocol: TCP}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
{{- end }}
