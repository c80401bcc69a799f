# [info] ConfigMap/kube-system/flannel data["net-conf.json"].Network: 10.244.0.0/16 -> 10.32.0.0/14 (./addons/cni.yaml:9)
# [info] Service/kube-system/kube-dns spec.clusterIP: 10.96.0.10 -> 10.128.0.10 (./addons/dns.yaml:9)
# [info] Pipeline/c1 spec.steps[4].spec.phase: once every API server has loaded the new bundle, delete the ConfigMap kube-system/extension-apiserver-authentication, which keeps the old root until then (./krmkit.yaml:22)
# [info] Pipeline/c1 spec.steps[5].spec: the pods' bundle authenticates no client (client certificates: 1, client bundles: 1) (./krmkit.yaml:23)
# [warning] no addon selects Issuer/c1/self-signed, Certificate/c1/root-ca, Issuer/c1/root-ca, Certificate/c1/serving, Certificate/c1/controller-manager and 5 more, so they go to the management cluster; add them to an addon, or if that is meant annotate them krmkit.dev/placement: management
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: c1
  namespace: c1
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.32.0.0/14]
    services:
      cidrBlocks: [10.128.0.0/16]
  topology:
    classRef:
      name: hosted
    version: v1.34.3
---
# One root signs everything, so the bundle in every pod verifies the controller manager's certificate.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed, namespace: c1}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: root-ca, namespace: c1}
spec:
  isCA: true
  commonName: root-ca
  secretName: root-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: root-ca, namespace: c1}
spec:
  ca: {secretName: root-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: c1}
spec:
  dnsNames: [kube-apiserver, kubernetes.default.svc]
  secretName: serving
  usages: [digital signature, server auth]
  issuerRef: {name: root-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: controller-manager, namespace: c1}
spec:
  commonName: system:kube-controller-manager
  secretName: controller-manager
  usages: [digital signature, client auth]
  issuerRef: {name: control-plane-signer}
