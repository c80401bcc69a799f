# Written by `make catalog`; do not edit. Paths start at the repository's root.
apiVersion: config.kubernetes.io/v1alpha1
kind: KRMFunctionDefinition
metadata:
  name: expand-admins
spec:
  group: krmkit.dev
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
