"""The one table of objects from which a controller makes other objects."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject
from krmkit.kube import FLUX_SOURCE_KINDS

from .reference import target_namespace, text_at

_OWN = "metadata.name"
_CLAIM = "PersistentVolumeClaim"


class Makes(NamedTuple):
    kinds: tuple[str, ...]
    # The fields that may give the name. The first that is set counts.
    fields: tuple[str, ...] = (_OWN,)
    # A glob, in which `{}` stands for that field's value.
    pattern: str = "{}"
    is_everywhere: bool = False


def _secret(*fields: str, is_everywhere: bool = False) -> Makes:
    return Makes(("Secret",), fields or (_OWN,), is_everywhere=is_everywhere)


# By kind. A custom kind that is not here may make what it names, and what is named after it: see `unseen.py`.
MAKERS: dict[str, list[Makes]] = {
    "ExternalSecret": [Makes(("Secret",), ("spec.target.name", _OWN))],
    "ClusterExternalSecret": [
        _secret("spec.externalSecretSpec.target.name", "spec.externalSecretName", _OWN, is_everywhere=True)
    ],
    "SealedSecret": [_secret("spec.template.metadata.name", _OWN)],
    "SopsSecret": [_secret("spec.secretTemplates.*.name")],
    "OnePasswordItem": [_secret()],
    "ClusterSecret": [_secret(is_everywhere=True)],
    "SecretProviderClass": [_secret("spec.secretObjects.*.secretName")],
    "VaultStaticSecret": [_secret("spec.destination.name")],
    "Certificate": [_secret("spec.secretName")],
    # cert-manager makes a Certificate for each of these.
    "Ingress": [_secret("spec.tls.*.secretName")],
    "Gateway": [_secret("spec.listeners.*.tls.certificateRefs.*.name"), Makes(("Service",), pattern="*{}*")],
    "Bundle": [Makes(("ConfigMap", "Secret"), is_everywhere=True)],
    "ObjectBucketClaim": [Makes(("ConfigMap", "Secret"))],
    "Service": [_secret("metadata.annotations.[service.beta.openshift.io/serving-cert-secret-name]")],
    "StatefulSet": [Makes((_CLAIM,), pattern="*-{}-[0-9]*")],
    "Prometheus": [Makes(("Service",), pattern="prometheus-operated")],
    "Alertmanager": [Makes(("Service",), pattern="alertmanager-operated")],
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


def made_by(item: KubeObject, namespace: str) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, namespace and name of each object that comes of this one. A name may be a glob."""
    with suppress(KrmError):
        for row in MAKERS.get(item.kind, ()):
            names = next(filter(None, ([text_at(one) for one in item.find(field)] for field in row.fields)), [])
            for kind, name in ((kind, name) for kind in row.kinds for name in names if name):
                yield kind, "" if row.is_everywhere else namespace, row.pattern.format(name)
                if item.may_contain(*_COPIERS):
                    yield kind, "", name
        if item.kind in ("Secret", "ConfigMap") and item.may_contain(*_COPIERS):
            yield item.kind, "", item.name
        if _creates_namespace(item):
            yield "Namespace", "", target_namespace(item)


def _creates_namespace(item: KubeObject) -> bool:
    if item.kind == "Application":
        return "CreateNamespace=true" in item.get_list("spec", "syncPolicy", "syncOptions")
    return item.kind == "HelmRelease" and item.get_bool("spec", "install", "createNamespace", default=False)
