# A GitHub Actions workflow: copy it to .github/workflows/ in the repository that Flux reads.
name: render
on:
  push:
    branches: [main]
    paths-ignore: [rendered/**]
  pull_request:
permissions:
  contents: read
env:
  SOURCE: clusters/c1
  RENDERED: rendered/c1
  # For a fleet: --each-cluster, with the fleet's folder as SOURCE, and rendered as RENDERED.
  FLAGS: ""
jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    steps:
    - uses: actions/checkout@v4
    - name: Install krmkit
      env:
        KRMKIT_URL: ${{ vars.KRMKIT_URL }}
      run: |
        python3 -m venv "$RUNNER_TEMP/krmkit"
        "$RUNNER_TEMP/krmkit/bin/pip" install "${KRMKIT_URL:?set this repository variable}"
        echo "$RUNNER_TEMP/krmkit/bin" >> "$GITHUB_PATH"
    - name: Check that the pull request holds its rendered files
      # It prints what is missing, with secret values masked.
      run: |
        check='{apiVersion: krmkit.dev/v1, kind: CheckSops}'
        krmkit render "$SOURCE" -c "$SOURCE/krmkit.yaml" -c <(echo "$check") -o "$RENDERED" $FLAGS --check --strict
    - name: Check that Flux will apply every file
      run: |
        if find "$RENDERED" -type f ! -name '.*' ! -name '*.yaml' ! -name '*.yml' | grep .; then
          echo "Flux reads only .yaml and .yml files; rename the sources of these" >&2
          exit 1
        fi
  render:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    concurrency: render
    steps:
    - uses: actions/checkout@v4
      with:
        # The branch's tip, which may hold the commit of the render before this one.
        ref: main
    - name: Install krmkit
      env:
        # Your copy of krmkit's repository, as git+https://HOST/PATH@COMMIT. It is not on PyPI.
        KRMKIT_URL: ${{ vars.KRMKIT_URL }}
      run: |
        python3 -m venv "$RUNNER_TEMP/krmkit"
        "$RUNNER_TEMP/krmkit/bin/pip" install "${KRMKIT_URL:?set this repository variable}"
        echo "$RUNNER_TEMP/krmkit/bin" >> "$GITHUB_PATH"
    - name: Render
      # This job has no key. Secrets stay encrypted, and the last step checks that Flux can decrypt them.
      run: |
        check='{apiVersion: krmkit.dev/v1, kind: CheckSops}'
        krmkit render "$SOURCE" -c "$SOURCE/krmkit.yaml" -c <(echo "$check") -o "$RENDERED" $FLAGS
    - name: Check that Flux will apply every file
      run: |
        if find "$RENDERED" -type f ! -name '.*' ! -name '*.yaml' ! -name '*.yml' | grep .; then
          echo "Flux reads only .yaml and .yml files; rename the sources of these" >&2
          exit 1
        fi
    - name: Check that nothing was decrypted
      run: |
        if grep -rl --include=.krmkit-files '^#.* decrypted' "$RENDERED"; then
          echo "these list decrypted files, which must not be published; remove --write-plaintext" >&2
          exit 1
        fi
    - name: Commit
      # --force, or a .gitignore could keep a rendered file from the cluster.
      run: |
        git add --all --force -- "$RENDERED"
        if ! git diff --cached --quiet; then
          git -c user.name=krmkit -c user.email=krmkit@example.invalid commit -m "Render $(git rev-parse --short HEAD)"
          git push origin HEAD:main
        fi
