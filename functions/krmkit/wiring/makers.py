"""The one table of objects from which a controller makes other objects."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject
from krmkit.kube import FLUX_SOURCE_KINDS
from krmkit.model.resource import target_namespace

from .reference import text_at

_OWN = "metadata.name"
_CLAIM = "PersistentVolumeClaim"
_TARGET = ("spec.target.name", _OWN)
_CLUSTER_TARGET = ("spec.externalSecretSpec.target.name", "spec.externalSecretName", _OWN)
_ISSUED = ("cert-manager.io/", "kubernetes.io/tls-acme")
_ITEM_NAME = "annotations.[operator.1password.io/item-name]"
_SERVING = "metadata.annotations.[service.{}.openshift.io/serving-cert-secret-name]"


class Makes(NamedTuple):
    kinds: tuple[str, ...]
    # The fields that may give the name. The first that is set counts.
    fields: tuple[str, ...] = (_OWN,)
    # A glob, in which `{}` stands for that field's value.
    pattern: str = "{}"
    is_everywhere: bool = False
    # If there are any, the object makes nothing unless it holds one of these texts.
    needs: tuple[str, ...] = ()


def _secret(*fields: str, is_everywhere: bool = False, needs: tuple[str, ...] = ()) -> Makes:
    return Makes(("Secret",), fields or (_OWN,), is_everywhere=is_everywhere, needs=needs)


# By kind. A custom kind that is not here may make what it names, and what is named after it: see `unseen.py`.
MAKERS: dict[str, list[Makes]] = {
    "ExternalSecret": [_secret(*_TARGET), Makes(("ConfigMap",), _TARGET, needs=("manifest",))],
    "ClusterExternalSecret": [
        _secret(*_CLUSTER_TARGET, is_everywhere=True),
        Makes(("ConfigMap",), _CLUSTER_TARGET, is_everywhere=True, needs=("manifest",)),
    ],
    "SealedSecret": [_secret()],
    "SopsSecret": [_secret("spec.secretTemplates.*.name", "spec.secret_templates.*.name")],
    "OnePasswordItem": [_secret()],
    "Deployment": [_secret(f"metadata.{_ITEM_NAME}", f"spec.template.metadata.{_ITEM_NAME}", needs=("1password.io",))],
    "Terraform": [_secret("spec.writeOutputsToSecret.name")],
    "ClusterSecret": [_secret(is_everywhere=True)],
    "SecretProviderClass": [_secret("spec.secretObjects.*.secretName")],
    "VaultStaticSecret": [_secret("spec.destination.name")],
    "Certificate": [_secret("spec.secretName")],
    "Ingress": [_secret("spec.tls.*.secretName", needs=_ISSUED)],
    "Gateway": [
        _secret("spec.listeners.*.tls.certificateRefs.*.name", needs=_ISSUED),
        Makes(("Service",), pattern="*{}*"),
    ],
    "Bundle": [Makes(("ConfigMap", "Secret"), is_everywhere=True)],
    "ObjectBucketClaim": [Makes(("ConfigMap", "Secret"))],
    "Service": [_secret(_SERVING.format("beta"), _SERVING.format("alpha"), needs=("openshift.io",))],
    "StatefulSet": [Makes((_CLAIM,), pattern="*-{}-[0-9]*")],
    "Prometheus": [Makes(("Service",), pattern="prometheus-operated")],
    "Alertmanager": [Makes(("Service",), pattern="alertmanager-operated")],
    "ThanosRuler": [Makes(("Service",), pattern="thanos-ruler-operated")],
    "ArtifactGenerator": [Makes(("ExternalArtifact",), ("spec.artifacts.*.name",))],
    "FluxInstance": [
        Makes(("Kustomization", *FLUX_SOURCE_KINDS[:2], "Bucket"), ("spec.sync.name", "metadata.namespace"))
    ],
    "Project": [Makes(("Namespace",), is_everywhere=True)],
    "ProjectRequest": [Makes(("Namespace",), is_everywhere=True)],
    "SubnamespaceAnchor": [Makes(("Namespace",), is_everywhere=True)],
}
# What every cluster has: a kind, a namespace or "" for all, and a glob.
BUILT_IN = [
    ("Namespace", "", "default"),
    ("Namespace", "", "kube-*"),
    ("Namespace", "", "openshift*"),
    ("ServiceAccount", "", "default"),
    ("Secret", "", "*-dockercfg-*"),
    ("ConfigMap", "", "kube-root-ca.crt"),
    ("ConfigMap", "", "openshift-service-ca.crt"),
    ("Service", "default", "kubernetes"),
    ("Service", "kube-system", "kube-dns"),
]
# With one of these in an annotation, a Secret or ConfigMap is copied to other namespaces.
_COPIERS = ("reflector.v1.k8s.emberstack.com/", "replicator.v1.mittwald.de/", "kubed.appscode.com/sync")
# An ArtifactGenerator fills this in for each folder that its `pathPattern` matches.
_CAPTURE = re.compile(r"(?<![${])\{\w+\}")


def made_by(item: KubeObject, namespace: str) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, namespace and name of each object that comes of this one. A name may be a glob."""
    with suppress(KrmError):
        for row in (one for one in MAKERS.get(item.kind, ()) if not one.needs or item.may_contain(*one.needs)):
            names = next(filter(None, ([text_at(one) for one in item.find(field)] for field in row.fields)), [])
            for kind, name in ((kind, name) for kind in row.kinds for name in names if name):
                yield kind, "" if row.is_everywhere else namespace, row.pattern.format(_CAPTURE.sub("*", name))
                if item.may_contain(*_COPIERS):
                    yield kind, "", name
        if item.kind in ("Secret", "ConfigMap") and item.may_contain(*_COPIERS):
            yield item.kind, "", item.name
        if item.kind == "HelmRelease" and item.is_map("spec", "chart"):
            source = text_at(item, "spec", "chart", "spec", "sourceRef", "namespace")
            yield "HelmChart", source or namespace, f"{namespace}-{item.name}"
        if _creates_namespace(item):
            yield "Namespace", "", target_namespace(item)


def _creates_namespace(item: KubeObject) -> bool:
    if item.kind == "Application":
        return "CreateNamespace=true" in item.get_list("spec", "syncPolicy", "syncOptions")
    return item.kind == "HelmRelease" and item.get_bool("spec", "install", "createNamespace", default=False)
