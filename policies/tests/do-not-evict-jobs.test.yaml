# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: do-not-evict-jobs
policies: [../do-not-evict-jobs.yaml]
cases:
  - name: marks a Job's pod
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: &metadata
        name: report
        ownerReferences: [{ apiVersion: batch/v1, kind: Job, name: report, uid: job-1 }]
      spec: { containers: [{ name: report, image: busybox }] }
    expect:
      allowed: true
      mutated:
        metadata:
          annotations:
            cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
            karpenter.sh/do-not-disrupt: 'true'
  - name: keeps the Job's own choice
    object:
      <<: *pod
      metadata:
        { <<: *metadata, annotations: &choice { cluster-autoscaler.kubernetes.io/safe-to-evict: 'true' } }
    expect: { mutated: { metadata: { annotations: *choice } } }
  - name: leaves other pods alone
    object: { <<: *pod, metadata: { name: web } }
    expect: { mutated: false }
