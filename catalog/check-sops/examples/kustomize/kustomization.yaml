apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- db.enc.yaml
- backup.yaml
# Under validators, kustomize refuses any function that returns its input.
transformers:
- check-sops.yaml
