clusterName: home
endpoint: https://192.168.1.10:6443
clusterPodNets: [10.42.0.0/16]
clusterSvcNets: [10.43.0.0/16]
nodes:
- {hostname: node-1, ipAddress: 192.168.1.11, controlPlane: true, installDisk: /dev/sda}
