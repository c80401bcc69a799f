"""Small charts, and the declarations that install them."""

import pytest

from tests.check.harness import application, bootstrap, manifest

PASSWORD = "k3Jq8vLx2Zr"
SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
data:
  values: {{ toJson .Values | quote }}
"""
NEEDS_HOST = SETTINGS + '  host: {{ required "database.host is required" .Values.database.host }}\n'
SCHEMA = '{"properties": {"web": {"properties": {"replicas": {"type": "integer"}}, "additionalProperties": false}}}'
FLANNEL = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-flannel-cfg, namespace: kube-flannel, labels: {app: flannel}}
data:
  net-conf.json: '{"Network": "{{ .Values.podCidr }}"}'
"""
MANAGERS = pytest.mark.parametrize("manager", ["flux", "argo", "kustomize"])


def chart(folder="charts/shop", values="{}", more="", **templates):
    name = folder.rpartition("/")[2]
    files = {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}", "values.yaml": values}
    files |= {f"templates/{name}.yaml": text for name, text in (templates or {"settings": SETTINGS}).items()}
    return {f"{folder}/{path}": text for path, text in files.items()}


def secret(value, name="db"):
    return f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  password: {value}\n"


def release(**spec):
    local = {
        "chart": {"spec": {"chart": "./charts/shop", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}}
    }
    spec = spec if "chartRef" in spec else local | spec
    return bootstrap() | {
        "clusters/prod/shop.yaml": manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", spec=spec)
    }


def installed(manager, values=None):
    """Return the files with which a manager installs charts/shop."""
    if manager == "flux":
        return release(values=values or {})
    if manager == "argo":
        return {"shop.yaml": application("shop", path="charts/shop", helm={"valuesObject": values or {}})}
    entry = {"name": "shop", "releaseName": "shop", "valuesInline": values or {}}
    fields = {"helmGlobals": {"chartHome": "../charts"}, "helmCharts": [entry]}
    kustomization = manifest("kustomize.config.k8s.io/v1beta1", "Kustomization", "shop", None, **fields)
    allowed = {"kustomize.buildOptions": "--enable-helm --load-restrictor LoadRestrictionsNone"}
    files = {"shop.yaml": application("shop", path="app"), "app/kustomization.yaml": kustomization}
    return files | {"argocd/settings.yaml": manifest("v1", "ConfigMap", "argocd-cm", "argocd", data=allowed)}
