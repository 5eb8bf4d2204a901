apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: fixed-service-account }
policies: [fixed-service-account.yaml]
cases:
  - name: admits an update that keeps the account
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec:
        template: { spec: { serviceAccountName: app, containers: [{ name: app }] } }
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec:
        template: { spec: { serviceAccountName: app, containers: [{ name: app }] } }
    expect: { allowed: true }
  - name: denies a change
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec:
        template: { spec: { serviceAccountName: admin, containers: [{ name: app }] } }
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec:
        template: { spec: { serviceAccountName: app, containers: [{ name: app }] } }
    expect: { allowed: false, rules: [unchanged], message: from app to admin }
  - name: lets a listed group change it
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec:
        template: { spec: { serviceAccountName: admin, containers: [{ name: app }] } }
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec:
        template: { spec: { serviceAccountName: app, containers: [{ name: app }] } }
    userInfo: { username: ops, groups: [platform-admins] }
    expect: { allowed: true }
