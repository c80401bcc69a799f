"""Reads the Secrets that register clusters with Argo CD."""

import base64
from contextlib import suppress
from typing import Any

from krm_sdk import KubeObject
from krmkit.kube.data_keys import field_of
from krmkit.sops import is_ciphertext

from .parameters import UNKNOWN, Parameters, normalized

IN_CLUSTER: Parameters = {
    "name": "in-cluster",
    "nameNormalized": "in-cluster",
    "server": "https://kubernetes.default.svc",
    "project": "",
}


def is_cluster_secret(item: KubeObject) -> bool:
    return item.kind == "Secret" and item.get("metadata", "labels", "argocd.argoproj.io/secret-type") == "cluster"


def cluster_parameters(secret: KubeObject) -> Parameters:
    """Return what the clusters generator gives for a Secret. An encrypted field is unknown."""
    fields = {key: _field(secret, key) for key in ("name", "server", "project")}
    metadata = {
        part: {key: _known(secret.get_text("metadata", part, key) or "") for key in keys}
        for part in ("labels", "annotations")
        if (keys := secret.keys("metadata", part))
    }
    name = fields["name"]
    return fields | {"nameNormalized": name if name is UNKNOWN else normalized(name), "metadata": metadata}


def _field(secret: KubeObject, key: str) -> Any:
    if (found := field_of(secret, key)) is None:
        return ""
    field, is_base64 = found
    if (text := _known(field.get_text() or "")) is UNKNOWN or not is_base64:
        return text
    with suppress(ValueError):
        return base64.b64decode(text, validate=True).decode()
    return UNKNOWN


def _known(text: str) -> Any:
    return UNKNOWN if is_ciphertext(text) or "${" in text else text
