# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: change-freeze
spec:
  description: No workload is changed in a namespace until the time in its annotation example.com/frozen-until.
  match:
    kinds: [Deployment, StatefulSet, DaemonSet, CronJob]
    # Controllers and autoscalers must go on working.
    excludeUsers: ['system:kube-controller-manager', 'system:serviceaccount:kube-system:*']
    followScale: true
  rules:
    - name: frozen
      when:
        - { path: "namespaceObject.metadata.annotations['example.com/frozen-until']", exists: true }
      require:
        - { path: now, atLeast: "{{ namespaceObject.metadata.annotations['example.com/frozen-until'] }}" }
      message: changes are frozen until {{ namespaceObject.metadata.annotations['example.com/frozen-until'] }}
