# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: in-use
spec:
  description: A ConfigMap or a Secret can't be deleted while a pod or a workload needs it.
  match: { kinds: [Pod, Deployment, StatefulSet, DaemonSet, CronJob] }
  rules:
    - name: config-maps
      reference: { to: ConfigMap }
    - name: secrets
      reference: { to: Secret }