---
# Cut down to what concerns certificates.
apiVersion: apps/v1
kind: Deployment
metadata: {name: control-plane, namespace: c1}
spec:
  selector:
    matchLabels: {app: control-plane}
  template:
    metadata:
      labels: {app: control-plane}
    spec:
      containers:
      - name: kube-apiserver
        image: registry.example.com/kube-apiserver:v1.34.3
        command:
        - kube-apiserver
        - --client-ca-file=/etc/krmkit/bundles/client-ca/ca.crt
        - --tls-cert-file=/pki/serving/tls.crt
        - --tls-private-key-file=/pki/serving/tls.key
        volumeMounts:
        - {name: root, mountPath: /pki/root}
        - {name: serving, mountPath: /pki/serving}
        - name: krmkit-client-ca
          mountPath: /etc/krmkit/bundles/client-ca
          readOnly: true
      - name: kube-controller-manager
        image: registry.example.com/kube-controller-manager:v1.34.3
        command:
        - kube-controller-manager
        - --kubeconfig=/etc/kubeconfig/value
        - --root-ca-file=/pki/root/ca.crt
        volumeMounts:
        - {name: root, mountPath: /pki/root}
        - {name: client, mountPath: /pki/client}
        - {name: kubeconfig, mountPath: /etc/kubeconfig}
      volumes:
      - name: root
        secret:
          secretName: root-ca
          items: [{key: tls.crt, path: ca.crt}]
      - name: serving
        secret: {secretName: serving}
      - name: client
        secret: {secretName: controller-manager}
      - name: kubeconfig
        configMap: {name: kubeconfig}
      - name: krmkit-client-ca
        configMap:
          name: client-ca
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeconfig, namespace: c1}
data:
  value: |
    apiVersion: v1
    kind: Config
    current-context: c1
    contexts:
    - {name: c1, context: {cluster: c1, user: c1}}
    clusters:
    - {name: c1, cluster: {server: "https://kube-apiserver:6443", certificate-authority: /pki/root/ca.crt}}
    users:
    - {name: c1, user: {client-certificate: /pki/client/tls.crt, client-key: /pki/client/tls.key}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: control-plane-signer-self
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: SplitTrust/c1
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: control-plane-signer
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: SplitTrust/c1
spec:
  isCA: true
  commonName: control-plane-signer
  secretName: control-plane-signer
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Never
  usages:
  - cert sign
  - crl sign
  - digital signature
  issuerRef:
    group: cert-manager.io
    kind: Issuer
    name: control-plane-signer-self
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: control-plane-signer
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: SplitTrust/c1
spec:
  ca:
    secretName: control-plane-signer
---
apiVersion: trust.cert-manager.io/v1alpha1
kind: Bundle
metadata:
  name: client-ca
  annotations:
    krmkit.dev/trust-namespace: c1
    krmkit.dev/generated-by: SplitTrust/c1
  labels:
    app.kubernetes.io/managed-by: krmkit
spec:
  sources:
  - secret:
      name: control-plane-signer
      key: tls.crt
  target:
    configMap:
      key: ca.crt
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: In
        values:
        - c1
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: c1-cni
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/c1
spec:
  strategy: Reconcile
  clusterSelector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: c1
  resources:
  - kind: ConfigMap
    name: c1-cni.1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-cni.1
  namespace: c1
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
    krmkit.dev/generated-by: PlanAddons/c1
  labels:
    app.kubernetes.io/managed-by: krmkit
data:
  resources.yaml: |
    ---
    # A stand-in for Flannel's manifest, with its stock network.
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: flannel
      namespace: kube-system
      labels: {addon: cni}
    data:
      net-conf.json: |
        {"Network": "10.32.0.0/14", "Backend": {"Type": "vxlan"}}
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    metadata:
      name: flannel
      namespace: kube-system
      labels: {addon: cni}
    spec:
      selector:
        matchLabels: {app: flannel}
      template:
        metadata:
          labels: {app: flannel}
        spec:
          containers:
          - name: flannel
            image: registry.example.com/flannel-io/flannel:v0.27.0
            volumeMounts:
            - {name: config, mountPath: /etc/kube-flannel}
          volumes:
          - name: config
            configMap: {name: flannel}
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: c1-dns
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/c1
spec:
  strategy: Reconcile
  clusterSelector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: c1
  resources:
  - kind: ConfigMap
    name: c1-dns.1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-dns.1
  namespace: c1
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
    krmkit.dev/generated-by: PlanAddons/c1
  labels:
    app.kubernetes.io/managed-by: krmkit
data:
  resources.yaml: |
    ---
    # CoreDNS's Service, with an address outside this cluster's range.
    apiVersion: v1
    kind: Service
    metadata:
      name: kube-dns
      namespace: kube-system
      labels: {addon: dns}
    spec:
      clusterIP: 10.128.0.10
      selector: {k8s-app: kube-dns}
      ports:
      - {name: dns, port: 53, protocol: UDP}
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: c1-backup
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/c1
spec:
  strategy: Reconcile
  clusterSelector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: c1
  resources:
  - kind: Secret
    name: c1-backup.1
---
apiVersion: v1
kind: Secret
metadata:
  name: c1-backup.1
  namespace: c1
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
    krmkit.dev/generated-by: PlanAddons/c1
  labels:
    app.kubernetes.io/managed-by: krmkit
type: addons.cluster.x-k8s.io/resource-set
data:
  resources.yaml: LS0tCmFwaVZlcnNpb246IHYxCmtpbmQ6IFNlY3JldAptZXRhZGF0YToKICAgIG5hbWU6IGJhY2t1cAogICAgbmFtZXNwYWNlOiBrdWJlLXN5c3RlbQogICAgbGFiZWxzOgogICAgICAgIGFkZG9uOiBiYWNrdXAKc3RyaW5nRGF0YToKICAgIHRva2VuOiBub3QtYS1yZWFsLXRva2VuCg==
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: c1-access
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/c1
spec:
  strategy: Reconcile
  clusterSelector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: c1
  resources:
  - kind: ConfigMap
    name: c1-access.1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-access.1
  namespace: c1
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
    krmkit.dev/revocable: "true"
    krmkit.dev/generated-by: PlanAddons/c1
  labels:
    app.kubernetes.io/managed-by: krmkit
data:
  resources.yaml: |
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: c1-cluster-admin-678ec04632
      labels:
        app.kubernetes.io/managed-by: krmkit
      annotations:
        krmkit.dev/generated-by: ExpandAdmins/c1
        krmkit.dev/revocable: "true"
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: ClusterRole
      name: cluster-admin
    subjects:
    - apiGroup: rbac.authorization.k8s.io
      kind: User
      name: actions-oidc:repo:example/infra:ref:refs/heads/main
    - apiGroup: rbac.authorization.k8s.io
      kind: User
      name: admin@example.com
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      name: c1-client-bundle-readers
      namespace: kube-system
      labels:
        app.kubernetes.io/managed-by: krmkit
      annotations:
        krmkit.dev/generated-by: SplitTrust/c1
        krmkit.dev/revocable: "true"
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: extension-apiserver-authentication-reader
    subjects:
    - apiGroup: rbac.authorization.k8s.io
      kind: Group
      name: system:serviceaccounts
