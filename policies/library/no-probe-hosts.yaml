apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-probe-hosts
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPHostProbesLifecycle
spec:
  description: Probes and hooks name no host, which would have the kubelet call it for them.
  match: { kinds: [Pod] }
  params:
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: host
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: "container.livenessProbe.httpGet.host ?? ''", equals: '' }
        - { path: "container.livenessProbe.tcpSocket.host ?? ''", equals: '' }
        - { path: "container.readinessProbe.httpGet.host ?? ''", equals: '' }
        - { path: "container.readinessProbe.tcpSocket.host ?? ''", equals: '' }
        - { path: "container.startupProbe.httpGet.host ?? ''", equals: '' }
        - { path: "container.startupProbe.tcpSocket.host ?? ''", equals: '' }
        - { every: "container.lifecycle.*.httpGet.host ?? ''", equals: '' }
        - { every: "container.lifecycle.*.tcpSocket.host ?? ''", equals: '' }
      message: probes and hooks may reach only their own pod; remove {{ field }}
