apiVersion: operator.tigera.io/v1
kind: Installation
metadata: {name: default}
spec:
  calicoNetwork:
    # One pool, which is the model for the other family's.
    ipPools:
    - name: default-ipv4-ippool
      cidr: 192.168.0.0/16
      blockSize: 26
      nodeSelector: all()
      natOutgoing: Enabled
      encapsulation: VXLANCrossSubnet
