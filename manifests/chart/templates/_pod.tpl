{{/* The pod template of both Deployments. Takes (list $ component resources). */}}
{{- define "tallygate.pod" -}}
{{- $root := first . }}
{{- $values := $root.Values }}
{{- $component := index . 1 }}
{{- $resources := last . | default dict }}
{{- $isWebhook := eq $component "webhook" }}
{{- $volumes := $values.extraVolumes }}
{{- $mounts := $values.extraVolumeMounts -}}
metadata:
  labels:
    {{- merge (include "tallygate.selector" $component | fromYaml) $values.podLabels | toYaml | nindent 4 }}
  {{- with $values.podAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: tallygate
  {{- /* The kubelet would set TALLYGATE_* variables for the Service, and those are flags. */}}
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ add 25 $values.webhookTimeoutSeconds }}
  {{- if and $isWebhook $values.hostNetwork }}
  hostNetwork: true
  dnsPolicy: ClusterFirstWithHostNet
  {{- end }}
  {{- $context := $values.podSecurityContext }}
  {{- /* OpenShift assigns ids from a range for each namespace, and refuses a pod that asks for the image's. */}}
  {{- if $root.Capabilities.APIVersions.Has "security.openshift.io/v1" }}
  {{- range $id := list "runAsUser" "runAsGroup" }}
  {{- if eq (get $context $id | int) 65532 }}{{ $context = omit $context $id }}{{ end }}
  {{- end }}
  {{- end }}
  {{- with $context }}
  securityContext: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- range $field := list "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
  {{- if get $values $field }}{{ pick $values $field | toYaml | nindent 2 }}{{ end }}
  {{- end }}
  {{- if $isWebhook }}
  topologySpreadConstraints:
    {{- with $values.topologySpreadConstraints }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
    - topologyKey: {{ $key }}
      maxSkew: 1
      whenUnsatisfiable: {{ $otherwise }}
      {{- /* A cordoned or tainted node is no place to wait for, and a rollout's old pods don't count. */}}
      nodeTaintsPolicy: Honor
      matchLabelKeys: [pod-template-hash]
      labelSelector:
        matchLabels: {{- include "tallygate.selector" $component | nindent 10 }}
    {{- end }}
    {{- end }}
  {{- end }}
  containers:
    - name: tallygate
      image: {{ include "tallygate.image" $root | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args:
        - serve
        - --namespace={{ $root.Release.Namespace }}
        - --role={{ $values.audit.separate | ternary $component "all" }}
        - --metrics-port={{ $values.ports.metrics }}
        - --exempt-namespaces={{ join "," $values.exemptNamespaces }}
        - --audit-interval={{ $values.audit.interval }}
        - --webhook-timeout={{ $values.webhookTimeoutSeconds }}s
        - --log-level={{ $values.logLevel }}
        {{- if $isWebhook }}
        - --port={{ $values.ports.webhook }}
        - --deletion-grace-period={{ $values.deletionGracePeriod }}
        {{- if not $values.gateUsage.enabled }}
        - --gate-usage=off
        {{- end }}
        {{- if not $values.events.enabled }}
        - --events=off
        {{- end }}
        {{- if $values.certManager.enabled }}
        - --cert-dir=/etc/tallygate/tls
        {{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" "tallygate-tls")) }}
        {{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/etc/tallygate/tls" "readOnly" true) }}
        {{- end }}
        {{- with $values.clientCA.configMap }}
        - --client-ca=/etc/tallygate/client-ca/ca.crt
        {{- $volumes = append $volumes (dict "name" "client-ca" "configMap" (dict "name" .)) }}
        {{- $mounts = append $mounts (dict "name" "client-ca" "mountPath" "/etc/tallygate/client-ca" "readOnly" true) }}
        {{- end }}
        {{- end }}
        {{- with $values.extraArgs }}{{ toYaml . | nindent 8 }}{{ end }}
      env:
        - name: POD_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.name}
        {{- /* Server-side apply refuses a name that is given twice, so the operator's own replaces this one. */}}
        {{- $extraNames := list }}
        {{- range $values.extraEnv }}{{ $extraNames = append $extraNames .name }}{{ end }}
        {{- if not (has "NODE_OPTIONS" $extraNames) }}
        - name: NODE_OPTIONS
          value: --v8-pool-size=1 --max-semi-space-size=8
            {{- with dig "limits" "memory" "" $resources }} --max-old-space-size={{ include "tallygate.heapMebibytes" . }}{{ end }}
        {{- end }}
        {{- with $values.extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      ports:
        {{- if $isWebhook }}
        - {name: webhook, containerPort: {{ $values.ports.webhook }}, protocol: TCP}
        {{- end }}
        - {name: metrics, containerPort: {{ $values.ports.metrics }}, protocol: TCP}
      startupProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 60
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 2
      {{- /* Patient, because a restart lists every watched kind again. */}}
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      resources: {{- toYaml $resources | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      {{- with $mounts }}
      volumeMounts: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with $volumes }}
  volumes: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
