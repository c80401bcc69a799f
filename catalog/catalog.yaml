# Written by `make catalog`; do not edit. Paths start at the repository's root.
apiVersion: config.kubernetes.io/v1alpha1
kind: Catalog
metadata:
  name: krmkit
spec:
  krmFunctions:
  - group: krmkit.dev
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
  - group: krmkit.dev
    names:
      kind: ExpandAdmins
    description: Administrator lists become bindings.
    publisher: krmkit
    tags:
    - generator
    - rbac
    versions:
    - name: v1
      idempotent: true
      usage: catalog/expand-admins/README.md
      examples:
      - catalog/expand-admins/examples/kpt
      - catalog/expand-admins/examples/kustomize
      runtime:
        container:
          image: localhost/krmkit/expand-admins:local
      schema:
        openAPIV3Schema:
          title: ExpandAdmins
          description: Administrator lists become bindings.
          type: object
          properties:
            apiVersion:
              type: string
              enum:
              - krmkit.dev/v1
            kind:
              type: string
              enum:
              - ExpandAdmins
            metadata:
              type: object
            spec:
              title: Spec
              description: Turns administrator lists, grants, a Kyma Runtime and RBACDefinitions into bindings.
              type: object
              properties:
                administrators:
                  type: array
                  items:
                    anyOf:
                    - type: string
                    - title: Entry
                      description: "One subject: give one of user, group, serviceAccount, github and gitlab. A plain string is a user."
                      type: object
                      properties:
                        user:
                          type: string
                          description: A user's name.
                          default: null
                          nullable: true
                        group:
                          type: string
                          description: A group's name.
                          default: null
                          nullable: true
                        serviceAccount:
                          type: string
                          description: NAMESPACE/NAME.
                          default: null
                          nullable: true
                        github:
                          title: GitHub
                          description: GitHub Actions jobs.
                          type: object
                          properties:
                            repository:
                              description: OWNER/NAME, in the case that GitHub shows.
                              type: string
                            branch:
                              type: string
                              description: Jobs on this branch that name no environment.
                              default: null
                              nullable: true
                            tag:
                              type: string
                              description: Jobs on this tag that name no environment.
                              default: null
                              nullable: true
                            environment:
                              type: string
                              description: Jobs that name this environment, on any ref.
                              default: null
                              nullable: true
                            pullRequest:
                              description: Jobs of any pull request that name no environment.
                              type: boolean
                              default: false
                            ownerID:
                              anyOf:
                              - type: integer
                              - type: string
                              description: The owner's number, where tokens carry IDs.
                              default: null
                              nullable: true
                            repositoryID:
                              anyOf:
                              - type: integer
                              - type: string
                              description: The repository's number; goes with ownerID.
                              default: null
                              nullable: true
                          required:
                          - repository
                          additionalProperties: false
                          default: null
                          nullable: true
                        gitlab:
                          title: GitLab
                          description: GitLab CI jobs.
                          type: object
                          properties:
                            project:
                              description: GROUP/PROJECT, with any subgroups.
                              type: string
                            branch:
                              type: string
                              description: Jobs on this branch.
                              default: null
                              nullable: true
                            tag:
                              type: string
                              description: Jobs on this tag.
                              default: null
                              nullable: true
                          required:
                          - project
                          additionalProperties: false
                          default: null
                          nullable: true
                        provider:
                          type: string
                          description: The name or issuer of the provider whose prefix to add.
                          default: null
                          nullable: true
                      additionalProperties: false
                  description: Bound to cluster-admin. Strings stand verbatim.
                  nullable: true
                providers:
                  description: OIDC providers, and their administrators.
                  type: array
                  items:
                    title: ProviderSpec
                    description: An OIDC provider. One that the input defines needs only its issuerURL or its name.
                    type: object
                    properties:
                      name:
                        type: string
                        description: What entries call it, or the name of its OpenIDConnect.
                        default: null
                        nullable: true
                      issuerURL:
                        type: string
                        description: The issuer, exactly as in its tokens.
                        default: null
                        nullable: true
                      usernameClaim:
                        type: string
                        description: The claim that names the user; sub by default.
                        default: null
                        nullable: true
                      usernamePrefix:
                        type: string
                        description: As the API server is given it.
                        default: null
                        nullable: true
                      groupsPrefix:
                        type: string
                        description: As the API server is given it.
                        default: null
                        nullable: true
                      groupsClaim:
                        type: string
                        description: The claim that lists the user's groups.
                        default: null
                        nullable: true
                      audiences:
                        description: A token must be for one of these. configureAPIServer needs them.
                        type: array
                        items:
                          type: string
                          minLength: 1
                        default: []
                      certificateAuthority:
                        type: string
                        description: PEM, where no public CA signs the issuer.
                        default: null
                        nullable: true
                      requiredClaims:
                        description: Claims that each token must have.
                        type: object
                        propertyNames:
                          minLength: 1
                        additionalProperties:
                          type: string
                        default: {}
                      owners:
                        type: array
                        items:
                          type: string
                          minLength: 1
                        description: The GitHub owners or top-level GitLab groups to admit; by default, the subjects'.
                        default: null
                        nullable: true
                      allowAnyOwner:
                        description: Let any owner's CI job authenticate.
                        type: boolean
                        default: false
                      rules:
                        enum:
                        - flags
                        - gardener
                        - structured
                        description: How the server reads these settings; flags by default. If set, the input is not consulted.
                        default: null
                        nullable: true
                      administrators:
                        type: array
                        items:
                          anyOf:
                          - type: string
                          - title: Entry
                            description: "One subject: give one of user, group, serviceAccount, github and gitlab. A plain string is a user."
                            type: object
                            properties:
                              user:
                                type: string
                                description: A user's name.
                                default: null
                                nullable: true
                              group:
                                type: string
                                description: A group's name.
                                default: null
                                nullable: true
                              serviceAccount:
                                type: string
                                description: NAMESPACE/NAME.
                                default: null
                                nullable: true
                              github:
                                title: GitHub
                                description: GitHub Actions jobs.
                                type: object
                                properties:
                                  repository:
                                    description: OWNER/NAME, in the case that GitHub shows.
                                    type: string
                                  branch:
                                    type: string
                                    description: Jobs on this branch that name no environment.
                                    default: null
                                    nullable: true
                                  tag:
                                    type: string
                                    description: Jobs on this tag that name no environment.
                                    default: null
                                    nullable: true
                                  environment:
                                    type: string
                                    description: Jobs that name this environment, on any ref.
                                    default: null
                                    nullable: true
                                  pullRequest:
                                    description: Jobs of any pull request that name no environment.
                                    type: boolean
                                    default: false
                                  ownerID:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: The owner's number, where tokens carry IDs.
                                    default: null
                                    nullable: true
                                  repositoryID:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: The repository's number; goes with ownerID.
                                    default: null
                                    nullable: true
                                required:
                                - repository
                                additionalProperties: false
                                default: null
                                nullable: true
                              gitlab:
                                title: GitLab
                                description: GitLab CI jobs.
                                type: object
                                properties:
                                  project:
                                    description: GROUP/PROJECT, with any subgroups.
                                    type: string
                                  branch:
                                    type: string
                                    description: Jobs on this branch.
                                    default: null
                                    nullable: true
                                  tag:
                                    type: string
                                    description: Jobs on this tag.
                                    default: null
                                    nullable: true
                                required:
                                - project
                                additionalProperties: false
                                default: null
                                nullable: true
                              provider:
                                type: string
                                description: The name or issuer of the provider whose prefix to add.
                                default: null
                                nullable: true
                            additionalProperties: false
                        description: Bound to cluster-admin, with the prefix added.
                        nullable: true
                    additionalProperties: false
                  default: []
                configureAPIServer:
                  description: Write the providers into the control plane's authentication configuration.
                  type: boolean
                  default: false
                grants:
                  type: array
                  items:
                    title: GrantSpec
                    description: "One role for some subjects, in exactly one of three scopes: namespaces, namespaceSelector, clusterWide."
                    type: object
                    properties:
                      clusterRole:
                        type: string
                        description: The ClusterRole to grant.
                        default: null
                        nullable: true
                      role:
                        type: string
                        description: Or the Role to grant, of that name in each namespace.
                        default: null
                        nullable: true
                      namespaces:
                        type: array
                        items:
                          type: string
                        description: Grant it in these namespaces.
                        default: null
                        nullable: true
                      namespaceSelector:
                        title: LabelSelector
                        description: Grant it in the input's Namespaces that match.
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                            description: Labels that must all be present.
                            default: null
                            nullable: true
                          matchExpressions:
                            description: Conditions that must all hold.
                            type: array
                            items:
                              title: Requirement
                              description: A condition on one label.
                              type: object
                              properties:
                                key:
                                  description: The label.
                                  type: string
                                operator:
                                  description: The test.
                                  enum:
                                  - DoesNotExist
                                  - Exists
                                  - In
                                  - NotIn
                                values:
                                  description: For In and NotIn.
                                  type: array
                                  items:
                                    type: string
                                  default: []
                              required:
                              - key
                              - operator
                              additionalProperties: false
                            default: []
                        additionalProperties: false
                        default: null
                        nullable: true
                      clusterWide:
                        description: Grant it everywhere.
                        type: boolean
                        default: false
                      subjects:
                        type: array
                        items:
                          anyOf:
                          - type: string
                          - title: Entry
                            description: "One subject: give one of user, group, serviceAccount, github and gitlab. A plain string is a user."
                            type: object
                            properties:
                              user:
                                type: string
                                description: A user's name.
                                default: null
                                nullable: true
                              group:
                                type: string
                                description: A group's name.
                                default: null
                                nullable: true
                              serviceAccount:
                                type: string
                                description: NAMESPACE/NAME.
                                default: null
                                nullable: true
                              github:
                                title: GitHub
                                description: GitHub Actions jobs.
                                type: object
                                properties:
                                  repository:
                                    description: OWNER/NAME, in the case that GitHub shows.
                                    type: string
                                  branch:
                                    type: string
                                    description: Jobs on this branch that name no environment.
                                    default: null
                                    nullable: true
                                  tag:
                                    type: string
                                    description: Jobs on this tag that name no environment.
                                    default: null
                                    nullable: true
                                  environment:
                                    type: string
                                    description: Jobs that name this environment, on any ref.
                                    default: null
                                    nullable: true
                                  pullRequest:
                                    description: Jobs of any pull request that name no environment.
                                    type: boolean
                                    default: false
                                  ownerID:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: The owner's number, where tokens carry IDs.
                                    default: null
                                    nullable: true
                                  repositoryID:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: The repository's number; goes with ownerID.
                                    default: null
                                    nullable: true
                                required:
                                - repository
                                additionalProperties: false
                                default: null
                                nullable: true
                              gitlab:
                                title: GitLab
                                description: GitLab CI jobs.
                                type: object
                                properties:
                                  project:
                                    description: GROUP/PROJECT, with any subgroups.
                                    type: string
                                  branch:
                                    type: string
                                    description: Jobs on this branch.
                                    default: null
                                    nullable: true
                                  tag:
                                    type: string
                                    description: Jobs on this tag.
                                    default: null
                                    nullable: true
                                required:
                                - project
                                additionalProperties: false
                                default: null
                                nullable: true
                              provider:
                                type: string
                                description: The name or issuer of the provider whose prefix to add.
                                default: null
                                nullable: true
                            additionalProperties: false
                        description: Who gets it.
                        default: null
                        nullable: true
                    additionalProperties: false
                  description: Other roles, and narrower scopes.
                  nullable: true
                cluster:
                  type: string
                  description: The cluster to read, where there are several.
                  default: null
                  nullable: true
                sources:
                  type: array
                  items:
                    enum:
                    - RBACDefinition
                    - Runtime
                  description: The kinds of input whose lists this step takes; both by default.
                  default: null
                  nullable: true
                allowEveryone:
                  description: Subjects that mean everybody, and may be bound all the same.
                  type: array
                  items:
                    enum:
                    - system:anonymous
                    - system:authenticated
                    - system:serviceaccounts
                    - system:unauthenticated
                  default: []
                bindingPerSubject:
                  description: One binding for each subject. Removing a subject then needs pruning.
                  type: boolean
                  default: false
              additionalProperties: false
          required:
          - kind
          additionalProperties: false
  - group: krmkit.dev
    names:
      kind: DecryptSops
    description: SOPS data is decrypted and verified.
    publisher: krmkit
    tags:
    - mutator
    - generator
    - secrets
    versions:
    - name: v1
      idempotent: true
      usage: catalog/decrypt-sops/README.md
      examples:
      - catalog/decrypt-sops/examples/kpt
      - catalog/decrypt-sops/examples/kustomize
      runtime:
        container:
          image: localhost/krmkit/decrypt-sops:local
      schema:
        openAPIV3Schema:
          title: DecryptSops
          description: SOPS data is decrypted and verified.
          type: object
          properties:
            apiVersion:
              type: string
              enum:
              - krmkit.dev/v1
            kind:
              type: string
              enum:
              - DecryptSops
            metadata:
              type: object
            spec:
              title: Spec
              description: Decrypts and verifies the SOPS data among the items, and in the files that it names.
              type: object
              properties:
                files:
                  description: "Encrypted manifests to read, verify and emit: paths or globs."
                  type: array
                  items:
                    type: string
                  default: []
                secrets:
                  description: Secrets to build from encrypted files of any format.
                  type: array
                  items:
                    title: Secret
                    description: A Secret to build from encrypted files, as kustomize's secretGenerator builds one from plain files.
                    type: object
                    properties:
                      name:
                        description: The Secret's name, before any hash is added.
                        type: string
                        minLength: 1
                      namespace:
                        description: The Secret's namespace.
                        type: string
                        default: ""
                      type:
                        description: The Secret's type.
                        type: string
                        default: Opaque
                      labels:
                        description: The Secret's labels.
                        type: object
                        additionalProperties:
                          type: string
                        default: {}
                      annotations:
                        description: The Secret's annotations.
                        type: object
                        additionalProperties:
                          type: string
                        default: {}
                      files:
                        description: Files that each become one key, as PATH, KEY=PATH or a glob.
                        type: array
                        items:
                          type: string
                        default: []
                      envs:
                        description: dotenv files, or flat YAML or JSON files, whose entries each become one key.
                        type: array
                        items:
                          type: string
                        default: []
                      behavior:
                        description: What to do with an existing Secret of this name.
                        enum:
                        - create
                        - merge
                        - replace
                        default: create
                      disableNameSuffixHash:
                        description: Add no hash of the content to the name.
                        type: boolean
                        default: false
                    required:
                    - name
                    additionalProperties: false
                  default: []
                mac:
                  description: "`skip` decrypts without the MAC, and warns for each resource."
                  enum:
                  - skip
                  - verify
                  default: verify
              additionalProperties: false
          required:
          - kind
          additionalProperties: false
  - group: krmkit.dev
    names:
      kind: CheckSops
    description: Finds secrets in the clear, and encrypted data that cannot be opened.
    publisher: krmkit
    tags:
    - validator
    - secrets
    versions:
    - name: v1
      idempotent: true
      usage: catalog/check-sops/README.md
      examples:
      - catalog/check-sops/examples/kpt
      - catalog/check-sops/examples/kustomize
      runtime:
        container:
          image: localhost/krmkit/check-sops:local
      schema:
        openAPIV3Schema:
          title: CheckSops
          description: Finds secrets in the clear, and encrypted data that cannot be opened.
          type: object
          properties:
            apiVersion:
              type: string
              enum:
              - krmkit.dev/v1
            kind:
              type: string
              enum:
              - CheckSops
            metadata:
              type: object
            spec:
              title: Spec
              description: Checks, with no key, that secrets are encrypted, for the right recipients, and in a form that can be opened.
              type: object
              properties:
                ignore:
                  description: Files to leave unchecked, as globs from the step's folder. `*` also matches `/`.
                  type: array
                  items:
                    type: string
                  default: []
              additionalProperties: false
          required:
          - kind
          additionalProperties: false
  - group: krmkit.dev
    names:
      kind: CheckWiring
    description: Finds references to nothing, and objects that the API server would refuse.
    publisher: krmkit
    tags:
    - validator
    versions:
    - name: v1
      idempotent: true
      usage: catalog/check-wiring/README.md
      examples:
      - catalog/check-wiring/examples/kpt
      - catalog/check-wiring/examples/kustomize
      runtime:
        container:
          image: localhost/krmkit/check-wiring:local
      schema:
        openAPIV3Schema:
          title: CheckWiring
          description: Finds references to nothing, and objects that the API server would refuse.
          type: object
          properties:
            apiVersion:
              type: string
              enum:
              - krmkit.dev/v1
            kind:
              type: string
              enum:
              - CheckWiring
            metadata:
              type: object
            spec:
              title: Spec
              description: Checks the references between the objects of the list, and each object against its schema.
              type: object
              properties:
                ignore:
                  description: The rules to leave out, each a rule's id or a topic.
                  type: array
                  items:
                    type: string
                  default: []
              additionalProperties: false
          required:
          - kind
          additionalProperties: false
  - group: krmkit.dev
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
  - group: krmkit.dev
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
  - group: krmkit.dev
    names:
      kind: SplitTrust
    description: Moves client certificates to signers of their own.
    publisher: krmkit
    tags:
    - mutator
    - generator
    - pki
    versions:
    - name: v1
      idempotent: true
      usage: catalog/split-trust/README.md
      examples:
      - catalog/split-trust/examples/kpt
      - catalog/split-trust/examples/kustomize
      runtime:
        container:
          image: localhost/krmkit/split-trust:local
      schema:
        openAPIV3Schema:
          title: SplitTrust
          description: Moves client certificates to signers of their own.
          type: object
          properties:
            apiVersion:
              type: string
              enum:
              - krmkit.dev/v1
            kind:
              type: string
              enum:
              - SplitTrust
            metadata:
              type: object
            spec:
              title: Spec
              description: Moves a cert-manager PKI's client certificates to self-signed signers of their own.
              type: object
              properties:
                rootIssuer:
                  title: RootIssuer
                  description: The root, which keeps the serving certificates.
                  type: object
                  properties:
                    name:
                      description: Its name.
                      type: string
                      minLength: 1
                    kind:
                      description: Signers get the same kind.
                      enum:
                      - ClusterIssuer
                      - Issuer
                      default: Issuer
                    namespace:
                      type: string
                      description: Needed where the name alone is ambiguous.
                      default: null
                      nullable: true
                  required:
                  - name
                  additionalProperties: false
                signers:
                  description: The signers to make.
                  type: array
                  items:
                    title: Signer
                    description: A new self-signed CA. Its Certificate, Secret and issuer are named NAME-signer.
                    type: object
                    properties:
                      name:
                        description: The start of its objects' names.
                        type: string
                        maxLength: 48
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      bundles:
                        description: The bundles that hold it.
                        type: array
                        items:
                          type: string
                          maxLength: 48
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        minItems: 1
                      certificates:
                        description: The Certificates that move to it, each as NAME or NAMESPACE/NAME.
                        type: array
                        items:
                          type: string
                        default: []
                      signsRequests:
                        description: Whether the controller manager signs clients' CSRs with it.
                        type: boolean
                        default: false
                      duration:
                        description: Its lifetime, in hours.
                        type: string
                        pattern: ^[1-9][0-9]{0,5}h$
                        default: 87600h
                    required:
                    - name
                    - bundles
                    additionalProperties: false
                  minItems: 1
                phase:
                  description: A live cluster takes these in order.
                  enum:
                  - reissue
                  - split
                  - trust-both
                  default: trust-both
                roles:
                  title: Roles
                  description: Needed only where several bundles could serve a flag.
                  type: object
                  properties:
                    client:
                      type: string
                      maxLength: 48
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      description: For --client-ca-file.
                      default: null
                      nullable: true
                    frontProxy:
                      type: string
                      maxLength: 48
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      description: For --requestheader-client-ca-file.
                      default: null
                      nullable: true
                    etcd:
                      type: string
                      maxLength: 48
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      description: For etcd's --trusted-ca-file.
                      default: null
                      nullable: true
                    etcdPeer:
                      type: string
                      maxLength: 48
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      description: For etcd's --peer-trusted-ca-file.
                      default: null
                      nullable: true
                  additionalProperties: false
                  default: {}
                readers:
                  type: array
                  items:
                    type: string
                    minLength: 1
                  description: The groups that may read the client bundle. By default system:serviceaccounts.
                  default: null
                  nullable: true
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
              required:
              - rootIssuer
              - signers
              additionalProperties: false
          required:
          - kind
          - spec
          additionalProperties: false
