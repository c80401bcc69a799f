"""Finds the document, in a source file, that a built object was made from."""

from collections.abc import Iterable
from contextlib import suppress

from krm_sdk import KrmError, KubeObject
from krmkit.kube.key_path import KeyPath

_LONGEST_NAME = 253


class Documents:
    """The objects of some files, by kind and name."""

    def __init__(self, documents: Iterable[KubeObject]) -> None:
        self._by_kind: dict[str, dict[str, list[KubeObject]]] = {}
        self._exact: dict[tuple[str, str, str], KubeObject] = {}
        for document in documents:
            with suppress(KrmError):
                self._by_kind.setdefault(document.kind, {}).setdefault(document.name, []).append(document)
                self._exact.setdefault((document.kind, document.namespace, document.name), document)

    def source_of(self, item: KubeObject, path: KeyPath) -> KubeObject | None:
        """The one that has this field."""
        exact = self._exact.get((item.kind, item.namespace, item.name))
        if exact is not None and exact.has(*path):
            return exact
        by_name = self._by_kind.get(item.kind, {})
        names = _parts(item.name[:_LONGEST_NAME]) if by_name else ()
        return next((document for name in names for document in by_name.get(name, ()) if document.has(*path)), None)


def _parts(name: str) -> Iterable[str]:
    """What it may have been before a build added a prefix and a suffix, the longest first."""
    return (name[start : start + size] for size in range(len(name), 0, -1) for start in range(len(name) - size + 1))
