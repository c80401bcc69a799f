# Written by `make catalog`; do not edit. Paths start at the repository's root.
apiVersion: config.kubernetes.io/v1alpha1
kind: KRMFunctionDefinition
metadata:
  name: check-wiring
spec:
  group: krmkit.dev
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
