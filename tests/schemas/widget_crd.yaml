apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.schemas.example.com}
spec:
  group: schemas.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {phase: {type: string, enum: [Ready]}}}
          spec:
            type: object
            required: [colour, size, note]
            properties:
              colour: {type: string, enum: [red, green]}
              code: {type: string, pattern: '(?i)^[[:alpha:]]+-\d\z', maxLength: 8}
              size: {type: integer, default: 1, minimum: 0, exclusiveMinimum: true, maximum: 10}
              share: {type: number}
              port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              note: {type: string, nullable: true, default: none}
              tags: {type: array, minItems: 1, items: {type: string, minLength: 1}}
              limits: {type: object, additionalProperties: {type: integer}}
              parts:
                type: array
                items: {type: object, required: [name], properties: {name: {type: string}, spare: {type: boolean}}}
              settings:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties: {known: {type: object, properties: {depth: {type: integer}}}}
              manifest:
                type: object
                x-kubernetes-embedded-resource: true
                properties: {data: {type: object, additionalProperties: {type: string}}}
