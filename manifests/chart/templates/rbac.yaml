{{- include "tallygate.settleValues" . -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "tallygate.metadata" (list . "tallygate") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "tallygate.metadata" (list . "tallygate") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [tallygate-certs]
    verbs: [get, list, watch, update]
  # To restore that Secret if it is deleted. RBAC can't limit `create` to a name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [tallygate.dev]
    resources: [gateledgers]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [tallygate.dev]
    resources: [gaterecords]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "tallygate.metadata" (list . "tallygate") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tallygate}
{{ include "tallygate.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "tallygate.clusterMetadata" (list . "tallygate") | nindent 2 }}
rules:
  - apiGroups: [tallygate.dev]
    resources: [gatepolicies, gateexceptions]
    verbs: [get, list, watch]
  - apiGroups: [tallygate.dev]
    resources: [gatepolicies/status, gateexceptions/status]
    verbs: [patch]
  - apiGroups: [tallygate.dev]
    resources: [gateusages]
    verbs: [list, watch, create, update, delete]
  # No `create`: deleting these two is the emergency switch, and must stay in effect.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [tallygate]
    verbs: [get, list, watch, update]
  # To notice new kinds.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  # To say which permission a policy lacks.
  - apiGroups: [authorization.k8s.io]
    resources: [selfsubjectaccessreviews]
    verbs: [create]
  # For `authorizer` in CEL.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [openreports.io]
    resources: [reports, clusterreports]
    verbs: [get, list, create, update, patch, delete]
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports, clusterpolicyreports]
    verbs: [get, list, create, update, patch, delete]
  {{- if .Values.events.enabled }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- end }}
  {{- if .Values.rbac.steering }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  {{- end }}
  {{- range .Values.rbac.generate }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch, create, patch, delete]
  {{- end }}
  {{- range $resource, $field := dict "clusterroles" "clusterRoles" "roles" "roles" }}
  {{- with get ($.Values.rbac.bind | default dict) $field }}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [{{ $resource }}]
    resourceNames: {{ toJson . }}
    verbs: [bind]
  {{- end }}
  {{- end }}
  {{- if .Values.rbac.escalate }}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [escalate]
  {{- end }}
{{- range $role := list "tallygate" "tallygate-reader" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "tallygate.clusterMetadata" (list $ $role) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
{{ include "tallygate.subjects" $ }}
{{- end }}
{{- if .Values.gateUsage.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "tallygate.clusterMetadata" (list . "tallygate-usage-viewer" (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 2 }}
rules:
  - apiGroups: [tallygate.dev]
    resources: [gateusages]
    verbs: [get, list, watch]
{{- end }}
