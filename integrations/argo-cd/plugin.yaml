apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: krmkit
spec:
  discover:
    fileName: ./krmkit.yaml
  generate:
    command: [sh, -euc]
    args:
    - |
      # A repository can set ARGOCD_ENV_* and PARAM_*, so neither names a key or allows Helm.
      # It cannot set the project.
      export KRMKIT_TENANT="${ARGOCD_APP_PROJECT_NAME:?is empty, so the tenant is unknown}"

      # Each request is unpacked into _cmp_server/ID, beside other tenants' requests, and may have no .git.
      here="$(pwd -P)"
      below="${here#*/_cmp_server/}"
      case "$here" in
        */_cmp_server/*) export KRMKIT_ROOT="${here%"$below"}${below%%/*}" ;;
        *) export KRMKIT_ROOT="$here" ;;
      esac

      # Found by render, and not named with -c, it may not be a link out of KRMKIT_ROOT.
      [ -f krmkit.yaml ] || { echo "the Application's folder has no krmkit.yaml" >&2; exit 1; }

      # Argo CD reads no subfolder by default, and leaving out one that is deployed would prune it. So the user says.
      case "${ARGOCD_ENV_RECURSE:-}" in
        true) subfolders=read ;;
        false) subfolders=skip ;;
        "") subfolders=refuse ;;
        *) echo 'RECURSE in plugin.env must be "true" or "false"' >&2; exit 1 ;;
      esac
      [ "${KRMKIT_ENABLE_HELM:-}" = true ] || exec krmkit render . "--subfolders=$subfolders"

      # Outside Argo CD's own namespace, an Application's name is given as NAMESPACE_NAME.
      name="${ARGOCD_APP_NAME:-release-name}"
      set -f -- --enable-helm "--helm-release=${name#*_}" \
        "--helm-namespace=${ARGOCD_APP_NAMESPACE:-default}" \
        "--helm-kube-version=${KUBE_VERSION:-}" "--helm-api-versions=${KUBE_API_VERSIONS:-}"
      for file in ${ARGOCD_ENV_HELM_VALUES:-}; do set -- "$@" "--helm-values=$file"; done
      exec krmkit render . "--subfolders=$subfolders" "$@"
