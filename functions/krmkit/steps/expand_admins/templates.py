"""Fills in the templates of the step's settings, and of the subjects that the input lists."""

from collections.abc import Callable
from typing import Any

import msgspec

from krmkit.access.grants import LazyLocation
from krmkit.definitions import is_template
from krmkit.steps.engine.step import Step

# `fill`, for one step and cluster.
Fill = Callable[[Any, LazyLocation], Any]


def fill(value: Any, at: LazyLocation, step: Step, cluster: str | None) -> Any:
    """Return a copy with each string filled in, for the named cluster or else the list's only one."""
    if isinstance(value, str) and "{" in value:
        facts = step.cluster(cluster) if cluster and is_template(value) else None
        return step.expand(value, at.location, cluster=facts)
    if isinstance(value, list):
        return [fill(entry, at.at(index), step, cluster) for index, entry in enumerate(value)]
    if isinstance(value, dict):
        return {key: fill(entry, at.at(key), step, cluster) for key, entry in value.items()}
    if isinstance(value, msgspec.Struct):
        fields = zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True)
        return type(value)(**{name: fill(getattr(value, name), at.at(key), step, cluster) for name, key in fields})
    return value
