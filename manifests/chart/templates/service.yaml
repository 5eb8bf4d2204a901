{{- include "tallygate.settleValues" . -}}
apiVersion: v1
kind: Service
metadata: {{- include "tallygate.metadata" (list . "tallygate") | nindent 2 }}
spec:
  selector: {{- include "tallygate.selector" "webhook" | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook, protocol: TCP}
---
# Includes the audit pod, and replicas that are not ready, whose metrics say why.
apiVersion: v1
kind: Service
metadata: {{- include "tallygate.metadata" (list . "tallygate-metrics" (dict "app.kubernetes.io/component" "metrics")) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: tallygate
  ports:
    - {name: metrics, port: {{ .Values.ports.metrics }}, targetPort: metrics, protocol: TCP}
