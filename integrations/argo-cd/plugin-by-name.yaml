# Use this in place of plugin.yaml to render only the Applications that name the plugin, with or without a krmkit.yaml.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: krmkit
spec:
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
