# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: unique-ingress-paths
spec:
  description: Only one Ingress routes each path of a host, even within a namespace.
  match: { kinds: [Ingress] }
  variables:
    - name: routes
      cel: >-
        object.spec.?rules.orValue([]).map(rule,
          rule.?http.paths.orValue([]).map(route, [rule.?host.orValue(''), route.?path.orValue('/')])
        ).flatten()
  rules:
    - name: host-and-path
      message: the host and path {{ key }} are routed by the Ingress {{ holder }} already
      unique:
        keys:
          - variables.routes[*]
