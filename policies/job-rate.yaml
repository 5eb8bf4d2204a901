# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: job-rate
spec:
  description: Slows a controller or a CI job that creates Jobs without end.
  params: { max: 100 }
  match: { kinds: [Job] }
  rules:
    - name: jobs
      rate: { per: [namespace], max: '{{ params.max }}', window: 1m }
