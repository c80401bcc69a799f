"""Fills in the templates of the step's settings, and of the subjects that the input lists."""

from typing import Any, TypeVar

import msgspec

from krmkit.access.grants import LazyLocation
from krmkit.definitions import is_template
from krmkit.steps.engine.step import Step

T = TypeVar("T")


class Templates:
    """For the cluster of this name, or else for the list's only one."""

    def __init__(self, step: Step, cluster: str | None) -> None:
        self._step = step
        self._cluster = cluster

    def fill(self, value: T, at: LazyLocation) -> T:
        """A string, or a copy of a list, map or config with each of its strings filled in."""
        filled: Any = value
        if isinstance(value, str) and "{" in value:
            cluster = self._step.cluster(self._cluster) if self._cluster and is_template(value) else None
            filled = self._step.expand(value, at.location, cluster=cluster)
        elif isinstance(value, list):
            filled = [self.fill(entry, at.at(index)) for index, entry in enumerate(value)]
        elif isinstance(value, dict):
            filled = {key: self.fill(entry, at.at(key)) for key, entry in value.items()}
        elif isinstance(value, msgspec.Struct):
            fields = zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True)
            filled = type(value)(**{name: self.fill(getattr(value, name), at.at(key)) for name, key in fields})
        result: T = filled
        return result
