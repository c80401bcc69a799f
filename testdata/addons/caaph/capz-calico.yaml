apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata: {name: cni}
spec:
  clusterSelector: {}
  repoURL: https://charts.example.com
  chartName: tigera-operator
  # The pools follow the cluster, but the service range is spelt out.
  valuesTemplate: |
    installation:
      serviceCIDRs: [10.96.0.0/12]
      calicoNetwork:
        ipPools:
        {{- range .Cluster.spec.clusterNetwork.pods.cidrBlocks }}
        - cidr: {{ . }}
        {{- end }}
