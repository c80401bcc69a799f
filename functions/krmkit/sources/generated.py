"""Puts a plugin generator's objects into a build whose plugins are off.

They enter through components, which kustomize takes right after a kustomization's generators and before its
transformers: the same place as the generator's own.
"""

import os
from itertools import groupby
from typing import Any

from krm_sdk import KrmError, KubeObject, dump_objects

from .stage import Stage

# kustomize carries an internal annotation through every patch and merge. This one names the encrypted file.
DECRYPTED_FROM = "internal.config.kubernetes.io/krmkit-decrypted-from"
# This one tells a patch which object has just been merged.
_MERGING = "internal.config.kubernetes.io/krmkit-merging"
# What a plugin writes, and what kustomize turns it into.
_BEHAVIOR = "kustomize.config.k8s.io/behavior"
_NEEDS_HASH = "kustomize.config.k8s.io/needs-hash"
_HASH_SUFFIX = "internal.config.kubernetes.io/needsHashSuffix"
_TRUE, _FALSE = ("1", "t", "T", "true", "True", "TRUE"), ("0", "f", "F", "false", "False", "FALSE", None)
_GENERATORS = {"Secret": "secretGenerator", "ConfigMap": "configMapGenerator"}


def stage_components(objects: list[KubeObject], folder: str, stage: Stage) -> list[str]:
    """The entries to put first under `components`."""
    names = []
    for merges, group in groupby(objects, key=lambda item: item.annotation(_BEHAVIOR) in ("merge", "replace")):
        for items in ([item] for item in group) if merges else [list(group)]:
            names.append(name := stage.new_name())
            file = os.path.join(folder, name, "kustomization.yaml")
            if merges:
                stage.hold(file, _component(_merging(items[0], f"m{name}")))
            else:
                stage.hold(os.path.join(folder, name, "objects.yaml"), dump_objects(map(_marked, items)).encode())
                stage.write(file, _component({"resources": ["objects.yaml"]}))
    return names


def _component(fields: dict[str, Any]) -> bytes:
    component = KubeObject({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"} | fields)
    return component.to_yaml().encode()


def remove_marks(item: KubeObject) -> None:
    """Remove the marks from a built object, and from wherever a replacement has copied them."""
    for leaf in item.leaves():
        if leaf.path[-1] in (DECRYPTED_FROM, _MERGING) and leaf.path[:2] != ("metadata", "annotations"):
            item.remove(*leaf.path)
    item.remove_annotation(DECRYPTED_FROM)
    item.remove_annotation(_MERGING)


def _marked(item: KubeObject) -> KubeObject:
    if item.annotation(_NEEDS_HASH) not in (*_TRUE, *_FALSE):
        raise KrmError("expected true or false", item.at("metadata", "annotations", _NEEDS_HASH))
    marked = item.copy()
    marked.set_annotation(DECRYPTED_FROM, item.source)
    if item.annotation(_NEEDS_HASH) in _TRUE:
        marked.set_annotation(_HASH_SUFFIX, "enabled")
    marked.remove_annotation(_NEEDS_HASH)
    marked.remove_annotation(_BEHAVIOR)
    return marked


def _merging(item: KubeObject, mark: str) -> dict[str, Any]:
    """A builtin generator with no data does the merge, and a patch then fills in the object's fields."""
    behavior = item.annotation(_BEHAVIOR)
    if item.group or item.kind not in _GENERATORS:
        problem = f"render can {behavior} only a Secret or a ConfigMap"
        raise KrmError(f"{problem}; delete the other object with a patch in a base, and remove {_BEHAVIOR}", item)
    marked = _marked(item)
    needs_hash = marked.remove_annotation(_HASH_SUFFIX)
    options = {"labels": marked.labels, "annotations": {_MERGING: mark}, "disableNameSuffixHash": not needs_hash}
    generator = {"name": item.name, "namespace": item.namespace, "behavior": behavior, "options": options}
    patch = marked.copy()
    # The builtin generator adds these two.
    for field in ("type", "data") if behavior == "replace" else ("type",):
        if not patch.has(field):
            patch.set(field, value=None)
    target = {"annotationSelector": f"{_MERGING}={mark}"}
    return {_GENERATORS[item.kind]: [generator], "patches": [{"target": target, "patch": patch.to_yaml()}]}
