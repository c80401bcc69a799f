# Written by `make catalog`; do not edit. Paths start at the repository's root.
apiVersion: config.kubernetes.io/v1alpha1
kind: KRMFunctionDefinition
metadata:
  name: check-sops
spec:
  group: krmkit.dev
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
