"""Puts a plugin generator's objects into a build whose plugins are off.

They enter through components, which kustomize takes right after a kustomization's generators and before its
transformers: the same place as the generator's own.
"""

import os
from itertools import groupby
from typing import Any

from krm_sdk import KrmError, KubeObject, Location, Results, dump_objects
from krmkit.kube import KUSTOMIZE
from krmkit.kube.kustomization import BEHAVIOR, NEEDS_HASH

from ..stage import Stage

# kustomize carries internal annotations through every patch and merge. The encrypted file of an object:
DECRYPTED_FROM = "internal.config.kubernetes.io/krmkit-decrypted-from"
# Tells a patch which object has just been merged.
_MERGING = "internal.config.kubernetes.io/krmkit-merging"
# The fields that a replaced object may have.
_FIELDS = "internal.config.kubernetes.io/krmkit-fields"
# The name before kustomize adds a hash to it.
UNHASHED_NAME = "internal.config.kubernetes.io/krmkit-unhashed-name"
_MARKS = (DECRYPTED_FROM, _MERGING, _FIELDS, UNHASHED_NAME)
_KEPT_METADATA = ("name", "namespace", "labels", "annotations")
# What kustomize turns a plugin's NEEDS_HASH into.
_HASH_SUFFIX = "internal.config.kubernetes.io/needsHashSuffix"
_TRUE, _FALSE = ("1", "t", "T", "true", "True", "TRUE"), ("0", "f", "F", "false", "False", "FALSE", None)
_GENERATORS = {"Secret": "secretGenerator", "ConfigMap": "configMapGenerator"}


def stage_components(objects: list[KubeObject], folder: str, stage: Stage) -> list[str]:
    """Stage a generator's objects as components, and return the entries to put first under `components`."""
    names = []
    for merges, group in groupby(objects, key=lambda item: item.annotation(BEHAVIOR) in ("merge", "replace")):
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
    component = KubeObject({"apiVersion": f"{KUSTOMIZE}/v1alpha1", "kind": "Component"} | fields)
    return component.to_yaml().encode()


def remove_marks(item: KubeObject) -> None:
    """Remove the marks from a built object, and from wherever a replacement has copied them."""
    if (given := item.annotation(_FIELDS)) and (left := sorted(_fields_of(item) - set(given.split(",")))):
        problem = f"it replaces an object that has {left[0]}, and render can only replace the fields that it has itself"
        raise KrmError(problem, Location(file=item.annotation(DECRYPTED_FROM) or ""), advice="give it that field")
    for leaf in item.leaves():
        if leaf.path[-1] in _MARKS and leaf.path[:2] != ("metadata", "annotations"):
            item.remove(*leaf.path)
    for mark in _MARKS:
        item.remove_annotation(mark)


def follow_hashed_names(objects: list[KubeObject], unhashed: dict[KubeObject, str], results: Results) -> None:
    """Update custom resources' references to hashed Secrets. kustomize updates only those of built-in kinds."""
    from krmkit.kube.renamed_secrets import follow_renames

    present = {(item.namespace, item.name) for item in objects if item.is_kind("Secret", group="")}
    renamed: dict[tuple[str, str], str] = {}
    for secret, old in unhashed.items():
        if (key := (secret.namespace, old)) not in present:
            renamed[key] = old if key in renamed else secret.name
    custom = [item for item in objects if "." in item.group and not item.group.endswith(".k8s.io")]
    follow_renames(custom, renamed, results)


def _marked(item: KubeObject) -> KubeObject:
    if item.annotation(NEEDS_HASH) not in (*_TRUE, *_FALSE):
        raise KrmError("expected true or false", item.at("metadata", "annotations", NEEDS_HASH))
    marked = item.copy()
    marked.set_annotation(DECRYPTED_FROM, item.source)
    if item.annotation(NEEDS_HASH) in _TRUE:
        marked.set_annotation(_HASH_SUFFIX, "enabled")
        marked.set_annotation(UNHASHED_NAME, item.name)
    marked.remove_annotation(NEEDS_HASH)
    marked.remove_annotation(BEHAVIOR)
    return marked


def _merging(item: KubeObject, mark: str) -> dict[str, Any]:
    """Return a component that merges the object: an empty builtin generator, then a patch with its fields."""
    behavior = item.annotation(BEHAVIOR)
    if item.group or item.kind not in _GENERATORS:
        return _replacing(item, mark)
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


def _replacing(item: KubeObject, mark: str) -> dict[str, Any]:
    """Return a component for a kind with no builtin generator: one patch merges metadata, and one sets the fields."""
    marked = _marked(item)
    marked.set_annotation(_MERGING, mark)
    marked.set_annotation(_FIELDS, ",".join(sorted(_fields_of(item))))
    head = {field: marked.at(field) for field in ("apiVersion", "kind", "metadata")}
    patches: list[dict[str, Any]] = [{"patch": KubeObject(head).to_yaml()}]
    if fields := [field for field in marked.keys() if field not in head]:
        if item.annotation(BEHAVIOR) == "merge" and not {"data", "binaryData"}.isdisjoint(fields):
            raise KrmError("render merges data only into a Secret or a ConfigMap", item, advice="use replace")
        steps = [{"op": "add", "path": f"/{field}", "value": marked.at(field)} for field in fields]
        patch = KubeObject({"steps": steps}).at("steps").to_yaml()
        patches.append({"target": {"annotationSelector": f"{_MERGING}={mark}"}, "patch": patch})
    return {"patches": patches}


def _fields_of(item: KubeObject) -> set[str]:
    return {*item.keys(), *(f"metadata.{key}" for key in item.keys("metadata") if key not in _KEPT_METADATA)}
