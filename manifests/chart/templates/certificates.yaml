{{- include "tallygate.settleValues" . -}}
# Tallygate fills in `data`: the path token and, unless it is given certificates, its own.
apiVersion: v1
kind: Secret
metadata: {{- include "tallygate.metadata" (list . "tallygate-certs") | nindent 2 }}
type: Opaque
{{- if .Values.certManager.enabled }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "tallygate.metadata" (list . "tallygate-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "tallygate.metadata" (list . "tallygate-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: tallygate-cert-manager-ca
  secretName: tallygate-ca
  duration: 87600h0m0s
  {{- /* Renewed long before any certificate that it signed could outlive it, and with the same key. */}}
  renewBefore: 8760h0m0s
  privateKey: {rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: tallygate-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "tallygate.metadata" (list . "tallygate-ca") | nindent 2 }}
spec:
  ca: {secretName: tallygate-ca}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "tallygate.metadata" (list . "tallygate") | nindent 2 }}
spec:
  secretName: tallygate-tls
  dnsNames:
    - tallygate
    - tallygate.{{ .Release.Namespace }}
    - tallygate.{{ .Release.Namespace }}.svc
    - tallygate.{{ .Release.Namespace }}.svc.cluster.local
  issuerRef: {{- .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" "tallygate-ca") | toYaml | nindent 4 }}
{{- end }}
