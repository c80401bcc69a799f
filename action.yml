name: krmkit check
description: Checks a Flux or Argo CD repository, and shows what a change does to each cluster. It needs no key.
inputs:
  path:
    description: The repository's root, in the workspace.
    default: .
  since:
    description: >-
      A git revision, such as the pull request's base. Only findings that it did not have fail the job, and the changes
      since then go to the job's summary.
    default: ""
  args:
    description: More arguments for `krmkit check`, separated by spaces, such as `--strict`.
    default: ""
runs:
  using: composite
  steps:
  - name: Install krmkit, and kustomize and Helm if they are missing
    shell: bash
    run: |
      home="$RUNNER_TEMP/krmkit"
      python3 -m venv "$home"
      install() {
        "$home/bin/pip" install --quiet --disable-pip-version-check --constraint "$GITHUB_ACTION_PATH/requirements-dev.txt" "$1"
      }
      install "$GITHUB_ACTION_PATH"
      if ! command -v kustomize > /dev/null || ! command -v helm > /dev/null; then
        install py-rattler
        mkdir -p "$home/scripts"
        cp "$GITHUB_ACTION_PATH/scripts/install_tools.py" "$home/scripts"
        "$home/bin/python" "$home/scripts/install_tools.py" action
      fi
  - name: Check
    shell: bash
    # Through the environment, so that an input is never read as shell code.
    env:
      REPOSITORY: ${{ inputs.path }}
      SINCE: ${{ inputs.since }}
      ARGUMENTS: ${{ inputs.args }}
    run: |
      PATH="$PATH:$RUNNER_TEMP/krmkit/.tools/bin"
      krmkit="$RUNNER_TEMP/krmkit/bin/krmkit"
      read -ra arguments <<< "$ARGUMENTS"
      if [ -n "$SINCE" ]; then
        # diff takes the arguments that say what to build, and none of those that only check has.
        read -ra shared <<< "$(sed -E 's/(^| )--(strict|fix|(ignore|schemas|format)[ =]+[^ ]+)//g' <<< "$ARGUMENTS")"
        # What fails diff fails check too, which says more.
        "$krmkit" diff --format markdown "${shared[@]}" -- "$SINCE" "$REPOSITORY" >> "$GITHUB_STEP_SUMMARY" || true
      fi
      "$krmkit" check --format github ${SINCE:+"--since=$SINCE"} "${arguments[@]}" -- "$REPOSITORY"
