# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: in-use
policies: [../in-use.yaml]
inventory:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { namespace: shop, name: web }
    spec:
      template:
        spec:
          containers:
            - name: web
              image: nginx
              envFrom: [{ secretRef: { name: database } }, { secretRef: { name: extras, optional: true } }]
          volumes: [{ name: settings, configMap: { name: settings } }]
cases:
  - name: keeps a Secret, and names what uses it
    operation: DELETE
    object: { apiVersion: v1, kind: Secret, metadata: { namespace: shop, name: database } }
    expect: { allowed: false, rules: [secrets], message: in use by Deployment shop/web }
  - name: keeps a ConfigMap
    operation: DELETE
    object: { apiVersion: v1, kind: ConfigMap, metadata: { namespace: shop, name: settings } }
    expect: { allowed: false, rules: [config-maps] }
  - name: lets an optional one go
    operation: DELETE
    object: { apiVersion: v1, kind: Secret, metadata: { namespace: shop, name: extras } }
    expect: { allowed: true }
  - name: lets a namesake in another namespace go
    operation: DELETE
    object: { apiVersion: v1, kind: Secret, metadata: { namespace: cart, name: database } }
    expect: { allowed: true }
