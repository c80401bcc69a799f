"""The schemas of Kubernetes' own kinds, with the API server's rules that its OpenAPI does not state.

scripts/derive_schemas.py writes kubernetes.json. tests/schemas holds the tables here to a real server.
"""

from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from .convert import Converter, Node
from .schema import Schema


def _text(format: str) -> Node:
    return {"type": ["string"], "format": format}


def _map(keys: str, values: str = "") -> Node:
    texts = _text(values) if values else {"type": ["string"]}
    return {"type": ["object"], "propertyNames": {"format": keys}, "additionalProperties": texts}


def _port(least: int) -> Node:
    return {"format": "port-name", "minimum": least, "maximum": 65535}


LABELS = _map("label-key", "label-value")
_ANNOTATIONS = _map("annotation-key")
# What is added to the schema of some fields, each named as TYPE.FIELD.
_RULES: tuple[tuple[Node, str], ...] = (
    (LABELS, "LabelSelector.matchLabels PodSpec.nodeSelector ServiceSpec.selector"),
    (_map("data-key"), "ConfigMap.data Secret.stringData"),
    (_map("data-key", "base64"), "ConfigMap.binaryData Secret.data"),
    (_text("data-key"), "ConfigMapKeySelector.key SecretKeySelector.key"),
    (_text("label-key"), "LabelSelectorRequirement.key NodeSelectorRequirement.key"),
    (
        _text("name"),
        "ConfigMapKeySelector.name SecretKeySelector.name PodSpec.serviceAccountName PodSpec.priorityClassName "
        "IngressSpec.ingressClassName IngressTLS.secretName PersistentVolumeClaimSpec.storageClassName",
    ),
    (
        _text("short-name"),
        "Container.name Volume.name PodSpec.hostname PodSpec.subdomain ServicePort.name IngressServiceBackend.name",
    ),
    (_text("port-name"), "ContainerPort.name ServiceBackendPort.name"),
    (_text("variable-name"), "EnvVar.name"),
    (_text("host"), "IngressRule.host"),
    ({"items": _text("host")}, "IngressTLS.hosts"),
    (_text("schedule"), "CronJobSpec.schedule"),
    (
        _port(1),
        "ContainerPort.containerPort ServicePort.port HTTPGetAction.port TCPSocketAction.port NetworkPolicyPort.port",
    ),
    (_port(0), "ContainerPort.hostPort ServicePort.targetPort ServicePort.nodePort ServiceBackendPort.number"),
    ({"minimum": 0}, "DeploymentSpec.replicas StatefulSetSpec.replicas"),
    ({"minimum": 0, "maximum": 0o777}, "ConfigMapVolumeSource.defaultMode SecretVolumeSource.defaultMode"),
    ({"enum": ["In", "NotIn", "Exists", "DoesNotExist"]}, "LabelSelectorRequirement.operator"),
)
# OpenAPI's own lists name fields that the server does not insist on. These leave out the fields that a partial
# object lacks, such as one that sets a single field of a Deployment that is already there.
_REQUIRED = {
    "Container": "name",
    "ContainerPort": "containerPort",
    "EnvVar": "name",
    "Volume": "name",
    "VolumeMount": "name mountPath",
    "ConfigMapKeySelector": "key",
    "SecretKeySelector": "key",
    "PersistentVolumeClaimVolumeSource": "claimName",
    "HTTPGetAction": "port",
    "TCPSocketAction": "port",
    "LabelSelectorRequirement": "key operator",
    "ServicePort": "port",
    "HTTPIngressPath": "pathType backend",
    "IngressServiceBackend": "name port",
    "PolicyRule": "verbs",
    "RoleRef": "kind name",
    "Subject": "kind",
}
# The format of a kind's name, where it is not "name".
_NAMES = {
    "short-name": "Namespace Service StatefulSet",
    "cron-job-name": "CronJob",
    "any-name": "APIService Binding CSIDriver CertificateSigningRequest ClusterRole ClusterRoleBinding "
    "ClusterTrustBundle Event IPAddress LeaseCandidate PodDisruptionBudget Role RoleBinding StorageVersion",
}


class _Derived(msgspec.Struct):
    version: str
    # By API version and kind, as in apps/v1/Deployment.
    kinds: dict[str, Any]
    definitions: dict[str, Any]


@cache
def derived() -> _Derived:
    found = msgspec.json.decode(Path(__file__).with_name("kubernetes.json").read_bytes(), type=_Derived)
    rules = {field: rule for rule, fields in _RULES for field in fields.split()}
    for full_name, definition in found.definitions.items():
        name = full_name.rpartition(".")[2]
        definition["required"] = _REQUIRED.get(name, "").split()
        for key, field in definition.get("properties", {}).items():
            field |= rules.get(f"{name}.{key}", {})
    found.definitions["core.v1.PodTemplateSpec"]["properties"]["metadata"] = _labelled(found)
    return found


def _labelled(found: _Derived, **fields: Node) -> Node:
    """Return the schema of metadata whose labels and annotations the server checks."""
    plain: Node = found.definitions["meta.v1.ObjectMeta"]
    return plain | {"properties": plain["properties"] | {"labels": LABELS, "annotations": _ANNOTATIONS} | fields}


def _converted(node: Node) -> Node:
    return Converter({"definitions": derived().definitions}, closes_objects=True, is_ours=True).convert(node)


def with_metadata(root: Node, name_format: str = "name", *, is_namespaced: bool = True) -> Node:
    """Return a kind's schema with the fields that every object has."""
    namespace = _text("short-name") if is_namespaced else {}
    metadata = _converted(_labelled(derived(), name=_text(name_format), namespace=namespace))
    common = {"apiVersion": {}, "kind": {}, "metadata": metadata}
    fields = root.get("properties", {}) | common
    return root | {"properties": fields | ({"status": {}} if "status" in fields else {})}


@cache
def built_in_schema(api_version: str, kind: str, is_namespaced: bool) -> Schema | None:
    if (reference := derived().kinds.get(f"{api_version}/{kind}")) is None:
        return None
    name_format = next((format for format, kinds in _NAMES.items() if kind in kinds.split()), "name")
    return Schema(with_metadata(_converted(reference), name_format, is_namespaced=is_namespaced), "dated")


@cache
def metadata_schema(name_format: str) -> Schema:
    """Return the schema for a kind of which only the metadata is known."""
    return Schema(with_metadata({}, name_format), "dated")
