"""Finds what may use a file, but was not built, so that no build can confirm an edit of that file."""

import os
import re
from collections.abc import Iterator

from krm_sdk import KubeObject
from krmkit.load.checkout import is_within, normal_path
from krmkit.load.own_urls import reads_only_others
from krmkit.load.repository import Followed

# A declaration's `path`, an artifact's `from`, or a values file, up to its first variable or wildcard.
_PATH = re.compile(r"""(?:\bpath["']?:\s*["']?|[$@][\w-]+/)([\w./@+-]*)([$<{*?[]?)""")


class UnverifiedUsers:
    def __init__(self, followed: Followed) -> None:
        checkout, units = followed.checkout, (*followed.repository.units, *followed.other_units)
        self._checkout, self._urls = checkout, followed.urls
        self._overlays = checkout.graph
        self._built = {os.path.dirname(file) or "." for unit in units for file in unit.kustomizations}
        # Each file or folder that is applied without having been built, with what applies it.
        self._paths = {unit.folder: f"{unit.name}, from {unit.folder}," for unit in units if not unit.is_built}
        for one in followed.unfollowed:
            self._add(self._paths_in(one.item), f"{one.item.location}, in {one.file},")
        for file, text in checkout.unparsed.items():
            self._add(_named_paths(text), file)
        # Whatever those apply may declare more.
        waiting = list(checkout.declarations)
        while reached := [(item, user) for item in waiting if (user := self._applier_of(item.source))]:
            for item, user in reached:
                waiting.remove(item)
                self._add(self._paths_in(item), user)

    def user_of(self, file: str) -> str | None:
        """Return the name of a unit, declaration or overlay that may use the file and was not built."""
        overlays = sorted(self._overlays.including(file) - self._built)
        return self._applier_of(file) or next((f"the kustomization in {folder}" for folder in overlays), None)

    def _applier_of(self, file: str) -> str | None:
        leading = (file, *self._overlays.leading_to([file]))
        return next((user for top, user in self._paths.items() if any(is_within(path, top) for path in leading)), None)

    def _paths_in(self, declaration: KubeObject) -> Iterator[str]:
        if not reads_only_others(declaration, self._checkout, self._urls):
            spec = declaration.at("spec")
            yield from _named_paths(spec.to_yaml() if spec.has() else "")
            # With no path, Flux applies the root.
            yield from ["."] if spec.has("sourceRef") and not spec.has("path") else []

    def _add(self, paths: Iterator[str], user: str) -> None:
        for path in paths:
            self._paths.setdefault(path, user)


def _named_paths(text: str) -> Iterator[str]:
    for path, variable in _PATH.findall(text):
        if path or variable:
            yield normal_path(os.path.dirname(path) if variable else path)
