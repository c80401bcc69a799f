name: krmkit check
description: Checks the cluster networks and the encryption of a Flux or Argo CD repository. It needs no key.
inputs:
  path:
    description: The repository's root, in the workspace.
    default: .
  args:
    description: More arguments for `krmkit check`, separated by spaces, such as `--strict`.
    default: ""
runs:
  using: composite
  steps:
  - name: Install krmkit
    shell: bash
    run: |
      python3 -m venv "$RUNNER_TEMP/krmkit"
      "$RUNNER_TEMP/krmkit/bin/pip" install --quiet --disable-pip-version-check \
        --constraint "$GITHUB_ACTION_PATH/requirements-dev.txt" "$GITHUB_ACTION_PATH"
  - name: Check
    shell: bash
    # Through the environment, so that an input is never read as shell code.
    env:
      REPOSITORY: ${{ inputs.path }}
      ARGUMENTS: ${{ inputs.args }}
    run: |
      read -ra arguments <<< "$ARGUMENTS"
      "$RUNNER_TEMP/krmkit/bin/krmkit" check --format github "${arguments[@]}" -- "$REPOSITORY"
