"""Tells a later function, in another process, which items hold decrypted data.

kustomize and kpt each remove a fixed list of annotations from their output, so the mark borrows one from that list.
kustomize reads its one only on a patch, and only for the value `enabled`. kpt reads its one only for the value `wide`,
which indents lists.
"""

import os
from collections.abc import Iterable

from krm_sdk import KubeObject
from krmkit.kube.marks import DECRYPTED_MARK, annotation_of

from .caller import FILE_ID, INDENT_STYLE, Caller
from .run import Run

_UNDER_KUSTOMIZE = "internal.config.kubernetes.io/allowKindChange"
_UNDER_KPT = INDENT_STYLE


def mark_for(received: list[KubeObject], caller: Caller) -> str | None:
    """Return the annotation that the sender of these items will remove, or None if it is not kustomize or kpt."""
    if caller.writes_in_place:
        return _UNDER_KPT
    # kustomize sends a generator its own config, with an id, and gives a legacy plugin this variable.
    is_generator = len(received) == 1 and annotation_of(received[0], FILE_ID) is not None
    is_legacy = "KUSTOMIZE_PLUGIN_CONFIG_ROOT" in os.environ
    return _UNDER_KUSTOMIZE if caller.finishes_build or is_generator or is_legacy else None


def read_marks(items: Iterable[KubeObject], run: Run) -> None:
    """Set `sensitive` on the items that an earlier function has marked."""
    for item in items:
        for key in (_UNDER_KUSTOMIZE, _UNDER_KPT) if item.may_contain(DECRYPTED_MARK) else ():
            mark, *fields = (annotation_of(item, key) or "").split(" ")
            if mark == DECRYPTED_MARK:
                item.sensitive = True
                run.secret_names.update(name for field, name in _names(item) if name and field in fields)


def write_marks(items: Iterable[KubeObject], run: Run, key: str) -> None:
    """Mark the items that hold decrypted data, with an annotation that the caller will remove."""
    for item in items:
        if item.sensitive:
            fields = [field for field, name in _names(item) if name in run.secret_names]
            item.set_annotation(key, " ".join([DECRYPTED_MARK, *fields]))


def _names(item: KubeObject) -> list[tuple[str, str]]:
    return [("name", item.name), ("namespace", item.namespace)]
