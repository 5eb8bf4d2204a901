# null takes away what would be passed on to Kubernetes (resources, labels, replicas), and leaves any other value at
# its default.
image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: tallygate
  # Defaults to the chart's appVersion. A digest wins over the tag.
  tag: ''
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
# Node's heap is set to three quarters of the memory limit. There is no CPU limit, since throttling
# would delay every write to the cluster that a policy covers.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 512Mi

# Never sent to the webhook: names, or globs such as openshift-*. The release's own namespace is always exempt.
# Whoever can create a namespace that fits one of these can do in it what no policy allows.
exemptNamespaces: [kube-system, kube-node-lease]
# How long the API server waits for an answer.
webhookTimeoutSeconds: 5
# How long a generated object stays once no rule wants it.
deletionGracePeriod: 1m
logLevel: info

# A GateUsage in each namespace where a limit applies, which the built-in view role can read.
gateUsage:
  enabled: true

# Events on workloads for their pods' warnings and denials, and on exceptions that expire.
events:
  enabled: true

audit:
  # '0' turns background audit off.
  interval: 5m
  # Audit in a pod of its own, so that a scan never shares a process with admission.
  separate: false
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
    limits:
      memory: 512Mi

crds:
  # Installed and upgraded with the release, and kept on uninstall, as are your policies.
  install: true

rbac:
  # Kinds to read beyond the common built-in ones: [{apiGroups: [cert-manager.io], resources: [certificates]}]
  read: []
  # Lets `steer: true` label Nodes. RBAC can't narrow a patch to labels, so this is off by default.
  steering: false
  # Kinds that `generate` rules may write: [{apiGroups: [policy], resources: [poddisruptionbudgets]}]
  generate: []
  # The roles, by name, that a generated RoleBinding or ClusterRoleBinding may grant.
  bind:
    clusterRoles: []
    roles: []
  # Lets a generated Role hold permissions that Tallygate lacks. With `bind`, that is any right in any namespace.
  escalate: false

certManager:
  # Have cert-manager issue the serving certificate. Otherwise Tallygate issues and rotates its own.
  enabled: false
  # An issuer that fills in ca.crt: {kind: ClusterIssuer, name: internal}. Empty makes a private CA.
  issuerRef: {}

clientCA:
  # A ConfigMap whose ca.crt signed the API server's client certificate. Other callers are refused.
  configMap: ''

networkPolicy:
  enabled: false
  # The addresses that the API server's calls come from, as NetworkPolicy peers. Required when enabled.
  webhookFrom: []
  # Who may scrape the metrics port. Empty means nobody.
  metricsFrom: []

flowControl:
  # A FlowSchema and priority level, so that ledger writes never queue behind the requests that wait for them.
  enabled: true
  concurrencyShares: 30

podDisruptionBudget:
  enabled: true

monitoring:
  # These two need the Prometheus Operator's CRDs; `labels` is for its selectors.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: '1'

priorityClassName: system-cluster-critical
# For clusters whose API server can't reach pod addresses. The restricted Pod Security level forbids it, and most
# network plugins then ignore networkPolicy.
hostNetwork: false
ports:
  webhook: 8443
  metrics: 9090
# Set runAsUser and runAsGroup to null where the platform assigns them. On OpenShift the chart does so itself.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Replaces the default spread: over nodes as a rule, over zones where possible.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
extraArgs: []
# A NODE_OPTIONS here replaces the chart's, the heap size included.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
