apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: staging
  namespace: fleet
  labels: {env: staging, provider: hetzner}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.32.0.0/16]}
    services: {cidrBlocks: [10.132.0.0/16]}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: staging}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HetznerCluster, name: staging}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: staging, namespace: fleet}
spec:
  version: v1.33.5
  replicas: 3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HCloudMachineTemplate, name: staging}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerCluster
metadata: {name: staging, namespace: fleet}
spec:
  controlPlaneRegions: [fsn1]
  hetznerSecretRef: {name: hetzner, key: {hcloudToken: token}}
  sshKeys: {hcloud: [{name: operations}]}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCloudMachineTemplate
metadata: {name: staging, namespace: fleet}
spec:
  template:
    spec: {imageName: ubuntu-24.04, type: cpx31}
