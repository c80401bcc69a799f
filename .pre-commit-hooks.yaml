- id: krmkit-check
  name: krmkit check
  description: Checks the cluster networks and the encryption of a Flux or Argo CD repository. It needs kustomize.
  entry: krmkit check
  language: python
  # One changed file can affect any unit, so the whole repository is checked.
  pass_filenames: false
  always_run: true
