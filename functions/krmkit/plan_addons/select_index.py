"""Finds the items that an addon's `select` matches, by their fields and by the file in which they are written."""

import os
import re
from functools import cached_property

from krm_sdk import KubeObject, Location
from krmkit.cluster import fill_template, is_template
from krmkit.engine.step import Step
from krmkit.kube.selection import SelectorIndex

from .inputs import Inputs
from .spec import Select


def as_list(choice: str | list[str]) -> list[str]:
    return [choice] if isinstance(choice, str) else choice


class SelectIndex:
    def __init__(self, items: list[KubeObject], inputs: Inputs, step: Step) -> None:
        self._items, self._step, self._by_field = items, step, SelectorIndex(items)
        # kpt gives every file's path from the package's root, the config's too.
        in_package = step.caller.writes_in_place and inputs.config and inputs.config.path
        self._start = os.path.dirname(in_package) if in_package else step.directory
        # Whether a build has hidden the file of some item.
        self.lacks_files = False

    def matching(self, selector: Select, at: Location, *, on_any_cluster: bool = False) -> list[KubeObject]:
        if selector.path is None:
            return self._by_field.matching(selector)
        paths = (path for template in as_list(selector.path) for path in self._paths(template, at, on_any_cluster))
        places = sorted({place for path in paths for place in self._by_path.get(path, ())})
        return [self._items[place] for place in places if selector.matches(self._items[place])]

    def _paths(self, template: str, at: Location, on_any_cluster: bool) -> list[str]:
        if not on_any_cluster or not is_template(template):
            return [self._absolute(self._step.expand(template, at))]
        pieces = self._absolute(fill_template(template, lambda _: ["\n"])).split("\n")
        return list(filter(re.compile("[^/]+".join(map(re.escape, pieces))).fullmatch, self._by_path))

    def _absolute(self, path: str) -> str:
        return os.path.abspath(os.path.join(self._start, path))

    @cached_property
    def _by_path(self) -> dict[str, list[int]]:
        """The places of the items in each file, and in each folder above it."""
        from krmkit.engine.source_files import ItemSources

        sources = ItemSources(self._step, whole=True)
        by_file: dict[str, list[int]] = {}
        for place, item in enumerate(self._items):
            file, build = sources.file_of(item), sources.build_of(item)
            self.lacks_files |= bool(build and not file)
            if file or (build and not self._step.caller.rebuilds_items):
                by_file.setdefault(file or build, []).append(place)
        found: dict[str, list[int]] = {}
        for file, places in by_file.items():
            path, below = os.path.abspath(file), ""
            while path != below:
                found.setdefault(path, []).extend(places)
                path, below = os.path.dirname(path), path
        return found
