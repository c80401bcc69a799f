apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: default
resources:
- shop.yaml
configMapGenerator:
- name: settings
  literals: [MODE=live]
# Under validators, kustomize refuses any function that returns its input.
transformers:
- check-wiring.yaml
