apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: prod-us
  namespace: fleet
  labels: {env: prod, provider: vsphere}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.34.0.0/16, "fd00:34::/56"]}
    services: {cidrBlocks: [10.134.0.0/16, "fd00:134::/112"]}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: prod-us}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereCluster, name: prod-us}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: prod-us, namespace: fleet}
spec:
  version: v1.33.5
  replicas: 3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereMachineTemplate, name: prod-us}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereCluster
metadata: {name: prod-us, namespace: fleet}
spec:
  server: vcenter.example.com
  controlPlaneEndpoint: {host: 10.0.0.10, port: 6443}
  identityRef: {kind: Secret, name: vcenter}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineTemplate
metadata: {name: prod-us, namespace: fleet}
spec:
  template:
    spec: {template: ubuntu-2404, network: {devices: [{networkName: nodes, dhcp4: true, dhcp6: true}]}}
