"""Finds the clear credentials of a cluster's objects, each where it is written."""

from collections.abc import Iterable
from contextlib import suppress

from krm_sdk import KrmError
from krmkit.kube.key_path import KeyPath
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource

from .clear_values import ClearValue, clear_values
from .credentials import Grade, judge_in_secret
from .formats import decode
from .scan import written_resources


def exposures(cluster: Cluster) -> dict[Resource, list[ClearValue] | KrmError]:
    """Return each resource's clear values, or why it cannot be read.

    A value that a chart, a variable or a manager's patch only passes on counts at its origin, if it is found there.
    """
    found: dict[Resource, list[ClearValue] | KrmError] = {}
    for resource in written_resources(cluster):
        try:
            if values := [value for value in _values_of(resource) if _is_written(value, resource, cluster)]:
                found[resource] = values
        except KrmError as error:
            found[resource] = error

    def is_passed_on(value: ClearValue, resource: Resource) -> bool:
        files = {origin.file for origin in _origins(resource, value) if origin} - {resource.file}
        origins = (values for other, values in found.items() if other.file in files)
        others = (other for values in origins if isinstance(values, list) for other in values)
        return any(other.text == value.text and other.grade >= value.grade for other in others)

    return {
        resource: values if isinstance(values, KrmError) else [one for one in values if not is_passed_on(one, resource)]
        for resource, values in found.items()
    }


def gravest_of_each_secret(values: Iterable[ClearValue]) -> list[ClearValue]:
    """Return the first of the gravest values of each Secret."""
    gravest: dict[KeyPath, ClearValue] = {}
    for value in values:
        if value.secret is not None and value.grade > gravest.setdefault(value.secret, value).grade:
            gravest[value.secret] = value
    return list(gravest.values())


def _values_of(resource: Resource) -> list[ClearValue]:
    """Return the object's clear values, and the credentials that clear variables put into a Secret."""
    values = {value.path: value for value in clear_values(resource.item)}
    filled = clear_values(resource.applied) if resource.applied else ()
    return list(({value.path: value for value in filled if value.grade > Grade.DOUBTFUL} | values).values())


def _origins(resource: Resource, value: ClearValue) -> list[Resource | None]:
    unit = resource.unit
    if unit and resource.chart:
        return [unit.declared_by, *unit.companions, *(given.holder for given in unit.values)]
    origins = [unit.declared_by] if unit else []
    if unit and unit.variables and value.text not in (resource.template or resource.item).to_yaml():
        origins += [one.holder for one in unit.variables.defined.values() if one.value and value.text in one.value]
    return origins


def _is_written(value: ClearValue, resource: Resource, cluster: Cluster) -> bool:
    """Return False for what a chart makes up, or takes from outside the repository."""
    if not (resource.chart and resource.unit and cluster.root):
        return True
    if value.path in resource.made_up:
        return False
    rendered, texts = resource.item.get_text(*value.path) or value.text, []
    for given in resource.unit.all_values:
        with suppress(KrmError):
            # A chart's default password may well be the name of a user or of an image too.
            leaves = (leaf for leaf in given.view.leaves() if value.text in leaf.text or leaf.text == rendered)
            texts += [
                one.text for one in leaves if judge_in_secret(str(("", *given.path, *one.path)[-1]), one.text).grade
            ]
    # The templates, and any patches.
    texts += [leaf.text for one in resource.unit.companions for leaf in one.item.leaves("patches")]
    for file in set(resource.unit.files) - {one.file for one in resource.unit.companions}:
        with suppress(KrmError):
            texts += [decode(cluster.root.read(file))] if not file.endswith((".md", ".json", ".lock")) else []
    return any(spelling.strip().partition("\n")[0] in text for spelling in (value.text, rendered) for text in texts)
