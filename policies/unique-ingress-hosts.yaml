# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: unique-ingress-hosts
spec:
  description: A host belongs to the first namespace that uses it.
  match: { kinds: [Ingress] }
  rules:
    - name: host
      unique:
        keys:
          - object.spec.rules[*].host
          - object.spec.tls[*].hosts[*]
        compare: Hostname
        owner: namespace
        except: [status.example.com]
