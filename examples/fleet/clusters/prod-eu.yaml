apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: prod-eu
  namespace: fleet
  labels: {env: prod, provider: hetzner}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.33.0.0/16]}
    services: {cidrBlocks: [10.133.0.0/16]}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: prod-eu}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HetznerCluster, name: prod-eu}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: prod-eu, namespace: fleet}
spec:
  version: v1.33.5
  replicas: 3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HCloudMachineTemplate, name: prod-eu}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerCluster
metadata: {name: prod-eu, namespace: fleet}
spec:
  controlPlaneRegions: [fsn1]
  hetznerSecretRef: {name: hetzner, key: {hcloudToken: token}}
  sshKeys: {hcloud: [{name: operations}]}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCloudMachineTemplate
metadata: {name: prod-eu, namespace: fleet}
spec:
  template:
    spec: {imageName: ubuntu-24.04, type: cpx31}
