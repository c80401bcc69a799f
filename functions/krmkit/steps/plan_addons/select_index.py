"""Finds the items that an addon's `select` matches, by their fields and by the file in which they are written."""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from krm_sdk import KubeObject, Location
from krmkit.definitions import fill_template, is_template
from krmkit.kube.selection import SelectorIndex
from krmkit.steps.engine.step import Step

from .inputs import PlanInputs
from .spec import Select


def as_list(choice: str | list[str]) -> list[str]:
    return [choice] if isinstance(choice, str) else choice


class SelectIndex:
    def __init__(self, items: list[KubeObject], inputs: PlanInputs, step: Step) -> None:
        self._items, self._step, self._by_field = items, step, SelectorIndex(items)
        # kpt gives every file's path from the package's root, the config's too.
        in_package = step.caller.writes_in_place and inputs.config and inputs.config.path
        self._start = os.path.dirname(in_package) if in_package else step.directory
        # Whether a build has hidden the file of some item.
        self.lacks_files = False
        # For each template that `claims` has tried, the files and folders that fit it.
        self.fitting: dict[str, list[str]] = {}
        self._claimed_plainly: set[KubeObject] = set()

    def matching(self, selector: Select, at: Location, *, on_any_cluster: bool = False) -> list[KubeObject]:
        if selector.path is None:
            return self._by_field.matching(selector)
        paths = (path for template in as_list(selector.path) for path in self._paths(template, at, on_any_cluster))
        places = sorted({place for path in paths for place in self._by_path.get(path, ())})
        return [self._items[place] for place in places if selector.matches(self._items[place])]

    def claims(self, selectors: list[tuple[str, Select]], at: Location) -> dict[KubeObject, str]:
        """Return each object that these selectors match on any cluster, with its addon's name."""
        # The list is the same for every cluster of a fleet, and the entry keeps it alive.
        if (key := (SelectIndex, id(selectors))) not in (cache := self._step.run.fleet_cache):
            filed: dict[object, list[int]] = {}
            for place, (_, selector) in enumerate(selectors):
                for wanted in self._keys_of(selector):
                    filed.setdefault(wanted, []).append(place)
            cache[key] = filed, selectors, any(selector.path is not None for _, selector in selectors)
        filed, _, has_paths = cache[key]
        present: set[object] = {None, *(self._by_path if has_paths else ())}
        for item in self._items if selectors else ():
            present.update(item.names, item.labels.items(), item.annotations.items())
        tried = (selectors[place] for place in sorted({place for found in present for place in filed.get(found, ())}))
        claimed: dict[KubeObject, str] = {}
        for name, selector in tried:
            claimed |= dict.fromkeys(items := self.matching(selector, at, on_any_cluster=True), name)
            self._claimed_plainly.update(() if is_template(str(selector.path)) else items)
        return claimed

    def is_claimed_plainly(self, path: str) -> bool:
        """Return whether `claims` gave every object under this path to a selector with no template."""
        return all(self._items[place] in self._claimed_plainly for place in self._by_path[path])

    def _keys_of(self, selector: Select) -> Sequence[object]:
        """Return the paths, names, labels or annotations of which a matching object has one. None fits any object."""
        if selector.path is not None and not any(map(is_template, as_list(selector.path))):
            return [self._absolute(path) for path in as_list(selector.path)]
        pairs = [*selector.labels.items(), *selector.annotations.items()]
        return as_list(selector.name) if selector.name is not None else pairs[:1] or [None]

    def _paths(self, template: str, at: Location, on_any_cluster: bool) -> list[str]:
        if not on_any_cluster or not is_template(template):
            return [self._absolute(self._step.expand(template, at))]
        pieces = self._absolute(fill_template(template, lambda _: ["\n"])).split("\n")
        found = list(filter(re.compile("[^/]+".join(map(re.escape, pieces))).fullmatch, self._by_path))
        self.fitting[self._absolute(template)] = found
        return found

    def _absolute(self, path: str) -> str:
        return os.path.abspath(os.path.join(self._start, path))

    @cached_property
    def _by_path(self) -> dict[str, list[int]]:
        """The positions of the objects in each file, and in each folder above it."""
        from krmkit.steps.engine.item_sources import ItemSources

        sources = ItemSources(self._step, whole=True)
        by_file: dict[str, list[int]] = {}
        for place, item in enumerate(self._items):
            resource = sources.resource_of(item)
            file, build = resource.file, resource.build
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
