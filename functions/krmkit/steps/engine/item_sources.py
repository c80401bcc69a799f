"""The files in which a step's encrypted items are written."""

import os
from contextlib import suppress

from krm_sdk import KrmError, KubeObject
from krmkit.kube.kustomization import ORIGIN
from krmkit.root import Root
from krmkit.sops.source_files import SourceFiles

from .step import Step


class ItemSources:
    """Holds only ciphertext, and reads each file once for all the clusters of a fleet."""

    def __init__(self, step: Step, *, whole: bool) -> None:
        self._step = step
        self._whole = whole
        self._known: dict[tuple[str, str], SourceFiles] = step.cache.setdefault(ItemSources, {})
        self._step_file = step.at().file
        self._roots: dict[str, Root] = {}

    def build_of(self, item: KubeObject) -> str:
        """The folder of the build that has rewritten the item, if one has."""
        return os.curdir if self._step.caller.rebuilds_items else self._step.run.origin_of(item).build

    def file_of(self, item: KubeObject) -> str:
        """The file in which it is written, if anything says so."""
        if not self._step.caller.rebuilds_items and (file := self._step.run.origin_of(item).file):
            return file
        with suppress(KrmError):
            path = item.may_contain(ORIGIN) and item.embedded("metadata", "annotations", ORIGIN).get_str("path")
            if path:
                return os.path.normpath(os.path.join(self.build_of(item), path))
        return (not item.source and item.path) or ""

    def of(self, item: KubeObject) -> SourceFiles:
        """The entries of the kustomization that built it, or else its own file."""
        build, file = self.build_of(item), self.file_of(item)
        key = (build, "" if build else file)
        if key not in self._known:
            # The file of the step itself is a list of configs, and nothing in it is printed.
            self._known[key] = SourceFiles(whole=self._whole and key != ("", self._step_file))
            if build:
                self._known[key].add_kustomization(build, self.root(build))
                self._known[key].add_users_of_component(build, self.root(build))
        sources = self._known[key]
        if file and file == item.source and not build:
            sources.add_file(file, None, item=item.copy())
        elif file:
            root = self.root(build or os.curdir)
            # Flux builds a folder with no kustomization by those below it.
            folder = os.path.dirname(file)
            for above in _folders_between(build, folder) if build and not self._step.caller.rebuilds_items else ():
                sources.add_kustomization(above, root)
            sources.add_file(file, root)
        return sources

    def root(self, folder: str) -> Root:
        if folder not in self._roots:
            self._roots[folder] = Root(folder)
        return self._roots[folder]


def _folders_between(top: str, folder: str) -> list[str]:
    names = os.path.relpath(folder or os.curdir, top).split(os.sep)
    return [] if os.pardir in names else [os.path.join(top, *names[: depth + 1]) for depth in range(len(names))]
