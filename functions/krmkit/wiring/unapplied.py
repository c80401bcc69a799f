"""Looks for an object in the files that a cluster's units do not apply."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from krm_sdk import KrmError, Location, parse_objects
from krmkit.model.cluster import Cluster

from .makers import made_by
from .reference import Reference

# What is in such a folder or file is applied by hand, or by another tool.
_BOOTSTRAP = re.compile(r"(?i)bootstrap|terraform|ansible|helmfile|taskfile|justfile|makefile|\.(tf|sh|just)$")
_ARCHIVE = re.compile(r"(^|/)[._]?archived?/")
_MANIFEST = (".yaml", ".yml", ".json")
_MAX_BYTES = 2**20


class Written(NamedTuple):
    file: str
    # `unlisted` is below a kustomization that the cluster builds. `unread` is in a unit that was not built.
    place: Literal["bootstrap", "unread", "unlisted", "elsewhere"]


class Unapplied:
    """Get it with `cluster.once(Unapplied)`. It reads the files when it is first asked."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    @cached_property
    def kustomizations(self) -> dict[str, str]:
        """The kustomizations that the cluster builds, by their folders."""
        return {os.path.dirname(file): file for unit in self._cluster.units for file in unit.kustomizations}

    @cached_property
    def texts(self) -> dict[str, bytes]:
        """The manifests and bootstrap files that no unit of any cluster has read."""
        if not (repository := self._cluster.repository):
            return {}
        read = {file for unit in repository.units for file in unit.files}
        wanted = (file for file in repository.files if file.endswith(_MANIFEST) or _BOOTSTRAP.search(file))
        texts = {}
        for file in (file for file in wanted if file not in read and not _ARCHIVE.search(file)):
            with suppress(KrmError, OSError):
                if os.path.getsize(repository.root.resolve(file)) <= _MAX_BYTES:
                    texts[file] = repository.root.read(file, Location(file=file))
        return texts

    def find(self, reference: Reference) -> list[Written]:
        """Return the files that hold the object which a reference names."""
        name = reference.name.encode()
        return [one for file, text in self.texts.items() if name in text for one in self._in(file, text, reference)]

    def _in(self, file: str, text: bytes, reference: Reference) -> Iterator[Written]:
        folders = [file.rsplit("/", up)[0] for up in range(1, file.count("/") + 1)]
        is_unlisted = any(folder in self.kustomizations for folder in folders)
        if _BOOTSTRAP.search(file) and not is_unlisted:
            word = rb"(?<![\w-])%s(?![\w-])" % re.escape(reference.name.encode())
            if reference.kind.lower().encode() in text.lower().replace(b"_", b"") and re.search(word, text):
                yield Written(file, "bootstrap")
        elif _holds(file, text, reference):
            is_unread = any(not unit.is_built and unit.folder in folders for unit in self._cluster.units)
            yield Written(file, "unread" if is_unread else "unlisted" if is_unlisted else "elsewhere")


def _holds(file: str, text: bytes, reference: Reference) -> bool:
    with suppress(KrmError):
        for item in parse_objects(text, source=file):
            for kind, namespace, name in [(item.kind, item.namespace, item.name), *made_by(item, item.namespace)]:
                is_here = namespace in ("", reference.namespace) or not reference.namespace
                if (kind, name) == (reference.kind, reference.name) and is_here:
                    return True
    return False
