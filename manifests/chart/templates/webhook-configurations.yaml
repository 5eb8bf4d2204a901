{{- range $kind := list "ValidatingWebhookConfiguration" "MutatingWebhookConfiguration" }}
---
# Tallygate fills in `webhooks`. The field is absent here, not empty, so that applying this again leaves it alone.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata: {{- include "tallygate.clusterMetadata" (list $ "tallygate") | nindent 2 }}
  annotations:
    # Keeps AKS from editing `namespaceSelector`.
    admissions.enforcer/disabled: "true"
{{- end }}
