"""The changes of objects that a reviewer must not miss."""

import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject
from krmkit.definitions import describe, is_definition
from krmkit.definitions.ranges import CIDR
from krmkit.load.clusters import DeployedCluster
from krmkit.model.resource import Resource
from krmkit.root import confined_to
from krmkit.sops.objects import SECRET_FIELDS
from krmkit.wording import listing

from .objects import Change

# In the order in which they are shown.
TOPICS = ("removal", "access", "networks", "secrets", "immutable", "control-plane", "coverage", "version")

_DATA = {
    "PersistentVolumeClaim": "with its volume's data, unless the volume is retained",
    "PersistentVolume": "with its data, unless that is retained",
    "Namespace": "with everything in it",
    "CustomResourceDefinition": "with every object of its kind",
    "Cluster": "with its machines or its data",
    "HelmRelease": "with what its chart made, which may include claims",
}
_SELECTOR = ("spec.selector",)
# The fields that the API server refuses to change.
IMMUTABLE = {
    ("Deployment", "apps"): _SELECTOR,
    ("DaemonSet", "apps"): _SELECTOR,
    ("ReplicaSet", "apps"): _SELECTOR,
    ("StatefulSet", "apps"): (*_SELECTOR, "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"),
    ("Job", "batch"): (*_SELECTOR, "spec.template", "spec.completionMode"),
    ("Service", ""): ("spec.clusterIP",),
    ("PersistentVolumeClaim", ""): ("spec.storageClassName", "spec.accessModes", "spec.volumeMode", "spec.volumeName"),
    ("Secret", ""): ("type",),
    ("RoleBinding", "rbac.authorization.k8s.io"): ("roleRef.kind", "roleRef.name"),
    ("ClusterRoleBinding", "rbac.authorization.k8s.io"): ("roleRef.kind", "roleRef.name"),
    ("StorageClass", "storage.k8s.io"): ("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
    ("IngressClass", "networking.k8s.io"): ("spec.controller",),
    ("PriorityClass", "scheduling.k8s.io"): ("value",),
    ("CustomResourceDefinition", "apiextensions.k8s.io"): ("spec.scope",),
}
# What the API server fills in, so that writing it down changes nothing.
_DEFAULTS = {
    "type": "Opaque",
    "spec.podManagementPolicy": "OrderedReady",
    "spec.completionMode": "NonIndexed",
    "spec.volumeMode": "Filesystem",
    "reclaimPolicy": "Delete",
    "volumeBindingMode": "Immediate",
}
# The server chooses these where they are absent, so the live value is not known.
_ASSIGNED = ("spec.clusterIP", "spec.storageClassName", "spec.volumeName")
# A control plane takes these in place. Any other change of its spec replaces its machines.
_IN_PLACE = ("replicas", "rolloutStrategy", "remediationStrategy", "remediation", "metadata")
_VERSION_KEYS = ("image", "imageName", "tag", "newTag", "digest", "semver", "version", "targetRevision")


class Notable(NamedTuple):
    topic: str
    message: str


def notable_in(change: Change, *, is_pruned: bool) -> Iterator[Notable]:
    """Yield what is notable in one object's change. Values come from its masked text."""
    if is_pruned and change.kind in _DATA:
        yield Notable("removal", f"{change} is deleted, {_DATA[change.kind]}")
    if change.kind == "Secret":
        yield from _secret_keys(change)
    if change.old and change.new:
        old, new = change.old.item, change.new.item
        if fields := list(_immutable_fields(old, new)):
            problem = f"{change} changes {listing(fields)}, which is immutable"
            yield Notable("immutable", f"{problem}: the update fails unless the object is replaced")
        if fields := _rolling_fields(old, new):
            yield Notable("control-plane", f"{change} changes {listing(fields)}, so the control plane will roll")
        before, after = (list(dict.fromkeys(re.findall(CIDR, text))) for text in change.shown)
        if set(before) != set(after) and change.kind != "CustomResourceDefinition":
            gone, come = (
                [one for one in ours if one not in theirs] for ours, theirs in ((before, after), (after, before))
            )
            yield Notable("networks", f"{change} changes a range: {_from_to(gone, come)}")
        yield from _versions(change)


def changed_ranges(old: DeployedCluster, new: DeployedCluster) -> Iterator[Notable]:
    """Yield the changes of the ranges in the cluster's definition, which no unit need apply."""
    for fact in ("pods", "services"):
        before, after = _ranges(old, fact), _ranges(new, fact)
        if before and after and before != after:
            yield Notable("networks", f"the cluster's range for {fact} changes: {_from_to(before, after)}")


def _ranges(cluster: DeployedCluster, fact: str) -> list[str]:
    with suppress(KrmError), confined_to(cluster.root) if cluster.root else nullcontext():
        if cluster.definition:
            return list(map(str, getattr(describe(cluster.definition.definition, cluster.items), fact)))
    return []


def _secret_keys(change: Change) -> Iterator[Notable]:
    def values(resource: Resource | None) -> dict[str, object]:
        fields = [field for field in SECRET_FIELDS if resource and resource.item.is_map(field)]
        keys = ((field, key) for field in fields if resource for key in resource.item.at(field).keys())
        return {
            key: (field, key) in resource.made_up or (field, resource.item.get(field, key))
            for field, key in keys
            if resource
        }

    old, new = values(change.old), values(change.new)
    keys = {
        "added": [key for key in new if key not in old],
        "changed": [key for key in new if key in old and old[key] != new[key]],
        "removed": [key for key in old if key not in new],
    }
    if said := [f"{verb} {listing(names, 20)}" for verb, names in keys.items() if names]:
        yield Notable("secrets", f"{change}: {'; '.join(said)}")


def _immutable_fields(old: KubeObject, new: KubeObject) -> Iterator[str]:
    fields = IMMUTABLE.get((new.kind, new.group), ())
    if new.kind in ("Secret", "ConfigMap") and old.get("immutable") is True:
        fields += ("immutable", "data", "stringData", "binaryData")
    elif new.kind.endswith("MachineTemplate") and new.group == "infrastructure.cluster.x-k8s.io":
        fields += ("spec.template.spec",)
    # A new name is a new object, and Argo CD makes a hook anew at each sync.
    is_remade = old.name != new.name or any(map(new.annotation, ("argocd.argoproj.io/hook", "helm.sh/hook")))
    for field in () if is_remade else fields:
        before, after = (item.get(*field.split("."), default=_DEFAULTS.get(field)) for item in (old, new))
        if before != after and not (field in _ASSIGNED and None in (before, after)):
            yield field


def _rolling_fields(old: KubeObject, new: KubeObject) -> list[str]:
    if new.group == "controlplane.cluster.x-k8s.io" and new.kind.endswith("ControlPlane"):
        before, after = ({leaf.path: leaf.text for leaf in item.leaves("spec")} for item in (old, new))
        paths = [path for path in before | after if before.get(path) != after.get(path)]
        rolling = (
            path
            for path in paths
            if not any(key in _IN_PLACE or (str(key).startswith("node") and "Timeout" in str(key)) for key in path[1:3])
        )
        return list(dict.fromkeys(f"spec.{path[1]}" for path in rolling))
    version = "spec", "topology", "version"
    return [".".join(version)] if is_definition(new) and old.get(*version) != new.get(*version) else []


def _versions(change: Change) -> Iterator[Notable]:
    sides: dict[str, tuple[list[str], list[str]]] = {}
    for side, text in enumerate(change.shown if change.kind != "CustomResourceDefinition" else ()):
        for leaf in KubeObject.parse(text).leaves():
            if leaf.path[-1] in _VERSION_KEYS and not {"labels", "annotations"} & set(leaf.path):
                field = ".".join([key for key in leaf.path if isinstance(key, str)][-3:])
                sides.setdefault(field, ([], []))[side].append(leaf.text)
    for field, (before, after) in sides.items():
        gone, come = [one for one in before if one not in after], [one for one in after if one not in before]
        if gone or come:
            yield Notable("version", re.sub(r"(sha256:\w{12})\w+", r"\1", f"{change} {field}: {_from_to(gone, come)}"))


def _from_to(old: Sequence[str], new: Sequence[str]) -> str:
    return f"{listing(old) or 'none'} -> {listing(new) or 'none'}"
