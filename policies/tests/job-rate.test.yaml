# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: job-rate
policies: [../job-rate.yaml]
params: { max: 3 }
now: 2027-01-01T00:00:00Z
cases:
  - name: admits Jobs up to the maximum
    object: &job
      apiVersion: batch/v1
      kind: Job
      metadata: { namespace: ci, generateName: build- }
      spec: { template: { spec: { restartPolicy: Never, containers: [{ name: build, image: make }] } } }
    repeat: 3
    expect: { allowed: true }
  - name: tells the next when to try again
    object: *job
    repeat: 4
    expect: { allowed: false, rules: [jobs], message: 'the maximum is 3 in 1m; try again in 1m6s' }
