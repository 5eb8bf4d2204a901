# yaml-language-server: $schema=../../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: unique-gateway-hosts
spec:
  description: A host of Gateway API or Istio, with all that its wildcard covers, belongs to one namespace.
  match:
    kinds:
      - HTTPRoute.gateway.networking.k8s.io
      - GRPCRoute.gateway.networking.k8s.io
      - VirtualService.networking.istio.io
  variables:
    # To Istio, a name without a dot is a Service in the route's own namespace.
    - name: istioHosts
      cel: object.spec.?hosts.orValue([]).filter(host, host.contains('.') || host == '*')
  rules:
    - name: hosts
      unique:
        keys: ['object.spec.hostnames[*]', 'variables.istioHosts[*]']
        compare: HostnameSuffix
        owner: namespace
