apiVersion: goabout.com/v1beta1
kind: SopsSecretGenerator
metadata: {name: api}
envs: [in/api.enc.env]
files: []
type: Opaque
behavior: create
disableNameSuffixHash: true
