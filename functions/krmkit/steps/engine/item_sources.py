"""Finds the source files of a step's items."""

import os
from contextlib import suppress

from krm_sdk import KrmError, KubeObject
from krmkit.kube.kustomization import ORIGIN
from krmkit.load.kustomize.source_finder import SourceFinder
from krmkit.model.resource import Origin, Resource, Unit
from krmkit.sops.source_files import SourceFiles

from .step import Step


class ItemSources:
    def __init__(self, step: Step, *, whole: bool) -> None:
        self._step = step
        finder = SourceFinder(whole=whole, steps_file=step.at().file, is_built_by_flux=not step.caller.rebuilds_items)
        self.finder: SourceFinder = step.cache.setdefault(SourceFinder, finder)

    def resource_of(self, item: KubeObject) -> Resource:
        """Return the item with its file, and with a unit if a build has rewritten it."""
        origin = Origin("", os.curdir) if self._step.caller.rebuilds_items else self._step.run.origin_of(item)
        file, build = origin.file, origin.build
        with suppress(KrmError):
            if not file and item.may_contain(ORIGIN):
                path = item.embedded("metadata", "annotations", ORIGIN).get_str("path")
                file = os.path.normpath(os.path.join(build, path)) if path else ""
        file = file or (not item.source and item.path) or ""
        return Resource(item, file, Unit(name=build, folder=build) if build else None)

    def of(self, item: KubeObject) -> SourceFiles:
        return self.finder.files_of(self.resource_of(item))
