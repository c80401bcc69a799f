# Written by `make catalog`; do not edit. Paths start at the repository's root.
apiVersion: config.kubernetes.io/v1alpha1
kind: KRMFunctionDefinition
metadata:
  name: inject-cidrs
spec:
  group: krmkit.dev
  names:
    kind: InjectCIDRs
  description: Addons inherit the cluster's networks.
  publisher: krmkit
  tags:
  - mutator
  - network
  versions:
  - name: v1
    idempotent: true
    usage: catalog/inject-cidrs/README.md
    examples:
    - catalog/inject-cidrs/examples/kpt
    - catalog/inject-cidrs/examples/kustomize
    runtime:
      container:
        image: localhost/krmkit/inject-cidrs:local
    schema:
      openAPIV3Schema:
        title: InjectCIDRs
        description: Addons inherit the cluster's networks.
        type: object
        properties:
          apiVersion:
            type: string
            enum:
            - krmkit.dev/v1
          kind:
            type: string
            enum:
            - InjectCIDRs
          metadata:
            type: object
          spec:
            title: Spec
            description: Writes a cluster's networks into its addons. With no settings, they come from the definition in the list.
            type: object
            properties:
              cluster:
                type: string
                description: The definition to use, where there are several.
                default: null
                nullable: true
              clusterFile:
                type: string
                description: A file to read the definition from, not the list.
                default: null
                nullable: true
              pods:
                description: Pod ranges, in place of the definition's.
                type: array
                items:
                  type: string
                default: []
              services:
                description: Service ranges, primary first, in place of the definition's.
                type: array
                items:
                  type: string
                default: []
              nodes:
                description: Node ranges, in place of the definition's.
                type: array
                items:
                  type: string
                default: []
              serviceDomain:
                type: string
                description: The cluster's DNS domain.
                default: null
                nullable: true
              dnsAddress:
                type: string
                description: The DNS Service's address, if not the tenth.
                default: null
                nullable: true
              endpoint:
                type: string
                description: The API server, as HOST:PORT or an https URL.
                default: null
                nullable: true
              localDnsAddress:
                type: string
                description: Where node-local-dns listens on each node.
                default: null
                nullable: true
              proxyMode:
                enum:
                - iptables
                - ipvs
                - nftables
                description: kube-proxy's mode, for node-local-dns, where the list does not show it.
                default: null
                nullable: true
              distinct:
                description: The ranges in which no two clusters may overlap.
                type: array
                items:
                  enum:
                  - nodes
                  - pods
                  - services
                default: []
              reserved:
                description: Ranges that neither pods nor services may overlap.
                type: array
                items:
                  type: string
                default: []
              mode:
                description: check changes nothing, and fails where inject would edit.
                enum:
                - check
                - inject
                default: inject
              targets:
                description: Fields and flags of your own addons.
                type: array
                items:
                  title: Target
                  description: A place in your own objects that takes one of the cluster's facts.
                  type: object
                  properties:
                    select:
                      title: Selector
                      description: The objects to edit.
                      type: object
                      properties:
                        apiVersion:
                          anyOf:
                          - type: string
                          - type: array
                            items:
                              type: string
                          default: null
                          nullable: true
                        group:
                          anyOf:
                          - type: string
                          - type: array
                            items:
                              type: string
                          default: null
                          nullable: true
                        kind:
                          anyOf:
                          - type: string
                          - type: array
                            items:
                              type: string
                          default: null
                          nullable: true
                        name:
                          anyOf:
                          - type: string
                          - type: array
                            items:
                              type: string
                          default: null
                          nullable: true
                        namespace:
                          anyOf:
                          - type: string
                          - type: array
                            items:
                              type: string
                          default: null
                          nullable: true
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                          default: {}
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                          default: {}
                        localConfig:
                          type: boolean
                          default: null
                          nullable: true
                      additionalProperties: false
                    value:
                      enum:
                      - apiAddress
                      - dnsAddress
                      - endpoint
                      - endpoint.host
                      - endpoint.port
                      - name
                      - nodes
                      - nodes.ipv4
                      - nodes.ipv6
                      - nodes.primary
                      - pods
                      - pods.ipv4
                      - pods.ipv6
                      - pods.primary
                      - serviceDomain
                      - services
                      - services.ipv4
                      - services.ipv6
                      - services.primary
                      - version
                      description: The fact to write.
                      default: null
                      nullable: true
                    template:
                      type: string
                      description: Text with {cluster.FACT} in it, in place of value.
                      default: null
                      nullable: true
                    fieldPath:
                      type: string
                      description: A path in the syntax of kustomize's replacements.
                      default: null
                      nullable: true
                    flag:
                      type: string
                      description: A command-line flag, in place of fieldPath.
                      default: null
                      nullable: true
                    container:
                      type: string
                      description: The container whose flag to set.
                      default: null
                      nullable: true
                    create:
                      description: Add the field or flag where it is missing.
                      type: boolean
                      default: false
                    separator:
                      description: What joins several ranges in a string.
                      type: string
                      default: ","
                    asList:
                      description: Write a list. A field that is a list already stays one.
                      type: boolean
                      default: false
                  required:
                  - select
                  additionalProperties: false
                default: []
            additionalProperties: false
        required:
        - kind
        additionalProperties: false
