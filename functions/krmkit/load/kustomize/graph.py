"""Follows kustomizations' references, in both directions, without building them."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from krm_sdk import KrmError, parse_objects
from krmkit.files import KUSTOMIZATIONS
from krmkit.kube.kustomization import PathReference, references
from krmkit.root import Root


class KustomizationGraph:
    """The kustomizations under a root, each read once."""

    def __init__(self, root: Root, files: Iterable[str] | None = None) -> None:
        """`files` are all of the root's, if they have been listed."""
        self._root = root
        self._files = files
        self._references: dict[str, list[PathReference]] = {}

    def references(self, folder: str) -> list[PathReference]:
        """Return what a folder's kustomization names, and then what its builtin plugins name. It raises only once."""
        if folder not in self._references:
            found = self._references[folder] = []
            if name := self._root.kustomization_in(folder):
                found += (one for item in parse_objects(self._root.read(name), source=name) for one in references(item))
            found += [inner for one in found if one.role == "plugin" for inner in self._of_plugin(one, folder)]
        return self._references[folder]

    def is_component(self, folder: str) -> bool:
        with suppress(KrmError):
            name = self._root.kustomization_in(folder)
            return name is not None and any(item.kind == "Component" for item in parse_objects(self._root.read(name)))
        return False

    def leading_to(self, paths: Collection[str], role: str | None = None) -> set[str]:
        """Return the folders whose kustomizations lead to these paths, through references of one role or of any."""
        found: set[str] = set()
        waiting = list(paths)
        for path in waiting:
            users = {folder for folder, own in self._users.get(path, ()) if role in (None, own)}
            waiting += users - found
            found |= users
        return found

    def including(self, file: str) -> set[str]:
        """Return the folders whose kustomizations lead to the file, but for those that only give it to Helm."""
        folders = self.leading_to([file])
        return {folder for folder in folders if any(one.role != "values" for one in self.references(folder))}

    def changing(self, files: Collection[str]) -> list[str]:
        """Return the outermost kustomizations that lead to these files, if there are several or any of them patches."""
        leading = self.leading_to(files)
        outermost = sorted(folder for folder in leading if folder not in self._users and "/." not in "/" + folder)
        roles = {reference.role for folder in leading for reference in self.references(folder)}
        return outermost if len(outermost) > 1 or roles & {"patch", "component"} else []

    def _of_plugin(self, plugin: PathReference, folder: str) -> Iterator[PathReference]:
        with suppress(KrmError):
            text = plugin.entry if plugin.is_inline else self._root.read(os.path.join(folder, plugin.entry))
            for config in (config for config in parse_objects(text) if config.api_version == "builtin"):
                yield from (one._replace(field=f"builtin.{one.field}") for one in references(config, is_builtin=True))

    @cached_property
    def _users(self) -> dict[str, set[tuple[str, str]]]:
        """For each file or folder, the folders whose kustomizations name it, each with the role that it has there."""
        users: dict[str, set[tuple[str, str]]] = {}
        for file in self._walk() if self._files is None else self._files:
            with suppress(KrmError, ValueError):
                folder = os.path.dirname(file) or os.curdir
                for one in self.references(folder) if os.path.basename(file) in KUSTOMIZATIONS else ():
                    if not one.is_inline:
                        users.setdefault(self._root.real_name(f"{folder}/{one.entry}"), set()).add((folder, one.role))
        return users

    def _walk(self) -> Iterator[str]:
        for above, folders, files in os.walk(self._root.path):
            folders[:] = sorted(name for name in folders if name[0] != ".")
            yield from (os.path.relpath(f"{above}/{name}", self._root.base) for name in files if name in KUSTOMIZATIONS)
