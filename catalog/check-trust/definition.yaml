# Written by `make catalog`; do not edit. Paths start at the repository's root.
apiVersion: config.kubernetes.io/v1alpha1
kind: KRMFunctionDefinition
metadata:
  name: check-trust
spec:
  group: krmkit.dev
  names:
    kind: CheckTrust
  description: Proves that the pods' CA bundle authenticates no client.
  publisher: krmkit
  tags:
  - validator
  - pki
  versions:
  - name: v1
    idempotent: true
    usage: catalog/check-trust/README.md
    examples:
    - catalog/check-trust/examples/kpt
    - catalog/check-trust/examples/kustomize
    runtime:
      container:
        image: localhost/krmkit/check-trust:local
    schema:
      openAPIV3Schema:
        title: CheckTrust
        description: Proves that the pods' CA bundle authenticates no client.
        type: object
        properties:
          apiVersion:
            type: string
            enum:
            - krmkit.dev/v1
          kind:
            type: string
            enum:
            - CheckTrust
          metadata:
            type: object
          spec:
            title: Spec
            description: Proves that the CA bundle in every pod authenticates no client of the control plane.
            type: object
            properties:
              discover:
                description: Find the roles from the control plane's flags. If false, only references count.
                type: boolean
                default: true
              namespace:
                type: string
                description: Check only the control plane of this namespace.
                default: null
                nullable: true
              serviceAccountBundle:
                title: Reference
                description: The pods' bundle, in place of the one that --root-ca-file names.
                type: object
                properties:
                  kind:
                    description: The object's kind.
                    enum:
                    - Certificate
                    - ConfigMap
                    - Secret
                  name:
                    description: The object's name.
                    type: string
                    pattern: \S
                  key:
                    type: string
                    description: Its key. By default ca.crt for a bundle, and tls.crt for a certificate.
                    default: null
                    nullable: true
                  namespace:
                    type: string
                    description: Needed where the name alone is ambiguous.
                    default: null
                    nullable: true
                required:
                - kind
                - name
                additionalProperties: false
                default: null
                nullable: true
              clientCertificates:
                description: More client certificates, as PEM or in kubeconfigs.
                type: array
                items:
                  title: Reference
                  description: A key of a Secret or ConfigMap, or of the Secret that a cert-manager Certificate will write.
                  type: object
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Certificate
                      - ConfigMap
                      - Secret
                    name:
                      description: The object's name.
                      type: string
                      pattern: \S
                    key:
                      type: string
                      description: Its key. By default ca.crt for a bundle, and tls.crt for a certificate.
                      default: null
                      nullable: true
                    namespace:
                      type: string
                      description: Needed where the name alone is ambiguous.
                      default: null
                      nullable: true
                  required:
                  - kind
                  - name
                  additionalProperties: false
                default: []
              clientBundles:
                description: More bundles that authenticate API clients.
                type: array
                items:
                  title: Reference
                  description: A key of a Secret or ConfigMap, or of the Secret that a cert-manager Certificate will write.
                  type: object
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Certificate
                      - ConfigMap
                      - Secret
                    name:
                      description: The object's name.
                      type: string
                      pattern: \S
                    key:
                      type: string
                      description: Its key. By default ca.crt for a bundle, and tls.crt for a certificate.
                      default: null
                      nullable: true
                    namespace:
                      type: string
                      description: Needed where the name alone is ambiguous.
                      default: null
                      nullable: true
                  required:
                  - kind
                  - name
                  additionalProperties: false
                default: []
              frontProxyBundles:
                description: More bundles for the front proxy.
                type: array
                items:
                  title: Reference
                  description: A key of a Secret or ConfigMap, or of the Secret that a cert-manager Certificate will write.
                  type: object
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Certificate
                      - ConfigMap
                      - Secret
                    name:
                      description: The object's name.
                      type: string
                      pattern: \S
                    key:
                      type: string
                      description: Its key. By default ca.crt for a bundle, and tls.crt for a certificate.
                      default: null
                      nullable: true
                    namespace:
                      type: string
                      description: Needed where the name alone is ambiguous.
                      default: null
                      nullable: true
                  required:
                  - kind
                  - name
                  additionalProperties: false
                default: []
              etcdBundles:
                description: More bundles that authenticate etcd's clients.
                type: array
                items:
                  title: Reference
                  description: A key of a Secret or ConfigMap, or of the Secret that a cert-manager Certificate will write.
                  type: object
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Certificate
                      - ConfigMap
                      - Secret
                    name:
                      description: The object's name.
                      type: string
                      pattern: \S
                    key:
                      type: string
                      description: Its key. By default ca.crt for a bundle, and tls.crt for a certificate.
                      default: null
                      nullable: true
                    namespace:
                      type: string
                      description: Needed where the name alone is ambiguous.
                      default: null
                      nullable: true
                  required:
                  - kind
                  - name
                  additionalProperties: false
                default: []
              csrSigners:
                description: More CAs that sign clients' requests.
                type: array
                items:
                  title: Reference
                  description: A key of a Secret or ConfigMap, or of the Secret that a cert-manager Certificate will write.
                  type: object
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Certificate
                      - ConfigMap
                      - Secret
                    name:
                      description: The object's name.
                      type: string
                      pattern: \S
                    key:
                      type: string
                      description: Its key. By default ca.crt for a bundle, and tls.crt for a certificate.
                      default: null
                      nullable: true
                    namespace:
                      type: string
                      description: Needed where the name alone is ambiguous.
                      default: null
                      nullable: true
                  required:
                  - kind
                  - name
                  additionalProperties: false
                default: []
              servingCertificates:
                description: More certificates that the pods' bundle must verify.
                type: array
                items:
                  title: Reference
                  description: A key of a Secret or ConfigMap, or of the Secret that a cert-manager Certificate will write.
                  type: object
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Certificate
                      - ConfigMap
                      - Secret
                    name:
                      description: The object's name.
                      type: string
                      pattern: \S
                    key:
                      type: string
                      description: Its key. By default ca.crt for a bundle, and tls.crt for a certificate.
                      default: null
                      nullable: true
                    namespace:
                      type: string
                      description: Needed where the name alone is ambiguous.
                      default: null
                      nullable: true
                  required:
                  - kind
                  - name
                  additionalProperties: false
                default: []
              hostFiles:
                description: For a path on the control plane's machines, the key with its content.
                type: object
                additionalProperties:
                  title: Reference
                  description: A key of a Secret or ConfigMap, or of the Secret that a cert-manager Certificate will write.
                  type: object
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Certificate
                      - ConfigMap
                      - Secret
                    name:
                      description: The object's name.
                      type: string
                      pattern: \S
                    key:
                      type: string
                      description: Its key. By default ca.crt for a bundle, and tls.crt for a certificate.
                      default: null
                      nullable: true
                    namespace:
                      type: string
                      description: Needed where the name alone is ambiguous.
                      default: null
                      nullable: true
                  required:
                  - kind
                  - name
                  additionalProperties: false
                default: {}
              trustNamespace:
                type: string
                description: Where trust-manager reads a Bundle's sources.
                default: null
                nullable: true
              clusterResourceNamespace:
                type: string
                description: Where cert-manager reads a ClusterIssuer's Secret.
                default: null
                nullable: true
              validOn:
                type: string
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}(T00:00:00Z)?$
                description: Warn of certificates that are not valid on this day.
                default: null
                nullable: true
              exemptions:
                description: Findings to accept.
                type: array
                items:
                  title: Exemption
                  description: Accepts one rule's findings about named things. They are still reported, as information.
                  type: object
                  properties:
                    rule:
                      description: The rule, as the finding gives it.
                      enum:
                      - allows-client
                      - bad-flags
                      - client-name
                      - client-untrusted
                      - client-verifies
                      - etcd-overlap
                      - expiry
                      - front-proxy-overlap
                      - incomplete
                      - key-pair
                      - no-allowed-names
                      - not-judged
                      - private-key
                      - serving-name
                      - serving-untrusted
                      - shared-ca
                      - signer-chains
                      - signer-file
                      - signer-untrusted
                      - unknown-issuer
                      - unpublished
                      - unresolved
                    name:
                      description: The name that the finding gives, or a list of them. There are no wildcards.
                      anyOf:
                      - type: string
                        pattern: \S
                      - type: array
                        items:
                          type: string
                          pattern: \S
                        minItems: 1
                    reason:
                      description: Why this is acceptable.
                      type: string
                      pattern: \S
                  required:
                  - rule
                  - name
                  - reason
                  additionalProperties: false
                default: []
            additionalProperties: false
        required:
        - kind
        additionalProperties: false
