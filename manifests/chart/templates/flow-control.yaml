{{- include "tallygate.settleValues" . -}}
{{- if .Values.flowControl.enabled -}}
# A request that waits for the webhook keeps its seat in the API server. If the ledger write that it waits for
# needed a seat at the same level, a burst would block itself.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {{- include "tallygate.clusterMetadata" (list . "tallygate") | nindent 2 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ .Values.flowControl.concurrencyShares }}
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 16, handSize: 4, queueLengthLimit: 50}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {{- include "tallygate.clusterMetadata" (list . "tallygate") | nindent 2 }}
spec:
  priorityLevelConfiguration: {name: tallygate}
  # Ahead of the built-in schemas for service accounts, which start at 900.
  matchingPrecedence: 850
  # The ledger, in Tallygate's namespace, then queues apart from cluster-wide lists.
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {namespace: {{ .Release.Namespace | quote }}, name: tallygate}
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
{{- end }}
