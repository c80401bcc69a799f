"""Finds the files from which an object's ciphertext may have come: its own, or the local entries of its build."""

import os

from krm_sdk import KrmError
from krmkit.model.resource import Resource
from krmkit.root import Root, active_repository
from krmkit.sops import CIPHERTEXT
from krmkit.sops.source_files import SourceFile, SourceFiles

from .graph import KustomizationGraph


class SourceFinder:
    """Holds only ciphertext, and reads each file once for all the clusters of a fleet."""

    def __init__(self, *, whole: bool, steps_file: str = "", is_built_by_flux: bool = True) -> None:
        """With `whole`, each file must be one that sops would decrypt, but for `steps_file`, which is never printed."""
        self._whole, self._steps_file, self._is_built_by_flux = whole, steps_file, is_built_by_flux
        self._known: dict[tuple[str, str], SourceFiles] = {}
        self._roots: dict[str, Root] = {}

    def files_of(self, resource: Resource) -> SourceFiles:
        build, file = resource.build, resource.file
        key = (build, "" if build else file)
        if key not in self._known:
            self._known[key] = SourceFiles(whole=self._whole and key != ("", self._steps_file))
            if build:
                self._add_build(self._known[key], build)
        sources = self._known[key]
        if file and file == resource.item.source and not build:
            sources.add_file(file, active_repository(), item=resource.item.copy())
        elif file:
            root = self._root(build or os.curdir)
            # Flux builds a folder with no kustomization by those below it.
            for folder in _folders_between(build, os.path.dirname(file)) if build and self._is_built_by_flux else ():
                _add_kustomization(sources, folder, root)
            sources.add_file(file, root)
        return sources

    def _add_build(self, sources: SourceFiles, folder: str) -> None:
        _add_kustomization(sources, folder, root := self._root(folder))
        if (graph := KustomizationGraph(root)).is_component(folder):
            # A Component's transformer is not told whose items it gets.
            sources.is_superset = True
            for user in sorted(graph.leading_to([root.real_name(folder)], "component")):
                _add_kustomization(sources, user, root)

    def _root(self, folder: str) -> Root:
        if folder not in self._roots:
            self._roots[folder] = Root(folder)
        return self._roots[folder]


def _add_kustomization(sources: SourceFiles, top: str, root: Root) -> None:
    """Add each file and inline patch through which ciphertext can enter the build of a folder."""
    folders = [top]
    while folders:
        name = root.kustomization_in(folder := folders.pop())
        try:
            if not name or not sources.is_new(name, root):
                continue
            sources.kustomizations.append(os.path.normpath(name))
            for reference in KustomizationGraph(root).references(folder):
                path = os.path.join(folder, reference.entry)
                # A file that a generator takes whole brings its own sops metadata.
                if reference.role in ("plugin", "values", "setting") or reference.key:
                    continue
                if CIPHERTEXT in reference.entry:
                    # An inline patch is the kustomization's own doing, so it need not be a whole encrypted file.
                    sources.add(SourceFile(os.path.normpath(name), reference.entry, whole=False))
                elif root.is_folder(path):
                    folders.append(path)
                else:
                    sources.add_file(path, root, reference.field)
        except KrmError as error:
            sources.obstacles.append(error.results[0].message)


def _folders_between(top: str, folder: str) -> list[str]:
    names = os.path.relpath(folder or os.curdir, top).split(os.sep)
    return [] if os.pardir in names else [os.path.join(top, *names[: depth + 1]) for depth in range(len(names))]
