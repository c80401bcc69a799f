# Written by `make catalog`; do not edit. Paths start at the repository's root.
apiVersion: config.kubernetes.io/v1alpha1
kind: KRMFunctionDefinition
metadata:
  name: plan-addons
spec:
  group: krmkit.dev
  names:
    kind: PlanAddons
  description: Addons follow the cluster's lifecycle, through your addon manager.
  publisher: krmkit
  tags:
  - mutator
  - generator
  - addons
  versions:
  - name: v1
    idempotent: true
    usage: catalog/plan-addons/README.md
    examples:
    - catalog/plan-addons/examples/kpt
    - catalog/plan-addons/examples/kustomize
    runtime:
      container:
        image: localhost/krmkit/plan-addons:local
    schema:
      openAPIV3Schema:
        title: PlanAddons
        description: Addons follow the cluster's lifecycle, through your addon manager.
        type: object
        properties:
          apiVersion:
            type: string
            enum:
            - krmkit.dev/v1
          kind:
            type: string
            enum:
            - PlanAddons
          metadata:
            type: object
          spec:
            title: Spec
            description: Compiles the addons' lifecycle for the addon manager that you run.
            type: object
            properties:
              backend:
                description: The addon manager.
                enum:
                - argo
                - caaph
                - crs
                - flux
              addons:
                description: The addons, in any order.
                type: array
                items:
                  title: Addon
                  description: One addon and its lifecycle. It has either `select` or `chart`.
                  type: object
                  properties:
                    name:
                      description: A DNS label, which names its folder and its generated objects.
                      type: string
                    state:
                      description: absent uninstalls it.
                      enum:
                      - absent
                      - present
                      default: present
                    clusterSelector:
                      type: string
                      description: The clusters that get it, in the syntax of kubectl -l; all by default.
                      default: null
                      nullable: true
                    select:
                      title: Select
                      description: The items that make up the addon.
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
                        path:
                          anyOf:
                          - type: string
                          - type: array
                            items:
                              type: string
                          description: The source file or folder, from the step's file; a template.
                          default: null
                          nullable: true
                      additionalProperties: false
                      default: null
                      nullable: true
                    chart:
                      title: Chart
                      description: The Helm chart that is the addon.
                      type: object
                      properties:
                        repository:
                          description: An https://, http:// or oci:// URL, without the chart's name.
                          type: string
                        name:
                          description: The chart's name in the repository.
                          type: string
                          minLength: 1
                        version:
                          description: One exact version, not a range.
                          type: string
                        namespace:
                          description: Where the release goes in the workload cluster.
                          type: string
                        releaseName:
                          type: string
                          description: The default is the addon's name. Set it to take over a release.
                          default: null
                          nullable: true
                        values:
                          description: The chart's values, taken literally.
                          type: object
                          default: {}
                        clusterValues:
                          description: Values with templates, merged over values.
                          type: object
                          default: {}
                        valuesFrom:
                          description: "Flux: objects that hold more values."
                          type: array
                          items:
                            title: ValuesReference
                            description: A Secret or ConfigMap with values, beside the kubeconfig on the management cluster.
                            type: object
                            properties:
                              kind:
                                enum:
                                - ConfigMap
                                - Secret
                              name:
                                description: Its name; a template.
                                type: string
                              valuesKey:
                                type: string
                                description: The key to read; values.yaml by default.
                                default: null
                                nullable: true
                              targetPath:
                                type: string
                                description: The one value that the key sets.
                                default: null
                                nullable: true
                              optional:
                                description: Whether it may be missing.
                                type: boolean
                                default: false
                            required:
                            - kind
                            - name
                            additionalProperties: false
                          default: []
                        secretRef:
                          type: string
                          description: The Secret with the repository's login; a template.
                          default: null
                          nullable: true
                      required:
                      - repository
                      - name
                      - version
                      - namespace
                      additionalProperties: false
                      default: null
                      nullable: true
                    dependsOn:
                      description: Addons that must be healthy before this one is applied.
                      type: array
                      items:
                        type: string
                      default: []
                    upgrade:
                      description: When it is upgraded, relative to the control plane.
                      enum:
                      - after
                      - before
                      - during
                      - independent
                      default: independent
                    onDelete:
                      description: Whether it goes with the cluster, or is removed before the cluster is.
                      enum:
                      - before
                      - orphan
                      default: orphan
                    placement:
                      description: The cluster on which its controllers run.
                      enum:
                      - management
                      - workload
                      default: workload
                    credentials:
                      description: Secrets that must stay on the management cluster; needs that placement.
                      type: array
                      items:
                        type: string
                      default: []
                    containers:
                      description: Answers for moved containers that krmkit does not know.
                      type: array
                      items:
                        title: MovedContainer
                        description: What you know of a container that moves to the management cluster.
                        type: object
                        properties:
                          name:
                            description: The container's name in the controller's pod.
                            type: string
                          kubeconfig:
                            enum:
                            - env
                            - flag
                            - none
                            description: It takes a kubeconfig by --kubeconfig, or by KUBECONFIG, or it calls no API.
                            default: null
                            nullable: true
                          nodeMetadata:
                            enum:
                            - management
                            - unused
                            description: It asks its node's metadata service nothing, or the management cluster's answers suit it.
                            default: null
                            nullable: true
                        required:
                        - name
                        additionalProperties: false
                      default: []
                    workloadSecrets:
                      description: Secrets with no cloud credential, which a moved controller may still fetch.
                      type: array
                      items:
                        type: string
                      default: []
                    existingSecrets:
                      description: Secrets of its cloud controller that reach a fleet's clusters by other means.
                      type: array
                      items:
                        type: string
                      default: []
                    overrides:
                      description: Differences on some clusters, applied in order.
                      type: array
                      items:
                        title: Override
                        description: The fields of an addon that differ on some clusters. Maps merge, and the rest replaces.
                        type: object
                        properties:
                          clusterSelector:
                            description: The clusters, in the syntax of kubectl -l.
                            type: string
                          state:
                            enum:
                            - absent
                            - present
                            default: null
                            nullable: true
                          select:
                            title: Select
                            description: Matches objects that fit every field given. A list means any one of its values.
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
                              path:
                                anyOf:
                                - type: string
                                - type: array
                                  items:
                                    type: string
                                description: The source file or folder, from the step's file; a template.
                                default: null
                                nullable: true
                            additionalProperties: false
                            default: null
                            nullable: true
                          chart:
                            title: ChartOverride
                            description: The fields of the chart that differ.
                            type: object
                            properties:
                              repository:
                                type: string
                                default: null
                                nullable: true
                              name:
                                type: string
                                default: null
                                nullable: true
                              version:
                                type: string
                                default: null
                                nullable: true
                              namespace:
                                type: string
                                default: null
                                nullable: true
                              releaseName:
                                type: string
                                default: null
                                nullable: true
                              values:
                                type: object
                                default: {}
                              clusterValues:
                                type: object
                                default: {}
                              valuesFrom:
                                type: array
                                items:
                                  title: ValuesReference
                                  description: A Secret or ConfigMap with values, beside the kubeconfig on the management cluster.
                                  type: object
                                  properties:
                                    kind:
                                      enum:
                                      - ConfigMap
                                      - Secret
                                    name:
                                      description: Its name; a template.
                                      type: string
                                    valuesKey:
                                      type: string
                                      description: The key to read; values.yaml by default.
                                      default: null
                                      nullable: true
                                    targetPath:
                                      type: string
                                      description: The one value that the key sets.
                                      default: null
                                      nullable: true
                                    optional:
                                      description: Whether it may be missing.
                                      type: boolean
                                      default: false
                                  required:
                                  - kind
                                  - name
                                  additionalProperties: false
                                default: null
                                nullable: true
                              secretRef:
                                type: string
                                default: null
                                nullable: true
                            additionalProperties: false
                            default: null
                            nullable: true
                          dependsOn:
                            type: array
                            items:
                              type: string
                            default: null
                            nullable: true
                          upgrade:
                            enum:
                            - after
                            - before
                            - during
                            - independent
                            default: null
                            nullable: true
                          onDelete:
                            enum:
                            - before
                            - orphan
                            default: null
                            nullable: true
                          placement:
                            enum:
                            - management
                            - workload
                            default: null
                            nullable: true
                          credentials:
                            type: array
                            items:
                              type: string
                            default: null
                            nullable: true
                          containers:
                            type: array
                            items:
                              title: MovedContainer
                              description: What you know of a container that moves to the management cluster.
                              type: object
                              properties:
                                name:
                                  description: The container's name in the controller's pod.
                                  type: string
                                kubeconfig:
                                  enum:
                                  - env
                                  - flag
                                  - none
                                  description: It takes a kubeconfig by --kubeconfig, or by KUBECONFIG, or it calls no API.
                                  default: null
                                  nullable: true
                                nodeMetadata:
                                  enum:
                                  - management
                                  - unused
                                  description: It asks its node's metadata service nothing, or the management cluster's answers suit it.
                                  default: null
                                  nullable: true
                              required:
                              - name
                              additionalProperties: false
                            default: null
                            nullable: true
                          workloadSecrets:
                            type: array
                            items:
                              type: string
                            default: null
                            nullable: true
                        required:
                        - clusterSelector
                        additionalProperties: false
                      default: []
                  required:
                  - name
                  additionalProperties: false
                minItems: 1
              cluster:
                type: string
                description: The cluster's name; needed where the list defines several, or none.
                default: null
                nullable: true
              upgradingFrom:
                type: string
                description: The Kubernetes version that the cluster runs now, for as long as it upgrades.
                default: null
                nullable: true
              source:
                title: Source
                description: Where Flux or Argo CD finds the output folder.
                type: object
                properties:
                  path:
                    description: The output folder's path in the repository; may hold {cluster}.
                    type: string
                    default: "."
                  kind:
                    description: "Flux: the source's kind."
                    enum:
                    - Bucket
                    - ExternalArtifact
                    - GitRepository
                    - OCIRepository
                    default: GitRepository
                  name:
                    type: string
                    description: "Flux: the source's name."
                    default: null
                    nullable: true
                  namespace:
                    type: string
                    description: "Flux: the source's namespace, if not the cluster's."
                    default: null
                    nullable: true
                  url:
                    type: string
                    description: "Argo CD: the repository's URL."
                    default: null
                    nullable: true
                  revision:
                    type: string
                    description: "Argo CD: the branch, tag or commit; HEAD by default."
                    default: null
                    nullable: true
                additionalProperties: false
                default: null
                nullable: true
              emit:
                type: string
                description: "Without an output folder, what to print: management, an addon, or a folder."
                default: null
                nullable: true
              kubeconfig:
                title: Kubeconfig
                description: "Flux: the workload cluster's kubeconfig."
                type: object
                properties:
                  name:
                    description: The Secret's name; may hold {cluster}.
                    type: string
                  key:
                    description: The key in the Secret.
                    type: string
                    minLength: 1
                    default: value
                  namespace:
                    type: string
                    description: The default is the cluster's namespace.
                    default: null
                    nullable: true
                required:
                - name
                additionalProperties: false
                default: null
                nullable: true
              apiEndpoint:
                type: string
                description: host:port of the workload API server, for controllers placed on management.
                default: null
                nullable: true
              flux:
                title: Flux
                description: Settings for the flux backend.
                type: object
                properties:
                  decryptionSecret:
                    type: string
                    description: The Secret with Flux's SOPS keys; without it, the controller's own keys.
                    default: null
                    nullable: true
                  version:
                    type: string
                    description: The oldest Flux that must read the output; 2.5 by default.
                    default: null
                    nullable: true
                  kustomization:
                    description: Merged into each Kustomization's spec.
                    type: object
                    default: {}
                  helmRelease:
                    description: Merged into each HelmRelease's spec.
                    type: object
                    default: {}
                additionalProperties: false
                default: null
                nullable: true
              argo:
                title: Argo
                description: Settings for the argo backend.
                type: object
                properties:
                  namespace:
                    description: Where Argo CD and its Applications live.
                    type: string
                    default: argocd
                  project:
                    description: The Applications' project.
                    type: string
                    default: default
                  destination:
                    description: The name under which Argo CD knows the cluster; may hold {cluster}.
                    type: string
                    minLength: 1
                    default: "{cluster}"
                  application:
                    description: Merged into each Application's spec.
                    type: object
                    default: {}
                additionalProperties: false
                default: null
                nullable: true
            required:
            - backend
            - addons
            additionalProperties: false
        required:
        - kind
        - spec
        additionalProperties: false
