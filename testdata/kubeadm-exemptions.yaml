# As users keep them: for static pods, and for a KubeadmControlPlane.
spec:
  exemptions:
  - {rule: shared-ca, name: /etc/kubernetes/pki/ca.crt, reason: kubeadm has one CA}
  - {rule: signer-chains, name: /etc/kubernetes/pki/ca.crt, reason: kubeadm has one CA}
  - rule: unresolved
    reason: kubeadm makes these on the node
    name:
    - /etc/kubernetes/controller-manager.conf
    - /etc/kubernetes/scheduler.conf
    - /etc/kubernetes/pki/apiserver.crt
    - /etc/kubernetes/pki/apiserver-etcd-client.crt
    - /etc/kubernetes/pki/apiserver-kubelet-client.crt
    - /etc/kubernetes/pki/ca.crt
    - /etc/kubernetes/pki/etcd/ca.crt
    - /etc/kubernetes/pki/etcd/peer.crt
    - /etc/kubernetes/pki/front-proxy-ca.crt
    - /etc/kubernetes/pki/front-proxy-client.crt
---
spec:
  exemptions:
  - {rule: shared-ca, name: /etc/kubernetes/pki/ca.crt, reason: kubeadm has one CA}
  - {rule: signer-chains, name: /etc/kubernetes/pki/ca.crt, reason: kubeadm has one CA}
  - rule: client-verifies
    reason: kubeadm has one CA
    name:
    - /etc/kubernetes/controller-manager.conf
    - /etc/kubernetes/scheduler.conf
    - /etc/kubernetes/pki/apiserver-kubelet-client.crt
  - rule: unresolved
    reason: Cluster API makes these CAs
    name:
    - /etc/kubernetes/pki/ca.crt
    - /etc/kubernetes/pki/etcd/ca.crt
    - /etc/kubernetes/pki/front-proxy-ca.crt
