apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: required-probes
  annotations:
    tallygate.dev/gatekeeper-kind: K8sRequiredProbes
spec:
  description: Containers have the listed probes, each of a listed type.
  match: { kinds: [Pod] }
  params:
    probes: [readinessProbe, livenessProbe]
    probeTypes: [httpGet, tcpSocket, grpc, exec]
  rules:
    - name: probes
      forEach: { path: 'object.spec.containers[*]', as: container }
      require:
        - every: params.probes[*]
          as: probe
          satisfies:
            - cel: probe in container && params.probeTypes.exists(handler, handler in container[probe])
          message: 'container {{ container.name }} needs a {{ probe }} with one of: {{ params.probeTypes }}'
