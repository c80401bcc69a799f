"""Ties a folder to the version of the manager's object that was rendered with it.

A commit changes a folder and the object that applies it, but the manager may read the new folder while it still
has the old object, with the old order. So one object in the folder bears a digest, and the manager's object has a
kustomize patch that tests it. The old object then fails to build, changes nothing, and is soon replaced.
"""

import re

import msgspec

from krm_sdk import KubeObject

from .delivery import Delivery

LOCK = "krmkit.dev/lock"


def lock(delivery: Delivery, folder: str, subject: object) -> list[dict[str, object]]:
    """Annotate one of the folder's items with a digest of `subject`, and return the patches that test it."""
    items, value = delivery.folders[folder], "sha256-" + digest(subject)
    editable = [item for item in items if item not in delivery.verbatim]
    for item in editable[1:]:
        if item.may_contain(LOCK):
            item.remove_annotation(LOCK)
    if editable:
        editable[0].set_annotation(LOCK, value)
    elif items:
        delivery.patches[folder] = [metadata_patch(items[0], {"annotations": {LOCK: value}})]
    test = f"- op: test\n  path: /metadata/annotations/{LOCK.replace('/', '~1')}\n  value: {value}\n"
    return [{"target": {"annotationSelector": LOCK}, "patch": test}]


def digest(subject: object) -> str:
    from hashlib import sha256

    return sha256(ascii(subject).encode()).hexdigest()[:16]


def metadata_patch(item: KubeObject, metadata: dict[str, object], **more: str) -> dict[str, object]:
    """Return a kustomization's strategic merge patch of one object's metadata."""
    body = {"apiVersion": item.api_version, "kind": item.kind, "metadata": {"name": item.name, **metadata}, **more}
    return patch_of(item, body)


def patch_of(item: KubeObject, body: object) -> dict[str, object]:
    fields = {"kind": item.kind, "name": item.name, "namespace": item.namespace}
    # kustomize takes each as a regular expression.
    target = {field: re.sub(r"([^\w-])", r"\\\1", text) for field, text in fields.items() if text}
    return {"target": target, "patch": msgspec.json.encode(body).decode()}
