apiVersion: krmkit.dev/v1
kind: SopsPolicy
metadata: {name: projects}
spec:
  tenants:
  - {name: team-a, ageKeyFiles: [throwaway-age-key.txt], env: {TEAM: a}, allowMacSkip: false}
  - {name: team-b}
