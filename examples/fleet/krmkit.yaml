apiVersion: krmkit.dev/v1
kind: Pipeline
metadata: {name: fleet}
spec:
  steps:
  - kind: InjectCIDRs
    spec:
      distinct: [pods, services]
      reserved: [10.0.0.0/16]
  - kind: ExpandAdmins
    spec:
      administrators:
      - alice@example.com
      - bob@example.com
      - "oncall-{cluster.labels.env}@example.com"
  - kind: PlanAddons
    spec:
      backend: flux
      source: {name: fleet, namespace: fleet, path: "rendered/{cluster}"}
      flux: {version: "2.7", decryptionSecret: sops-age}
      addons:
      - name: cni
        chart:
          repository: https://helm.cilium.io
          name: cilium
          version: 1.19.4
          namespace: kube-system
          values: {ipam: {mode: cluster-pool}}
          clusterValues: {cluster: {name: "{cluster}"}}
        overrides:
        - clusterSelector: env=staging
          chart: {version: 1.19.4}  # staging tries the next version first
      - name: ccm
        clusterSelector: provider=hetzner
        select: {path: addons/hcloud}
      - name: ccm
        clusterSelector: provider=vsphere
        select: {path: addons/vsphere}
      - name: access
        select: {annotations: {krmkit.dev/generated-by: ExpandAdmins/fleet}}
      - name: metrics
        chart:
          repository: https://kubernetes-sigs.github.io/metrics-server
          name: metrics-server
          version: 3.13.0
          namespace: kube-system
          values: {args: [--kubelet-insecure-tls]}  # kubeadm's kubelets sign their own certificates
        dependsOn: [cni, ccm]
        upgrade: after
  - kind: CheckSops
