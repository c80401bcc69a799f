"""Follows kustomizations' references without building them."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from krm_sdk import Document, KrmError
from krmkit.files import KUSTOMIZATIONS
from krmkit.kube.kustomization import PathReference, references

from ..unit_builds import read_file
from ..checkout import Checkout


class Overlays:
    def __init__(self, checkout: Checkout) -> None:
        self._files = checkout.files

    @cached_property
    def _references(self) -> dict[str, list[PathReference]]:
        """By folder. A kustomization that cannot be read has none."""
        found: dict[str, list[PathReference]] = {}
        for file in self._files:
            if os.path.basename(file) in KUSTOMIZATIONS:
                with suppress(KrmError):
                    found[os.path.dirname(file) or "."] = list(references(Document.parse(read_file(file))))
        return found

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        """For each file or folder, the folders whose kustomizations name it."""
        users: dict[str, set[str]] = {}
        for folder, named in self._references.items():
            for reference in named:
                if not reference.is_inline:
                    path = os.path.relpath(os.path.realpath(os.path.join(folder, reference.entry)))
                    users.setdefault(path, set()).add(folder)
        return users

    def leading_to(self, files: Collection[str]) -> set[str]:
        found: set[str] = set()
        paths = list(files)
        for path in paths:
            paths += self._users.get(path, set()) - found
            found |= self._users.get(path, set())
        return found

    def including(self, file: str) -> set[str]:
        """Return the folders whose kustomizations lead to the file, but for those that only give it to Helm."""
        return {
            folder
            for folder in self.leading_to([file])
            if any(reference.role != "values" for reference in self._references[folder])
        }

    def changing(self, files: Collection[str]) -> list[str]:
        """The outermost kustomizations that lead to these files, if there are several or one on the way patches."""
        leading = self.leading_to(files)
        outermost = sorted(folder for folder in leading if folder not in self._users and "/." not in "/" + folder)
        roles = {reference.role for folder in leading for reference in self._references[folder]}
        return outermost if len(outermost) > 1 or roles & {"patch", "component"} else []
