# [error] Kustomization/flux-system/database spec.dependsOn[0].name: these wait for each other: database -> web -> database; remove one of the entries (input.yaml:9)
# [error] HelmRelease/default/shop spec.valuesFrom[0].name: ConfigMap/default/settings has no key values.yaml; did you mean values.yml? (input.yaml:32)
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: database, namespace: flux-system}
spec:
  path: ./database
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn: [{name: web}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web, namespace: flux-system}
spec:
  path: ./web
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn: [{name: database}]
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: shop, namespace: default}
spec: {interval: 1h, url: "oci://registry.example.com/shop"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: default}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: shop}
  valuesFrom: [{kind: ConfigMap, name: settings}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
data: {values.yml: "{}"}
